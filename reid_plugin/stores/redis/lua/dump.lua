-- Returns the named tracklets. Or, given a revision, those written since, with all else that the store holds.
local function stored(names)
  local rows = {}
  for _, name in ipairs(names) do
    local data = call("HGET", TRACKLETS, name)
    if data then
      rows[#rows + 1] = { call("ZSCORE", BY_REVISION, name), call("ZSCORE", BY_AGE, name), data }
    end
  end
  return rows
end

local function dated(hash, by_age)
  local rows = call("HKEYS", hash)
  for at, name in ipairs(rows) do
    rows[at] = { name, call("HGET", hash, name), call("ZSCORE", by_age, name) }
  end
  return rows
end

if request.names then
  return stored(request.names)
end
return {
  stored(call("ZRANGE", BY_REVISION, "(" .. request.revision, "+inf", "BYSCORE")),
  call("ZRANGE", BY_NAME, 0, -1),
  dated(RECORDINGS, RECORDINGS_BY_AGE),
  dated(ALIASES, ALIASES_BY_AGE),
  call("ZRANGE", EVENTS, 0, -1),
  call("ZRANGE", AUDIT, 0, -1),
  call("HMGET", HEAD, unpack(request.fields)),
}
