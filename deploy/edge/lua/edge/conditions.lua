-- What only the service can honour or refuse. nginx would judge some of it by itself on an answer
-- from Lua, and not as the service does; a hit would ignore the rest.
local request_headers = require('edge.request_headers')

local NAMES = {
  'if-match',
  'if-unmodified-since',
  'x-http-method-override',
  'x-http-method',
  'x-method-override',
  'content-range',
  'transfer-encoding',
}

local conditions = {}

function conditions.are_set(headers)
  return request_headers.any(headers, NAMES) or (headers['content-length'] or '0') ~= '0'
end

return conditions
