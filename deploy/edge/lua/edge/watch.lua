-- Requests for event streams.
local watch = {}

function watch.is_asked()
  local var = ngx.var
  local is_stream = var.http_accept == 'text/event-stream'
    or var.request_uri:match('^[^?]*'):find('^/v1/num%-infos/watch/?$')
  return is_stream and ngx.req.get_method() == 'GET'
end

-- Any status but 200 closes an EventSource for good. After this it comes back, and not in a herd.
function watch.retry_later(code)
  return ('retry: %d\n: %s\n\n'):format(math.random(1000, 1999), code)
end

return watch
