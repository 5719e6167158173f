-- Every script starts with this. KEYS[1] is a sorted set of node ids, scored by when each lease ends.
local leases, me = KEYS[1], ARGV[1]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- Milliseconds left on a node's lease, or nil.
local function lease(node)
  local ends = tonumber(redis.call('ZSCORE', leases, node))
  if ends and ends > now then return ends - now end
end

