local note, edition, lines, next_edition, line = KEYS[2], ARGV[2], tonumber(ARGV[3]), ARGV[4], ARGV[5]
if (redis.call('LINDEX', note, 0) or '') ~= edition then return 0 end
if math.max(redis.call('LLEN', note) - 1, 0) ~= lines then return 0 end
if next_edition ~= edition then
  redis.call('DEL', note)
  redis.call('RPUSH', note, next_edition)
end
redis.call('RPUSH', note, line)
redis.call('EXPIRE', note, 60)
return 1
