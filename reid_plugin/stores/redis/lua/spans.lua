return spans(heir(request.identity), request.first, request.last, "REV", "WITHSCORES")
