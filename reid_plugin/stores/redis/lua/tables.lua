-- Stands before every script: the steps from which commits, deletions and restores are made.
-- Redis does not undo a script that fails, so each script makes all its checks before its first write.
-- ARGV[1] is the request as JSON, with numbers as text, since Lua prints only 14 digits. Records' bytes follow.
local call, request = redis.call, cjson.decode(ARGV[1])
local clock = call("TIME")
local now_s = string.format("%d.%06d", clock[1], clock[2])

local function raise(counter, value)
  if tonumber(value) > tonumber(call("HGET", HEAD, counter)) then
    call("HSET", HEAD, counter, value)
  end
end

local function next_revision()
  return call("HINCRBY", HEAD, "revision", 1)
end

local function starting_with(index, prefix, limit)
  return call("ZRANGE", index, "[" .. prefix, "(" .. prefix .. "\255", "BYLEX", "LIMIT", 0, limit or -1)
end

-- An index from one subject to many items is a sorted set of "subject item".

local function link(index, subject, item)
  call("ZADD", index, 0, subject .. " " .. item)
end

local function unlink(index, subject, item)
  call("ZREM", index, subject .. " " .. item)
end

local function linked(index, subject)
  local items = starting_with(index, subject .. " ")
  for at, member in ipairs(items) do
    items[at] = member:sub(#subject + 2)
  end
  return items
end

-- Tracklets

local function heir(identity)
  return call("HGET", ALIASES, identity) or identity
end

local function label_of(name)
  local text = call("HGET", LABELS, name)
  return text and cjson.decode(text)
end

local function spans(identity, ...)
  local found, rows = call("ZRANGE", SPANS .. identity, ...), {}
  for at = 1, #found, 2 do
    rows[#rows + 1] = { found[at], label_of(found[at]).start_s, found[at + 1] }
  end
  return rows
end

local function attach(name, label, end_s)
  call("HSET", LABELS, name, cjson.encode(label))
  if label.owner then
    call("ZADD", SPANS .. label.owner, end_s, name)
    call("ZADD", IDENTITIES, label.owner, label.owner)
    call("ZADD", RECENT, "GT", end_s, label.owner)
    call("ZINCRBY", SEEN .. label.camera, 1, label.owner)
  end
  for _, identity in ipairs(label.answers or {}) do
    link(BY_ANSWER, identity, name)
  end
end

local function detach(name)
  local label = label_of(name) or {}
  if label.owner then
    call("ZREM", SPANS .. label.owner, name)
    local end_s = call("ZRANGE", SPANS .. label.owner, -1, -1, "WITHSCORES")[2]
    if end_s then
      call("ZADD", RECENT, end_s, label.owner)
    else
      call("ZREM", RECENT, label.owner)
      call("ZREM", IDENTITIES, label.owner)
    end
    if call("ZINCRBY", SEEN .. label.camera, -1, label.owner) == "0" then
      call("ZREM", SEEN .. label.camera, label.owner)
    end
  end
  for _, identity in ipairs(label.answers or {}) do
    unlink(BY_ANSWER, identity, name)
  end
end

local function put_tracklet(tracklet, revision, written_s)
  local name, owner = tracklet.name, tracklet.identity and heir(tracklet.identity)
  local label = { start_s = tracklet.start_s, owner = owner, camera = tracklet.camera, answers = tracklet.answers }
  detach(name)
  attach(name, label, tracklet.end_s)
  call("HSET", TRACKLETS, name, ARGV[tracklet.data])
  call("ZADD", BY_REVISION, revision, name)
  call("ZADD", BY_AGE, written_s, name)
  call("ZADD", BY_NAME, 0, name)
end

-- Deletes tracklets as part of the present revision.
local function delete_tracklets(names)
  for _, name in ipairs(names) do
    detach(name)
    call("HDEL", LABELS, name)
    call("HDEL", TRACKLETS, name)
    call("ZREM", BY_REVISION, name)
    call("ZREM", BY_AGE, name)
    call("ZREM", BY_NAME, name)
  end
  if #names > 0 then
    call("HSET", HEAD, "deleted_at", call("HGET", HEAD, "revision"))
  end
end

-- Recordings, which are named as their tracklets' names begin

local function put_recording(recording, written_s)
  call("HSET", RECORDINGS, recording.name, ARGV[recording.data])
  call("HSET", DIGESTS, recording.name, recording.digest)
  call("ZADD", RECORDINGS_BY_AGE, "NX", written_s, recording.name)
end

local function delete_recording(name)
  call("HDEL", RECORDINGS, name)
  call("HDEL", DIGESTS, name)
  return call("ZREM", RECORDINGS_BY_AGE, name) == 1
end

-- Aliases, which point straight at their heir, so that any one of them can expire without breaking a chain

local function merge(merged, kept, written_s)
  merged, kept = heir(merged), heir(kept)
  if merged == kept then
    return
  end
  local aliases = linked(ALIASES_BY_HEIR, merged)
  table.insert(aliases, merged)
  for _, alias in ipairs(aliases) do
    unlink(ALIASES_BY_HEIR, merged, alias)
    link(ALIASES_BY_HEIR, kept, alias)
    call("HSET", ALIASES, alias, kept)
  end
  call("ZADD", ALIASES_BY_AGE, written_s, merged)
  local found = call("ZRANGE", SPANS .. merged, 0, -1, "WITHSCORES")
  for at = 1, #found, 2 do
    local label = label_of(found[at])
    label.owner = kept
    attach(found[at], label, found[at + 1])
    call("ZREM", SEEN .. label.camera, merged)
  end
  call("UNLINK", SPANS .. merged)
  call("ZREM", RECENT, merged)
  call("ZREM", IDENTITIES, merged)
end

local function renew_alias(identity, written_s)
  call("ZADD", ALIASES_BY_AGE, "XX", written_s, identity)
end

local function delete_alias(merged)
  unlink(ALIASES_BY_HEIR, heir(merged), merged)
  call("HDEL", ALIASES, merged)
  call("ZREM", ALIASES_BY_AGE, merged)
end

-- Events, whose subjects are the identities and the tracklet that they name

local function put_event(event, number, written_s)
  call("ZADD", EVENTS, number, cjson.encode({ number, written_s, event.data, event.subjects }))
  for _, subject in ipairs(event.subjects) do
    link(EVENTS_BY_SUBJECT, subject, number)
  end
end

local function delete_event(member)
  local number, _, _, subjects = unpack(cjson.decode(member))
  call("ZREM", EVENTS, member)
  for _, subject in ipairs(subjects) do
    unlink(EVENTS_BY_SUBJECT, subject, number)
  end
  return number
end

local function lose_event(member)
  raise("lost_event", delete_event(member))
end

local function append_event(event)
  put_event(event, string.format("%d", call("HINCRBY", HEAD, "last_event", 1)), now_s)
  if call("ZCARD", EVENTS) > MAX_EVENTS then
    lose_event(call("ZRANGE", EVENTS, 0, 0)[1])
  end
end

local function append_audit(data, least_number)
  local last = call("ZRANGE", AUDIT, -1, -1, "WITHSCORES")[2] or 0
  local number = math.max(least_number or 1, last + 1)
  call("ZADD", AUDIT, number, string.format("%d %s", number, data))
  call("ZREMRANGEBYSCORE", AUDIT, "-inf", number - MAX_AUDIT_ENTRIES)
end
