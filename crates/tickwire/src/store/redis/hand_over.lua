local replaced, room, persistent, due = unpack(KEYS, 2, 5)
local seen_owner, seen_epoch, stored = ARGV[2], tonumber(ARGV[3]), ARGV[4] == '1'
local id, from, to, epoch = unpack(ARGV, 5, 8)
local quota, lifetime, vanished_for = tonumber(ARGV[9]), ARGV[10], tonumber(ARGV[11])

local function outcome(name) return { name, false, 0, 0 } end
local function is_full()
  local memory = redis.call('INFO', 'memory')
  local limit = tonumber(string.match(memory, '\nmaxmemory:(%d+)')) or 0
  return limit > 0 and tonumber(string.match(memory, '\nused_memory:(%d+)')) >= limit
end

local owner, old_epoch, is_final, expires = unpack(redis.call('HMGET', room, 'owner', 'epoch', 'final', 'expires'))
local is_as_seen = (owner or '') == seen_owner
  and math.max(tonumber(old_epoch) or 0, 0) == seen_epoch
  and (redis.call('HEXISTS', room, 'checkpoint') == 1) == stored
if not is_as_seen or not lease(me) or lease(from) then return outcome('changed') end
if not stored and is_full() then return outcome('full') end

if quota then
  redis.call('ZREMRANGEBYSCORE', persistent, 0, now)
  if not redis.call('ZSCORE', persistent, id) and redis.call('ZCARD', persistent) >= quota then
    return outcome('over-quota')
  end
  redis.call('ZADD', persistent, now + lifetime, id)
end

redis.call('HSET', room, 'owner', to, 'epoch', epoch)
if from ~= '' then
  redis.call('ZREMRANGEBYSCORE', replaced, 0, now - vanished_for)
  redis.call('ZADD', replaced, 'GT', epoch, from)
end
if not stored then
  redis.call('PEXPIRE', room, lifetime)
elseif redis.call('PTTL', room) > 0 then
  -- An early layout left a room's expiry to Redis.
  redis.call('ZADD', due, redis.call('PEXPIRETIME', room), id)
  redis.call('PERSIST', room)
end
if to ~= me then return outcome('over') end

redis.call('HDEL', room, 'final')
local expired = (tonumber(expires) or now) < now
return { 'over', checkpoint_of(room), is_final and 1 or 0, expired and 1 or 0 }
