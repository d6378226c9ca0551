-- Closes the store to all but one restore, unless it holds people. Those of an unfinished restore do not count.
local birth = call("HGET", HEAD, BIRTH)
if not birth then
  return redis.error_reply("UNFIT birth=")
end
if birth ~= RESTORING and call("EXISTS", TRACKLETS) == 1 then
  return false
end
call("HSET", HEAD, BIRTH, RESTORING, "restorer", request.token)
raise("lost_event", call("HGET", HEAD, "last_event"))
return true
