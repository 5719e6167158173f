local nodes, missing, healing, left, room = unpack(KEYS, 2, 6)
local duration, candidate, with_checkpoint = tonumber(ARGV[2]), ARGV[3], ARGV[4] == '1'

local function flag(condition) return condition and 1 or 0 end
local function held_by(node)
  local left = node and lease(node)
  return left and { left, redis.call('HGET', nodes, node) or '' } or false
end

local owner, epoch = unpack(redis.call('HMGET', room, 'owner', 'epoch'))
local owners_lease = held_by(owner)
local checkpoint = with_checkpoint and (owner == me or not owners_lease) and checkpoint_of(room)
return {
  now,
  { owner, math.max(tonumber(epoch) or 0, 0), redis.call('HEXISTS', room, 'checkpoint'), checkpoint },
  flag(lease(me)),
  owners_lease,
  held_by(candidate),
  flag(owner and redis.call('HEXISTS', nodes, owner) + redis.call('HEXISTS', missing, owner) > 0),
  flag(not heard_lately(left, duration) or redis.call('EXISTS', healing) == 1),
}
