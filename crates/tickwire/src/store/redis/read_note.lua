-- A note is a list: its edition, and then its lines.
local note, known_edition, known_lines = KEYS[2], ARGV[2], tonumber(ARGV[3])
local edition = redis.call('LINDEX', note, 0) or ''
local lines = redis.call('LRANGE', note, edition == known_edition and known_lines + 1 or 1, -1)
return { edition, math.max(redis.call('LLEN', note) - 1, 0), lines, now }
