-- Returns the aliases that some identities are, and those that they have, each with its heir.
local found = {}
for _, identity in ipairs(request.identities) do
  if heir(identity) ~= identity then
    found[#found + 1] = { identity, heir(identity) }
  end
  for _, merged in ipairs(linked(ALIASES_BY_HEIR, identity)) do
    found[#found + 1] = { merged, identity }
  end
end
return found
