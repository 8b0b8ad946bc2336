-- Takes a read to the service, and its answer back.
local caller = require('edge.caller')
local clock = require('edge.clock')
local http = require('edge.http')
local peers = require('edge.peers')
local problem = require('edge.problem')
local slots = require('edge.slots')

local MAX_BODY_BYTES = 2 ^ 20
local HOP_BY_HOP = { 'connection', 'keep-alive', 'transfer-encoding', 'te', 'trailer', 'upgrade' }

local origin = {}

local function without_hop_by_hop(headers)
  for _, name in ipairs(HOP_BY_HOP) do headers[name] = nil end
  return headers
end

local function request_headers(ticket)
  local headers = without_hop_by_hop(ngx.req.get_headers(0))
  headers['content-length'], headers.expect = nil, nil
  headers['x-forwarded-for'] = caller.forwarded_for()
  headers['numinfo-edge'] = ticket
  headers.host = caller.host()
  if ticket then
    caller.pin(headers)
    headers['if-none-match'] = nil
  end
  return headers
end

local function fetch(deadline_ms, ticket)
  local request = {
    method = ticket and 'GET' or ngx.req.get_method(),
    target = ngx.var.request_uri,
    headers = request_headers(ticket),
    deadline_ms = deadline_ms,
    max_body_bytes = MAX_BODY_BYTES,
    gives_up_on = peers.has_better_than,
  }
  -- Twice round, since a pooled connection may just have been closed.
  for _ = 1, 2 do
    local tried = {}
    for peer in peers.pick, tried do
      if clock() >= deadline_ms then return nil end
      tried[peer] = true
      local response = http.send(peer, request)
      if response then
        local headers = without_hop_by_hop(response.headers)
        response.stamp, headers['numinfo-stamp'], headers.date = headers['numinfo-stamp'], nil, nil
        return response
      end
    end
  end
end

-- With a ticket it asks for a whole, stamped response. Gives nil if no instance answered, or if
-- too many reads are waiting for one.
function origin.fetch(deadline_ms, ticket)
  return slots.with('reads', fetch, deadline_ms, ticket)
end

-- The levels are listed from the service outwards (RFC 9211).
function origin.cache_status(response, reason)
  local inner = response.headers['cache-status']
  return (inner and inner .. ', ' or '') .. 'numinfo-edge; fwd=' .. reason
end

function origin.relay(response, reason)
  if not response then return problem.send('unavailable') end
  -- A stream, or a large file: nginx asks again, and passes it on piece by piece.
  if not response.body then return ngx.exec('@proxy') end
  ngx.status = response.status
  for name, value in pairs(response.headers) do ngx.header[name] = value end
  ngx.header['cache-status'] = origin.cache_status(response, reason)
  return ngx.print(response.body)
end

return origin
