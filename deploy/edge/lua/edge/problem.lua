-- The edge's own errors, in the service's form (RFC 9457).
local cjson = require('cjson')

local PROBLEMS = {
  unavailable = { 503, 'Service Unavailable', 'No instance of the service answered in time.' },
  not_applied = {
    503,
    'Service Unavailable',
    'No instance of the service could be reached; nothing was changed.',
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
  ngx.status = status
  ngx.header['content-type'] = 'application/problem+json; charset=utf-8'
  ngx.header['content-length'] = #body
  ngx.header['cache-control'] = 'no-store'
  ngx.header['retry-after'] = status == 503 and 1 or nil
  ngx.print(body)
end

-- For a request that nginx itself turned away.
function problem.refused()
  problem.send(ngx.status == 413 and 'body_too_large' or 'invalid_request')
end

return problem
