-- Applies one change. Returns the new revision, or nothing if the change is stale.
local revision = request.revision + 1
if tonumber(call("ZSCORE", COMMITS, request.token)) == revision then
  return revision
end
if call("HGET", HEAD, "revision") ~= request.revision then
  return false
end

next_revision()
call("ZADD", COMMITS, revision, request.token)
call("ZREMRANGEBYSCORE", COMMITS, "-inf", revision - REMEMBERED_COMMITS)
raise("last_identity", request.last_identity)
raise("end_s", request.end_s)

for _, run in ipairs(request.dropped_runs) do
  delete_tracklets(starting_with(BY_NAME, run))
  delete_recording(run)
end
for _, alias in ipairs(request.aliases) do
  merge(alias[1], alias[2], now_s)
end
for _, identity in ipairs(request.mentions) do
  renew_alias(identity, now_s)
end
for _, tracklet in ipairs(request.tracklets) do
  put_tracklet(tracklet, revision, request.keeps_ages and call("ZSCORE", BY_AGE, tracklet.name) or now_s)
end
for _, recording in ipairs(request.recordings) do
  put_recording(recording, now_s)
end
for _, event in ipairs(request.events) do
  append_event(event)
end
for _, entry in ipairs(request.audit) do
  append_audit(entry)
end
return revision
