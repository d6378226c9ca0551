-- Deletes keys for a restore, unless that restore has finished or another has taken over.
if call("HGET", HEAD, "restorer") == request.token and #request.keys > 0 then
  call("UNLINK", unpack(request.keys))
end
