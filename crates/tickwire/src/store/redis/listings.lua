local ranks, listings = KEYS[2], KEYS[3]
local offset, count = tonumber(ARGV[2]), tonumber(ARGV[3])

-- A listing counts only while its node's lease lives. A node that comes back lists its rooms again.
local ids = redis.call('ZRANGE', ranks, offset, offset + count - 1)
local rooms, alive = {}, {}
for _, id in ipairs(ids) do
  local node, body = string.match(redis.call('HGET', listings, id) or '', '^(%S+) (.*)$')
  if node and alive[node] == nil then alive[node] = lease(node) or false end
  if node and alive[node] then
    rooms[#rooms + 1] = body
  else
    redis.call('ZREM', ranks, id)
    redis.call('HDEL', listings, id)
  end
end
return { #ids == count and 1 or 0, rooms }
