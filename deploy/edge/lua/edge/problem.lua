-- The edge's own errors, in the service's form (RFC 9457).
local cjson = require('cjson')
local watch = require('edge.watch')

local PROBLEMS = {
  unavailable = {
    503,
    'Service Unavailable',
    'No instance of the service answered in time, or the edge is overloaded. Retry shortly.',
  },
  not_applied = {
    503,
    'Service Unavailable',
    'No instance of the service could be reached, the edge is overloaded, or the body came too '
      .. 'slowly; nothing was changed.',
  },
  outcome_unknown = {
    503,
    'Service Unavailable',
    'The service did not answer, so the write may or may not have been applied. '
      .. 'A retry with the same Idempotency-Key is safe.',
  },
  body_too_large = { 413, 'Payload Too Large', 'body must be at most 1 MB' },
  invalid_request = {
    400,
    'Bad Request',
    'The request must be well-formed HTTP, with a URL and headers of at most 16 kB each, '
      .. 'and a path whose ../ segments do not climb above the root.',
  },
}

local problem = {}

function problem.send(code)
  local status, title, detail = unpack(PROBLEMS[code])
  local body = cjson.encode({
    type = 'about:blank',
    title = title,
    status = status,
    code = code,
    detail = detail,
  })
  local media_type = 'application/problem+json'
  ngx.header['retry-after'] = status == 503 and 1 or nil
  if status == 503 and watch.is_asked() then
    status, media_type, body = 200, 'text/event-stream', watch.retry_later(code)
  end
  ngx.status = status
  ngx.header['content-type'] = media_type .. '; charset=utf-8'
  ngx.header['content-length'] = #body
  ngx.header['cache-control'] = 'no-store'
  -- Any page may read these fixed texts. No preflight passes by this, and no cookie is allowed.
  ngx.header['access-control-allow-origin'] = '*'
  ngx.header['access-control-expose-headers'] = 'Retry-After'
  ngx.print(body)
end

-- For a request that nginx itself turned away.
function problem.refused()
  problem.send(ngx.status == 413 and 'body_too_large' or 'invalid_request')
end

return problem
