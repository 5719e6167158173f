-- Every script starts with this. KEYS[1] is a sorted set of node ids, scored by when each lease ends.
local leases, me = KEYS[1], ARGV[1]
local prefix = string.sub(leases, 1, -#'leases' - 1)
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- Milliseconds left on a node's lease, or nil.
local function lease(node)
  local ends = tonumber(redis.call('ZSCORE', leases, node))
  if ends and ends > now then return ends - now end
end

-- Takes a room off the list. `listing` is a game's four keys for listings.
local function unlist(listing, id)
  local ranks, listings, index, terms = unpack(listing)
  for place in string.gmatch(redis.call('HGET', terms, id) or '', '%S+') do
    redis.call('ZREM', index, place .. id)
  end
  redis.call('ZREM', ranks, id)
  redis.call('HDEL', listings, id)
  redis.call('HDEL', terms, id)
end

-- Whether any node has renewed its lease, or left, within half of one.
local function heard_lately(left, duration)
  return redis.call('ZCOUNT', leases, now + duration / 2, '+inf') + redis.call('EXISTS', left) > 0
end

-- A room's checkpoint and its increment, end to end. An increment counts only in the epoch that the checkpoint was
-- saved in, since a node that knows only layout 1 leaves an old one behind.
local function checkpoint_of(room)
  local whole, increment, base, saved_in = unpack(redis.call('HMGET', room, 'checkpoint', 'increment', 'base', 'saved-in'))
  if whole and base and string.match(base, '^%d+') == saved_in then return whole .. increment end
  return whole
end
