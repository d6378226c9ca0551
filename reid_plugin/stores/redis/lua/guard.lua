-- Stands before every script that needs a whole store. With a birth in the request, it must be that very store.
local birth = call("HGET", HEAD, BIRTH) or ""
if birth == "" or birth == RESTORING or (request.birth or birth) ~= birth then
  return redis.error_reply("UNFIT birth=" .. birth)
end
