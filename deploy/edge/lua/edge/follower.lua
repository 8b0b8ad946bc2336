-- Takes the change log in by long polls, and holds the lease. One worker runs it.
local cjson = require('cjson.safe')
local clock = require('edge.clock')
local history = require('edge.history')
local http = require('edge.http')
local lease = require('edge.lease')
local peers = require('edge.peers')
local repeatedly = require('edge.repeatedly')
local settings = require('edge.settings')
local shared = require('edge.shared')

local RETRY_MS = 250
local MOST_PATIENCE_MS = 16000

-- Shared, so that a worker that replaces a crashed one carries on as the same member.
local stay = shared.new('struct { double member; bool is_leaving; }')

local peer
local tried, complaints = {}, {}
local lease_ms, patience_ms, beaten_ms, may_join = 1000, 1000, 0, false

local function call(action, body)
  local response, failure = http.send(peer, {
    method = 'POST',
    target = '/v1/edge/' .. action,
    headers = {
      host = settings.forced_host or 'localhost',
      authorization = settings.authorization,
      ['content-type'] = 'application/json',
    },
    body = body,
    pool = 'lease',
    deadline_ms = clock() + patience_ms,
    gives_up_on = peers.has_better_than,
  })
  -- A long page of the log may need more than a lease to arrive.
  patience_ms = failure == 'timeout' and math.min(patience_ms * 2, MOST_PATIENCE_MS) or lease_ms
  if not response then return nil, failure end
  local answer = cjson.decode(response.body or '')
  if type(answer) ~= 'table' then return nil, 'the upstream is not NumInfo' end
  if response.status == 200 then return answer end
  -- Its detail holds a countdown, so it would be logged as news each time.
  if response.status == 429 then return nil, 'RATE_LIMIT is set', true end
  local is_denied = response.status == 401 or response.status == 403
  local advice = is_denied and " (EDGE_API_KEY must be an admin secret of the service's API_KEYS)"
  return nil, tostring(answer.detail) .. (advice or ''), response.status < 500
end

local function leave()
  lease.drop()
  stay.is_leaving = true
  local answer, failure = call('leave', ('{"member":%.0f}'):format(stay.member))
  if answer then stay.member, stay.is_leaving = 0, false end
  return answer, failure
end

-- Sending the last applied entry is what acknowledges it. cjson would round these numbers.
local function ask(sent_ms)
  local beat = sent_ms - beaten_ms >= lease_ms * 0.4
  local form = '{"member":%.0f,"join":%s,"beat":%s,"alone":%s,"revision":%.0f,"token":%.0f}'
  local body = form:format(stay.member, may_join, beat, settings.is_alone, history.applied())
  local page, failure, is_refusal = call('poll', body)
  if page and beat then beaten_ms = sent_ms end
  return page, failure, is_refusal
end

local function poll()
  local sent_ms, sent_wall_ms = clock()
  local page, failure, is_refusal = ask(sent_ms)
  if not page or page.refusal then
    if (page or is_refusal) and stay.member ~= 0 then leave() end
    return nil, failure or page.refusal
  end

  if page.start or page.member == 0 then lease.drop() end
  if page.start then history.reset(page.start.revision, page.start.token) end
  for _, entry in ipairs(page.entries) do
    history.apply(entry.revision, entry.token, ngx.decode_base64(entry.tags))
  end
  stay.member, lease_ms = page.member, page.lease_ms
  -- Writers wait for a member, so the edge catches up first and joins afterwards.
  may_join = page.at_head
  if page.at_head and page.member ~= 0 then lease.renew(page, sent_ms, sent_wall_ms) end
  return true
end

local function step()
  peer = peer or peers.pick(tried)
  if not peer then
    tried = {}
    return RETRY_MS
  end
  local ok, failure = (stay.is_leaving and leave or poll)()
  if ok then
    if next(complaints) and lease.grant() then
      ngx.log(ngx.WARN, 'caching again')
      tried, complaints = {}, {}
    end
    return 0
  end
  -- The instance may be restarting with other keys, so what is left of the lease is given up.
  lease.drop()
  if failure ~= complaints[peer] then
    ngx.log(ngx.WARN, 'no lease from ', peer.host, ':', peer.port, ', so proxying: ', failure)
  end
  tried[peer], complaints[peer] = true, failure
  peer, may_join = nil, false
  return 0
end

local function finish()
  lease.drop()
  tried = {}
  while stay.member ~= 0 do
    peer = peer or peers.pick(tried)
    if not peer or leave() then return end
    tried[peer], peer = true, nil
  end
end

return {
  start = function() repeatedly(step, finish) end,
}
