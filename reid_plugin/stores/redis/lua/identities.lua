-- Returns a page of identities, each with its count and its first and last spans.
-- They come by number after `after`, or else the last seen first, from `offset`.
local function of_all_cameras()
  if request.after then
    return call("ZRANGE", IDENTITIES, "(" .. request.after, "+inf", "BYSCORE", "LIMIT", 0, request.limit)
  end
  return call("ZRANGE", RECENT, "+inf", "-inf", "BYSCORE", "REV", "LIMIT", request.offset, request.limit)
end

local function of_one_camera()
  local all = call("ZINTER", 2, request.after and IDENTITIES or RECENT, SEEN .. request.camera, "WEIGHTS", 1, 0)
  local page, after, limit = {}, tonumber(request.after or 0), tonumber(request.limit)
  for at = 1 + (request.offset or 0), #all do
    if #page == limit then
      break
    end
    local identity = all[request.after and at or #all + 1 - at]
    if tonumber(identity) > after then
      page[#page + 1] = identity
    end
  end
  return page
end

local rows = request.camera and of_one_camera() or of_all_cameras()
for at, identity in ipairs(rows) do
  local first, last = spans(identity, 0, 0, "WITHSCORES"), spans(identity, -1, -1, "WITHSCORES")
  rows[at] = { identity, call("ZCARD", SPANS .. identity), { first[1], last[1] } }
end
return rows
