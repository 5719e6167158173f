local unloadable, receipts, tombstone = KEYS[2], KEYS[4], take()
-- The epoch at which a room was last taken from this node. One of its older rooms that has no record was taken, and has ended.
local replaced = tonumber(redis.call('ZSCORE', KEYS[3], me)) or 0

local function list(listing, id, body, rank, places)
  local ranks, listings, index, terms = unpack(listing)
  redis.call('ZADD', ranks, rank, id)
  redis.call('HSET', listings, id, me .. ' ' .. body)
  redis.call('HSET', terms, id, places)
  for place in string.gmatch(places, '%S+') do redis.call('ZADD', index, 0, place .. id) end
end

local ROOM_KEY_TYPES = { 'hash', 'zset', 'zset', 'zset', 'hash', 'zset', 'hash' }
local applied = {}

-- `body`, `number` and `detail` are a listing, its rank and its places in the index, or else a whole checkpoint, how long
-- it lasts, and whether it is unfinished. The checkpoint is left out if Redis is thought to have that `base`.
local function write(keys, ops, id, epoch, sequence, change, is_persistent, body, number, detail, base, increment)
  local room, persistent, due = unpack(keys)
  local listing = { unpack(keys, 4) }
  local current, ended, saved_in, saved_at, held_base =
    unpack(redis.call('HMGET', room, 'epoch', 'ended', 'saved-in', 'saved-at', 'base'))
  local has_ops = ops.first < ops.stop
  local ends = change == 'release' or change == 'remove'
  -- Those that are stored already had their answer lost, and have been made again or overtaken.
  if has_ops and redis.call('SISMEMBER', receipts, sequence) == 1 then return 'stored' end
  if ends and ended == epoch then return 'stored' end
  if (tonumber(current) or replaced) > tonumber(epoch) then return 'superseded' end
  if change == 'checkpoint' and saved_in == epoch and tonumber(saved_at) >= tonumber(sequence) then return 'stored' end
  if body == '' and increment ~= '' and held_base ~= base then return 'lacks-base' end
  if has_ops then
    for index, key in ipairs(keys) do expect_type(key, ROOM_KEY_TYPES[index]) end
    expect_type(unloadable, 'hash')
    if not can_apply(ops) then return 'conflict' end
    apply(ops)
    applied[#applied + 1] = sequence
  end

  if ends then
    -- The higher epoch refuses this owner's writes that are still on their way.
    redis.call('HSET', room, 'epoch', string.format('%d', epoch + 1), 'ended', epoch)
    redis.call('HDEL', room, 'owner')
  else
    -- The room is running, whatever a replica that fell behind remembers.
    redis.call('HSET', room, 'owner', me, 'epoch', epoch)
    redis.call('HDEL', room, 'final')
  end

  if ends or change == 'list' or change == 'unlist' then unlist(listing, id) end
  if change == 'list' then
    list(listing, id, body, number, detail)
  elseif change == 'remove' or change == 'set-aside' then
    if change == 'set-aside' then
      redis.call('HSET', unloadable, room .. '@' .. epoch, checkpoint_of(room) or '')
    end
    redis.call('HDEL', room, 'checkpoint', 'final', 'expires', 'saved-in', 'saved-at', 'base', 'increment')
    redis.call('ZREM', due, id)
  elseif body ~= '' or base ~= '' then
    local expires = is_persistent == '0' and now + number
    if body ~= '' then redis.call('HSET', room, 'checkpoint', body) end
    redis.call('HSET', room, 'saved-in', epoch, 'saved-at', sequence, 'base', base, 'increment', increment,
      'expires', expires and string.format('%d', expires) or '')
    if ends then redis.call('HSET', room, 'final', 1) end
    local due_at = detail == '1' and now or expires
    if due_at then redis.call('ZADD', due, due_at, id) else redis.call('ZREM', due, id) end
  elseif ends and is_persistent == '1' then
    -- The world cannot be loaded, and is not to be tried again until someone asks for it.
    redis.call('ZREM', due, id)
  end

  if redis.call('HEXISTS', room, 'checkpoint') == 1 then
    redis.call('PERSIST', room)
    if is_persistent == '1' then redis.call('ZADD', persistent, '+inf', id) end
  else
    redis.call('PEXPIRE', room, tombstone)
    if ends then redis.call('ZREM', persistent, id) end
  end
  return 'stored'
end

local settled = {}
for index = 1, tonumber(take()) do settled[index] = take() end
call_in_parts('SREM', receipts, settled)

-- Each write has seven keys, and ten arguments before its ops.
local outcomes = {}
for first = 5, #KEYS, 7 do
  local arguments = { take(10) }
  outcomes[#outcomes + 1] = attempt(write, { unpack(KEYS, first, first + 6) }, take_ops(), unpack(arguments))
end
flush_records()
call_in_parts('SADD', receipts, applied)
redis.call('PERSIST', receipts)
return outcomes
