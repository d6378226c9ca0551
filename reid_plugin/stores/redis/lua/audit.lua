append_audit(request.data)
