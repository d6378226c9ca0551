-- Takes or keeps a reader's turn, and returns its cursor. Returns nothing while another holder's turn lasts.
local stored = call("HGET", CURSORS, request.name)
local cursor = stored and cjson.decode(stored) or { holder = request.holder, number = call("HGET", HEAD, "last_event") }
if cursor.holder == request.holder then
  cursor.number = request.number or cursor.number
elseif tonumber(cursor.until_s) > tonumber(now_s) then
  return false
end
cursor.holder, cursor.until_s = request.holder, string.format("%.6f", now_s + request.lease_s)
call("HSET", CURSORS, request.name, cjson.encode(cursor))
return cursor.number
