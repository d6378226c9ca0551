-- Writes one part of a restore. The ledger opens the store again, with the restore's token as its birth.
local birth, restorer = unpack(call("HMGET", HEAD, BIRTH, "restorer"))
if birth == request.token then
  return
end
if restorer ~= request.token then
  return redis.error_reply("UNFIT birth=" .. (birth or ""))
end

for _, tracklet in ipairs(request.tracklets) do
  put_tracklet(tracklet, tracklet.revision, tracklet.written_s)
end
delete_tracklets(request.deleted)
for _, recording in ipairs(request.recordings) do
  put_recording(recording, recording.written_s)
end
for _, alias in ipairs(request.aliases) do
  merge(unpack(alias))
end
for _, event in ipairs(request.events) do
  put_event(event, event.number, event.written_s)
end

local ledger = request.ledger
if ledger then
  for counter, value in pairs(ledger.counters) do
    raise(counter, value)
  end
  for _, entry in ipairs(ledger.audit) do
    append_audit(entry.data, entry.number)
  end
  call("HDEL", HEAD, "restorer", "embedder", "retention_hours")
  for field, value in pairs(ledger.settings) do
    call("HSET", HEAD, field, value)
  end
  call("HSET", HEAD, BIRTH, request.token)
end
