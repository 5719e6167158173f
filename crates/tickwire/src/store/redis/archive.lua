-- The second argument names one of these, and the rest are its arguments.
local jobs, unloadable = {}, prefix .. 'unloadable'

function jobs.live_nodes() return redis.call('ZCOUNT', leases, '(' .. string.format('%d', now), '+inf') end

function jobs.layout() return tonumber(redis.call('GET', prefix .. 'layout')) or 1 end

local function scan(cursor, kind)
  local pattern = string.gsub(prefix, '%p', '\\%0') .. kind .. ':*'
  return unpack(redis.call('SCAN', cursor, 'MATCH', pattern, 'COUNT', 1000))
end

-- Rooms are named GAME/ID, and checkpoints that were set aside GAME/ID@EPOCH.
local function name_of(key) return string.sub(key, #prefix + #'room:' + 1) end

function jobs.rooms(cursor)
  local cursor, keys = scan(cursor, 'room')
  local names = {}
  for _, key in ipairs(keys) do
    if redis.pcall('HEXISTS', key, 'checkpoint') == 1 then names[#names + 1] = name_of(key) end
  end
  return { cursor, names }
end

function jobs.set_aside()
  local names = redis.call('HKEYS', unloadable)
  for index, key in ipairs(names) do names[index] = name_of(key) end
  return names
end

function jobs.export(game, id, set_aside_in)
  local room = prefix .. 'room:' .. game .. '/' .. id
  if set_aside_in ~= '' then
    local bytes = redis.call('HGET', unloadable, room .. '@' .. set_aside_in)
    return bytes and { tonumber(set_aside_in), bytes, 0, false, 0 }
  end
  local bytes = checkpoint_of(room)
  if not bytes then return false end
  local epoch, is_final, expires = unpack(redis.call('HMGET', room, 'epoch', 'final', 'expires'))
  -- An early layout left a room's expiry to Redis.
  expires = tonumber(expires) or (redis.call('PTTL', room) > 0 and redis.call('PEXPIRETIME', room))
  local due = tonumber(redis.call('ZSCORE', prefix .. 'due:' .. game, id))
  return { tonumber(epoch) or 0, bytes, is_final and 1 or 0, expires, due and (not expires or due < expires) and 1 or 0 }
end

function jobs.import()
  for first = 3, #ARGV, 8 do
    local game, id, is_set_aside, epoch, bytes, is_final, expires, unfinished = unpack(ARGV, first, first + 7)
    local room = prefix .. 'room:' .. game .. '/' .. id
    if is_set_aside == '1' then
      redis.call('HSET', unloadable, room .. '@' .. epoch, bytes)
    else
      redis.call('HSET', room, 'epoch', epoch, 'checkpoint', bytes, 'expires', expires)
      if is_final == '1' then redis.call('HSET', room, 'final', 1) end
      if expires == '' then redis.call('ZADD', prefix .. 'persistent:' .. game, '+inf', id) end
      local due = unfinished == '1' and now or tonumber(expires)
      if due then redis.call('ZADD', prefix .. 'due:' .. game, due, id) end
    end
  end
end

function jobs.clear(cursor, kind)
  local cursor, keys = scan(cursor, kind)
  for _, key in ipairs(keys) do redis.call('UNLINK', key) end
  redis.call('UNLINK', unloadable)
  return cursor
end

function jobs.waits(collection)
  local waits = {}
  for index = 4, #ARGV do
    local due = tonumber(redis.call('ZSCORE', prefix .. 'dues:' .. collection, ARGV[index]))
    waits[#waits + 1] = due and math.max(due - now, 0) or false
  end
  return waits
end

return jobs[ARGV[2]](unpack(ARGV, 3, 5))
