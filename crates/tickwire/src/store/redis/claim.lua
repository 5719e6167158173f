local nodes, heard, healing, room, persistent = KEYS[2], KEYS[3], KEYS[4], KEYS[5], KEYS[6]
local creation, candidate, willing = ARGV[2], ARGV[3], ARGV[4] == '1'
local lifetime, overdue = ARGV[5], tonumber(ARGV[6])
local id, quota = ARGV[7], tonumber(ARGV[8])

local function elsewhere(node) return { 'elsewhere', lease(node), 0, redis.call('HGET', nodes, node) } end
local function outcome(name) return { name, 0, 0, false } end

local owner, epoch, is_final = unpack(redis.call('HMGET', room, 'owner', 'epoch', 'final'))
if owner and owner ~= me and lease(owner) then return elsewhere(owner) end

local unsure = redis.call('EXISTS', heard) == 0 or redis.call('EXISTS', healing) == 1
if not lease(me) or (unsure and owner ~= me and creation ~= 'Fresh') then return outcome('wait') end
local stored = redis.call('HEXISTS', room, 'checkpoint') == 1
if creation == 'Never' and not stored then return outcome('absent') end

-- The caller chose from what it knew at its last heartbeat.
local fit = candidate == me
  or ((lease(candidate) or 0) >= overdue and not cjson.decode(redis.call('HGET', nodes, candidate)).draining)
if willing and (owner == me or not fit) then
  candidate = me
elseif not fit then
  return outcome('wait')
end

-- A new persistent room counts from now, and for as long as its record lasts.
if quota and not stored then
  redis.call('ZREMRANGEBYSCORE', persistent, 0, now)
  if not redis.call('ZSCORE', persistent, id) and redis.call('ZCARD', persistent) >= quota then
    return outcome('over-quota')
  end
  redis.call('ZADD', persistent, now + lifetime, id)
end

epoch = math.max((tonumber(epoch) or 0) + 1, now)
redis.call('HSET', room, 'owner', candidate, 'epoch', string.format('%d', epoch))
if not stored then redis.call('PEXPIRE', room, lifetime) else redis.call('PEXPIRE', room, lifetime, 'GT') end
if candidate ~= me then return elsewhere(candidate) end

-- From here the room moves on, so a crash would go back in time.
redis.call('HDEL', room, 'final')
return { 'won', epoch, is_final and 1 or 0, redis.call('HGET', room, 'checkpoint') }
