-- Deletes one person. Returns how many tracklets went, and the same again when the request is repeated.
local receipt = ERASURE .. request.token
if call("EXISTS", receipt) == 1 then
  return tonumber(call("GET", receipt))
end

local person = heir(request.identity)
local numbers = linked(ALIASES_BY_HEIR, person)
table.sort(numbers, function(a, b)
  return tonumber(a) < tonumber(b)
end)
table.insert(numbers, 1, person)

local names, is_listed = call("ZRANGE", SPANS .. person, 0, -1), {}
for _, number in ipairs(numbers) do
  for _, name in ipairs(linked(BY_ANSWER, number)) do
    if not is_listed[name] then
      names[#names + 1], is_listed[name] = name, true
    end
  end
end
if #names == 0 then
  return 0
end

next_revision()
delete_tracklets(names)
for at = 2, #numbers do
  delete_alias(numbers[at])
end
for _, subjects in ipairs({ numbers, names }) do
  for _, subject in ipairs(subjects) do
    for _, number in ipairs(linked(EVENTS_BY_SUBJECT, subject)) do
      delete_event(call("ZRANGE", EVENTS, number, number, "BYSCORE")[1])
    end
  end
end

local event = '{"kind": "erased", "time_s": %s, "identity": %s, "key": null, "previous": null}'
append_event({ data = event:format(now_s, person), subjects = { person } })
local entry = '{"time_s": %s, "action": "erase", "actor": %s, "identities": [%s]}'
append_audit(entry:format(now_s, request.actor_json, table.concat(numbers, ", ")))
call("SET", receipt, #names, "EX", 24 * 3600)
return #names
