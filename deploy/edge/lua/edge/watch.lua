-- Requests for event streams.
local watch = {}

function watch.is_asked()
  local var, method = ngx.var, ngx.req.get_method()
  if var.request_uri:match('^[^?]*'):find('^/v1/num%-infos/watch/?$') then
    return method == 'GET' or method == 'POST'
  end
  return method == 'GET' and var.http_accept == 'text/event-stream'
end

-- Any status but 200 closes an EventSource for good. After this it comes back, and not in a herd.
function watch.retry_later(code)
  return ('retry: %d\n: %s\n\n'):format(math.random(1000, 1999), code)
end

return watch
