-- Steers nginx's own proxy, which carries writes and streams.
local balancer = require('ngx.balancer')
local body = require('edge.body')
local caller = require('edge.caller')
local conditions = require('edge.conditions')
local peers = require('edge.peers')
local problem = require('edge.problem')
local request_headers = require('edge.request_headers')
local slots = require('edge.slots')
local watch = require('edge.watch')

local CONNECT_SECONDS = 1
-- Within the 10 s in which a write is promised to end.
local COUNTER_WRITE_SECONDS = 9.5
-- An event stream has a heartbeat every 15 s, and a lock can be awaited for 30 s.
local OTHER_SECONDS = 60

local READS = { GET = true, HEAD = true, OPTIONS = true }

local proxy = {}

local function is_read()
  local query = ngx.var.request_uri:match('^/v1/num%-infos/(%a+)')
  return READS[ngx.req.get_method()] or query == 'lookup' or query == 'watch'
end

local function may_have_arrived()
  return (ngx.var.upstream_bytes_sent or ''):find('[1-9]')
end

local function is_counter_write()
  return not is_read() and ngx.var.request_uri:find('^/v1/num%-infos')
end

local function kind_of_request()
  if body.is_large() then return 'large bodies' end
  if not is_read() then return is_counter_write() and 'writes of counters' or 'other writes' end
  -- Any other GET comes here for a condition, or because its answer is streamed.
  local is_plain = ngx.req.get_method() == 'GET' and not conditions.are_set(request_headers.read())
  return (is_plain or watch.is_asked()) and 'streams' or 'reads'
end

function proxy.failed()
  problem.send(
    is_read() and 'unavailable' or may_have_arrived() and 'outcome_unknown' or 'not_applied'
  )
end

function proxy.prepare()
  ngx.var.service_host = caller.host()
  ngx.req.set_header('X-Forwarded-For', caller.forwarded_for())
  ngx.var.forward_reason = ngx.req.get_method() == 'GET' and 'bypass' or 'method'
  ngx.ctx.tried = {}
  local kind = kind_of_request()
  if (kind == 'large bodies' or body.read()) and slots.take(kind) then
    -- Unlike ngx.ctx, a variable outlives the redirect to an error page.
    ngx.var.slot = kind
    if kind == 'streams' then ngx.var.pool = kind end
  else
    proxy.failed()
    return ngx.exit(ngx.HTTP_OK)
  end
end

function proxy.finish()
  local kind = ngx.var.slot
  if kind and kind ~= '' then slots.release(kind) end
end

-- Left alone, nginx would repeat a PUT or a DELETE, which could undo a later write.
function proxy.balance()
  local tried = ngx.ctx.tried
  local peer = (is_read() or not may_have_arrived()) and peers.pick(tried)
  if not peer then return ngx.exit(ngx.ERROR) end
  local patience = is_counter_write() and COUNTER_WRITE_SECONDS or OTHER_SECONDS
  tried[peer] = true
  balancer.set_more_tries(1)
  balancer.set_timeouts(CONNECT_SECONDS, patience, patience)
  assert(balancer.set_current_peer(peer.host, peer.port))
end

return proxy
