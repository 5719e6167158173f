local text, version = unpack(redis.call('HMGET', KEYS[2], 'text', 'version'))
return { text or '', tonumber(version) or 0, now }
