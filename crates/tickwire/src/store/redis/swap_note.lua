local note, version, text = KEYS[2], ARGV[2], ARGV[3]
if (redis.call('HGET', note, 'version') or '0') ~= version then return 0 end
redis.call('HSET', note, 'text', text)
redis.call('HINCRBY', note, 'version', 1)
redis.call('EXPIRE', note, 60)
return 1
