-- Takes a store from format 2 to 3, a page of tracklets at a time. Any client may repeat any step.
-- Meanwhile the birth is put aside, which closes the store. Format 2's field for it stays empty for good.
if call("HGET", HEAD, "format") == "2" then
  call("HSET", HEAD, "format", "3", UPGRADING, call("HGET", HEAD, "birth"))
  call("HDEL", HEAD, "birth")
end
local birth = call("HGET", HEAD, UPGRADING)
if not birth then
  return
end

for name, camera in pairs(request.cameras) do
  local label = label_of(name)
  if label and label.owner and not label.camera then
    label.camera = camera
    attach(name, label, call("ZSCORE", SPANS .. label.owner, name))
  end
end

if request.is_done then
  call("HSET", HEAD, BIRTH, birth)
  call("HDEL", HEAD, UPGRADING)
end
