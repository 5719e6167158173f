-- Each version so far only adds keys and fields, so marking the data is all of its migration.
local found = tonumber(redis.call('GET', KEYS[2])) or 1
if found < tonumber(ARGV[2]) then redis.call('SET', KEYS[2], ARGV[2]) end
return found
