-- Deletes a page of what was written before the cutoff. Returns whether there was any.
local cutoff_s = tonumber(request.cutoff_s)

local function due(by_age, limit)
  return call("ZRANGE", by_age, "-inf", "(" .. request.cutoff_s, "BYSCORE", "LIMIT", 0, limit)
end

-- A recording that loses a tracklet is hidden at once, so that it never passes for whole, and is due from then.
local function hide(recording)
  if delete_recording(recording) then
    call("ZADD", RECORDINGS_BY_AGE, 0, recording)
  end
end

-- A name is ["RUN", ...]. Escapes are blanked out first, since the run can hold a quotation mark.
local function run_prefix(name)
  return name:sub(1, #name:gsub("\\.", "__"):match('^%["[^"]*",'))
end

local function expire_tracklets()
  local names = due(BY_AGE, PAGE)
  if #names > 0 then
    next_revision()
    delete_tracklets(names)
  end
  for _, name in ipairs(names) do
    hide(run_prefix(name))
  end
  return #names > 0
end

local function expire_recording()
  local recording = due(RECORDINGS_BY_AGE, 1)[1]
  if recording then
    local names = starting_with(BY_NAME, recording, PAGE)
    next_revision()
    delete_tracklets(names)
    if #names < PAGE then
      delete_recording(recording)
    else
      hide(recording)
    end
  end
  return recording ~= nil
end

local function expire_events()
  for count = 0, PAGE - 1 do
    local oldest = call("ZRANGE", EVENTS, 0, 0)[1]
    if not oldest or tonumber(cjson.decode(oldest)[2]) >= cutoff_s then
      return count > 0
    end
    lose_event(oldest)
  end
  return true
end

local function expire_aliases()
  local aliases = due(ALIASES_BY_AGE, PAGE)
  for _, merged in ipairs(aliases) do
    local kept = heir(merged)
    local count = #starting_with(ALIASES_BY_HEIR, kept .. " ", MAX_IDLE_ALIASES + 1)
    if call("ZSCORE", IDENTITIES, kept) and count <= MAX_IDLE_ALIASES then
      renew_alias(merged, math.max(now_s, cutoff_s))
    else
      delete_alias(merged)
    end
  end
  return #aliases > 0
end

-- Aliases come last, when nothing that names them is left.
return expire_tracklets() or expire_recording() or expire_events() or expire_aliases()
