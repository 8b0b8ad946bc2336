local monotonic_msec = require('resty.core.time').monotonic_msec

-- The monotonic and the wall clock, in milliseconds. nginx's cached time would be wrong after a
-- pause of the process, which is just when a lease must be seen to have ended.
return function()
  ngx.update_time()
  return monotonic_msec(), ngx.now() * 1000
end
