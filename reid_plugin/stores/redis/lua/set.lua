-- Sets a field of the head with HSET or HSETNX, and returns what it then holds.
call(request.command, HEAD, request.field, request.value)
return call("HGET", HEAD, request.field)
