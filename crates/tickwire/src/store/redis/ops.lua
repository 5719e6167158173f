-- Transactions of ops. Redis undoes nothing when a script fails, so `can_apply` finds out all that could make `apply` or
-- `flush_records` fail. Changes to records gather here, and go to Redis in a few calls for the whole script.

local OP_ARGUMENTS = 7
local next_argument = 2

local function take(count)
  count = count or 1
  next_argument = next_argument + count
  return unpack(ARGV, next_argument - count, next_argument - 1)
end

-- Where a transaction's ops are among the arguments.
local function take_ops()
  local count = tonumber(take())
  local first = next_argument
  next_argument = first + count * OP_ARGUMENTS
  return { first = first, stop = next_argument }
end

-- What `job` returns, or the text of its error.
local function attempt(job, ...)
  local _, outcome = pcall(job, ...)
  return type(outcome) == 'table' and outcome.err or outcome
end

-- Lua can pass only so many arguments. A part is of even length, so pairs stay whole.
local function call_in_parts(command, key, arguments)
  for first = 1, #arguments, 4000 do
    redis.call(command, key, unpack(arguments, first, math.min(first + 3999, #arguments)))
  end
end

local checked = {}
local function expect_type(key, wanted)
  if checked[key] then return key end
  local found = redis.call('TYPE', key).ok
  if found ~= wanted and found ~= 'none' then error(key .. ' is a ' .. found .. ', and should be a ' .. wanted, 0) end
  checked[key] = true
  return key
end

local collection_names, boards = prefix .. 'collections', prefix .. 'boards'
local collections = {}

local function collection_named(name)
  if not collections[name] then
    expect_type(collection_names, 'set')
    collections[name] = {
      stamps = expect_type(prefix .. 'stamps:' .. name, 'hash'),
      values = expect_type(prefix .. 'values:' .. name, 'hash'),
      ids = expect_type(prefix .. 'ids:' .. name, 'zset'),
      dues = expect_type(prefix .. 'dues:' .. name, 'zset'),
      -- By id: the stamp that Redis has, or false; and the op that last changed the record, and its value.
      stored = {},
      changed = {},
      value = {},
    }
  end
  return collections[name]
end

local function stamp_of(collection, id)
  local op = collection.changed[id]
  if op then return ARGV[op] == 'put' and ARGV[op + 4] end
  if collection.stored[id] == nil then collection.stored[id] = redis.call('HGET', collection.stamps, id) end
  return collection.stored[id]
end

local function board_keys(board)
  return expect_type(prefix .. 'scores:' .. board, 'zset'), expect_type(prefix .. 'names:' .. board, 'hash')
end

local function can_apply(ops)
  for op = ops.first, ops.stop - 1, OP_ARGUMENTS do
    local kind = ARGV[op]
    if kind == 'put' or kind == 'delete' then
      local stamp, expected = stamp_of(collection_named(ARGV[op + 1]), ARGV[op + 2]), ARGV[op + 3]
      if expected ~= '' and expected ~= (stamp and '=' .. stamp or 'absent') then return false end
    else
      expect_type(boards, 'set')
      for _, board in ipairs(kind == 'delete-scores' and redis.call('SMEMBERS', boards) or { ARGV[op + 1] }) do
        board_keys(board)
      end
      if kind == 'delete-score' then
        local scores = board_keys(ARGV[op + 1])
        if tonumber(redis.call('ZSCORE', scores, ARGV[op + 2])) ~= tonumber(ARGV[op + 4]) then return false end
      end
    end
  end
  return true
end

local MAX_SCORE = 2 ^ 53 - 1
local RULES = {
  Highest = math.max,
  Lowest = math.min,
  Sum = function(old, new) return old + new end,
  Latest = function(_, new) return new end,
}

local function delete_score(board, user)
  local scores, names = board_keys(board)
  redis.call('ZREM', scores, user)
  redis.call('HDEL', names, user)
  if redis.call('EXISTS', scores) == 0 then redis.call('SREM', boards, board) end
end

local function apply_to_scores(kind, board, user, name, value)
  if kind == 'delete-board' then
    redis.call('UNLINK', board_keys(board))
    redis.call('SREM', boards, board)
  elseif kind == 'delete-score' then
    delete_score(board, user)
  elseif kind == 'delete-scores' then
    for _, board in ipairs(redis.call('SMEMBERS', boards)) do delete_score(board, user) end
  else
    local scores, names = board_keys(board)
    local old, value = tonumber(redis.call('ZSCORE', scores, user)), tonumber(value)
    if old then value = RULES[kind](old, value) else redis.call('SADD', boards, board) end
    redis.call('ZADD', scores, string.format('%d', math.max(math.min(value, MAX_SCORE), -MAX_SCORE)), user)
    redis.call('HSET', names, user, name)
  end
end

local function apply(ops)
  for op = ops.first, ops.stop - 1, OP_ARGUMENTS do
    local kind = ARGV[op]
    if kind == 'put' or kind == 'delete' then
      local collection, id, value = collections[ARGV[op + 1]], ARGV[op + 2], ARGV[op + 5]
      if value ~= '' then
        collection.value[id] = value
      elseif not stamp_of(collection, id) then
        collection.value[id] = 'null'
      end
      collection.changed[id] = op
    else
      apply_to_scores(unpack(ARGV, op, op + 4))
    end
  end
end

local function flush_records()
  local function add(list, first, second)
    list[#list + 1] = first
    list[#list + 1] = second
  end
  for name, collection in pairs(collections) do
    local stamps, values, new, due, not_due, deleted = {}, {}, {}, {}, {}, {}
    for id, op in pairs(collection.changed) do
      local wait = tonumber(ARGV[op + 6])
      if wait then add(due, string.format('%d', now + wait), id) else add(not_due, id) end
      if ARGV[op] == 'delete' then
        add(deleted, id)
      else
        add(stamps, id, ARGV[op + 4])
        if collection.value[id] then add(values, id, collection.value[id]) end
        if not collection.stored[id] then add(new, '0', id) end
      end
    end
    call_in_parts('HSET', collection.stamps, stamps)
    call_in_parts('HSET', collection.values, values)
    call_in_parts('ZADD', collection.ids, new)
    call_in_parts('ZADD', collection.dues, due)
    call_in_parts('ZREM', collection.dues, not_due)
    call_in_parts('HDEL', collection.stamps, deleted)
    call_in_parts('HDEL', collection.values, deleted)
    call_in_parts('ZREM', collection.ids, deleted)
    if #new + #deleted > 0 then
      redis.call(redis.call('EXISTS', collection.stamps) == 1 and 'SADD' or 'SREM', collection_names, name)
    end
  end
end
