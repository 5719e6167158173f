local nodes, heard, healing = KEYS[2], KEYS[3], KEYS[4]
local record, duration = ARGV[2], tonumber(ARGV[3])

-- If no node has been heard lately, the fault was Redis's, and owners may still be running rooms that
-- look free. Nothing changes hands until all have had time to come back.
if redis.call('EXISTS', heard) == 0 then redis.call('SET', healing, 1, 'PX', duration) end
redis.call('SET', heard, 1, 'PX', math.floor(duration / 2))

local lapsed = lease(me) and 0 or 1
for _, node in ipairs(redis.call('ZRANGEBYSCORE', leases, 0, now, 'LIMIT', 0, 100)) do
  redis.call('ZREM', leases, node)
  redis.call('HDEL', nodes, node)
end
redis.call('ZADD', leases, now + duration, me)
redis.call('HSET', nodes, me, record)
return { lapsed, redis.call('HVALS', nodes) }
