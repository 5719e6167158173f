-- The second argument names one of these, and the rest are its arguments.
local queries = {}

local function record(collection, id)
  local stamp = redis.call('HGET', prefix .. 'stamps:' .. collection, id)
  return stamp and { id, stamp, redis.call('HGET', prefix .. 'values:' .. collection, id) or '' }
end

local function records(collection, ids)
  local found = {}
  for _, id in ipairs(ids) do found[#found + 1] = record(collection, id) or nil end
  return found
end

function queries.read()
  local found = {}
  for index = 3, #ARGV, 2 do found[#found + 1] = record(ARGV[index], ARGV[index + 1]) end
  return found
end

function queries.take_due(collection, count, again)
  local dues = prefix .. 'dues:' .. collection
  local ids = redis.call('ZRANGEBYSCORE', dues, '-inf', now, 'LIMIT', 0, count)
  for _, id in ipairs(ids) do redis.call('ZADD', dues, string.format('%d', now + again), id) end
  return records(collection, ids)
end

function queries.scan(collection, after, count)
  return records(collection, redis.call('ZRANGEBYLEX', prefix .. 'ids:' .. collection, '(' .. after, '+', 'LIMIT', 0, count))
end

function queries.count(collection) return redis.call('HLEN', prefix .. 'stamps:' .. collection) end

function queries.names(set) return redis.call('SMEMBERS', prefix .. set) end

local function score(board, user)
  local value = tonumber(redis.call('ZSCORE', prefix .. 'scores:' .. board, user))
  return value and { board, user, redis.call('HGET', prefix .. 'names:' .. board, user) or '', value }
end

function queries.scores(board, lowest_first, first, last)
  local found = redis.call(lowest_first == '1' and 'ZRANGE' or 'ZREVRANGE', prefix .. 'scores:' .. board, first, last)
  for index, user in ipairs(found) do found[index] = score(board, user) end
  return found
end

function queries.position(board, lowest_first, user)
  return redis.call(lowest_first == '1' and 'ZRANK' or 'ZREVRANK', prefix .. 'scores:' .. board, user)
end

function queries.count_between(board, least, most) return redis.call('ZCOUNT', prefix .. 'scores:' .. board, least, most) end

function queries.user_scores(user)
  local found = {}
  for _, board in ipairs(queries.names('boards')) do found[#found + 1] = score(board, user) end
  return found
end

return queries[ARGV[2]](unpack(ARGV, 3, 6))
