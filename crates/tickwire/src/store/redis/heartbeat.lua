local nodes, missing, healing, left = unpack(KEYS, 2, 5)
local record, duration, missing_for, vanished_for = ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4]), ARGV[5]

-- If no node has been heard lately, the fault was Redis's, and owners may still be running rooms that
-- look free. Nothing changes hands until all have had time to come back.
if not heard_lately(left, duration) then redis.call('SET', healing, 1, 'PX', duration) end

local function remember(node, its_record)
  redis.call('HSET', missing, node, string.format('%d ', now) .. its_record)
end

local lapsed = lease(me) and 0 or 1
for _, node in ipairs(redis.call('ZRANGEBYSCORE', leases, 0, now, 'LIMIT', 0, 100)) do
  remember(node, redis.call('HGET', nodes, node) or '')
  redis.call('ZREM', leases, node)
  redis.call('HDEL', nodes, node)
end
for index = 6, #ARGV, 2 do remember(ARGV[index], ARGV[index + 1]) end
redis.call('ZADD', leases, now + duration, me)
redis.call('HSET', nodes, me, record)

local remembered, records = redis.call('HGETALL', missing), {}
for index = 1, #remembered, 2 do
  local node, since, its_record = remembered[index], string.match(remembered[index + 1], '^(%d+) (.+)$')
  if since and since + missing_for > now and not lease(node) then
    records[#records + 1] = its_record
  else
    redis.call('HDEL', missing, node)
    if not lease(node) then redis.call('PEXPIRE', prefix .. 'receipts:' .. node, vanished_for) end
  end
end
return { lapsed, redis.call('HVALS', nodes), records }
