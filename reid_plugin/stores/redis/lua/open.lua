-- Starts a store, if asked to and if there is none. Returns its format, its birth, and whether an upgrade has begun.
if request.new_head and call("HEXISTS", HEAD, "format") == 0 then
  for field, value in pairs(request.new_head) do
    call("HSET", HEAD, field, value)
  end
end
return call("HMGET", HEAD, "format", BIRTH, UPGRADING)
