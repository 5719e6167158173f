-- Each write has four keys and six arguments.
local unloadable, tombstone = KEYS[2], ARGV[2]
local applied = {}
for index = 0, (#KEYS - 2) / 4 - 1 do
  local room, ranks, listings, persistent = unpack(KEYS, 3 + index * 4, 6 + index * 4)
  local id, epoch, change, lifetime, rank, body = unpack(ARGV, 3 + index * 6, 8 + index * 6)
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

    -- Only a checkpoint is kept for ever, so a persistent room that ends without one leaves nothing.
    if lifetime == '' and redis.call('HEXISTS', room, 'checkpoint') == 1 then
      redis.call('PERSIST', room)
      redis.call('ZADD', persistent, '+inf', id)
    else
      redis.call('PEXPIRE', room, lifetime == '' and tombstone or lifetime)
      if ends then redis.call('ZREM', persistent, id) end
    end
  end
end
return applied
