local ops = take_ops()
if not can_apply(ops) then return 0 end
apply(ops)
flush_records()
return 1
