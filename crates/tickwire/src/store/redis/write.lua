-- Each write has three keys and six arguments.
local unloadable = KEYS[2]
local applied = {}
for index = 0, (#KEYS - 2) / 3 - 1 do
  local room, ranks, listings = unpack(KEYS, 3 + index * 3, 5 + index * 3)
  local id, epoch, change, lifetime, rank, body = unpack(ARGV, 2 + index * 6, 7 + index * 6)
  local current = (tonumber(redis.call('HGET', room, 'epoch')) or 0) <= tonumber(epoch)
  applied[index + 1] = current and 1 or 0

  if current then
    local ends = change == 'release' or change == 'remove'
    if ends then
      -- The higher epoch refuses this owner's writes that are still on their way.
      redis.call('HSET', room, 'epoch', string.format('%d', epoch + 1))
      redis.call('HDEL', room, 'owner')
    else
      redis.call('HSET', room, 'owner', me, 'epoch', epoch)
    end

    if change == 'list' then
      redis.call('ZADD', ranks, rank, id)
      redis.call('HSET', listings, id, me .. ' ' .. body)
    elseif change == 'unlist' or ends then
      redis.call('ZREM', ranks, id)
      redis.call('HDEL', listings, id)
    end

    if change == 'set-aside' then
      redis.call('HSET', unloadable, room .. '@' .. epoch, redis.call('HGET', room, 'checkpoint') or '')
    end
    if change == 'remove' or change == 'set-aside' then
      redis.call('HDEL', room, 'checkpoint', 'final')
    elseif change == 'checkpoint' then
      redis.call('HSET', room, 'checkpoint', body)
    elseif change == 'release' and body ~= '' then
      redis.call('HSET', room, 'checkpoint', body, 'final', 1)
    end

    if lifetime == '' then redis.call('PERSIST', room) else redis.call('PEXPIRE', room, lifetime) end
  end
end
return applied
