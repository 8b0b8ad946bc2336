-- Answers a read from the shared dictionary, then Redis, then the service.
local caller = require('edge.caller')
local clock = require('edge.clock')
local conditions = require('edge.conditions')
local entry = require('edge.entry')
local history = require('edge.history')
local lease = require('edge.lease')
local origin = require('edge.origin')
local redis_level = require('edge.redis_level')
local request_headers = require('edge.request_headers')
local shared = require('edge.shared')
local watch = require('edge.watch')

local responses, fills = ngx.shared.responses, ngx.shared.fills

-- The service gives up on a read after 4.5 s, and its own error says more than ours.
local READ_DEADLINE_MS = 4750
local UNCACHEABLE_SECONDS = 1
local LONGEST_NAP_SECONDS = 0.016
local FILLING, UNCACHEABLE = 1, 2

local function is_fresh(packed, term, end_ms, end_wall_ms)
  local head = entry.head(packed)
  return history.is_good(head) and lease.covers(head, term, end_ms, end_wall_ms)
end

-- The dictionary's lock orders the glance before the look at the history.
local function look_up(key)
  local term, end_ms, end_wall_ms = lease.glance()
  local packed = responses:get(key)
  return packed, packed and is_fresh(packed, term, end_ms, end_wall_ms)
end

local function from_redis(grant, key)
  local packed = redis_level.get(grant, key)
  if not packed then return nil end
  local term, end_ms, end_wall_ms = lease.glance()
  shared.barrier()
  return is_fresh(packed, term, end_ms, end_wall_ms) and packed or nil
end

local function fill(grant, key, lock, reason, deadline_ms)
  local packed = from_redis(grant, key)
  if packed then
    responses:set(key, packed)
    fills:delete(lock)
    return entry.send(packed, 'numinfo-edge; hit; detail=redis')
  end

  local began_ms = clock()
  local response = origin.fetch(deadline_ms, grant.ticket)
  packed = response and response.body and entry.pack(response, grant.policy, began_ms)
  if not packed then
    fills:set(lock, UNCACHEABLE, UNCACHEABLE_SECONDS)
    -- The request lost its If-None-Match on the way, so this may have been due a 304.
    if response and response.status == 200 and ngx.var.http_if_none_match then
      response = origin.fetch(deadline_ms)
    end
    return origin.relay(response, reason)
  end
  responses:set(key, packed)
  fills:delete(lock)
  redis_level.set(grant, key, packed)
  return entry.send(packed, origin.cache_status(response, reason .. '; stored'))
end

-- One fill per key, across the workers. A fill that began after a request arrived answers it even
-- if a write has overtaken it, so nobody waits for more than two.
local function miss(key, reason)
  local arrived_ms = clock()
  local deadline_ms = arrived_ms + READ_DEADLINE_MS
  local lock, nap = ngx.sha1_bin(key), 0.001
  local grant = lease.grant()
  while grant and fills:get(lock) ~= UNCACHEABLE and clock() < deadline_ms do
    local is_ours = fills:add(lock, FILLING, READ_DEADLINE_MS / 1000)
    local packed, fresh = look_up(key)
    if fresh or packed and entry.head(packed).filled_ms > arrived_ms then
      if is_ours then fills:delete(lock) end
      return entry.send(packed, 'numinfo-edge; fwd=' .. reason .. '; collapsed')
    end
    if is_ours then return fill(grant, key, lock, reason, deadline_ms) end
    ngx.sleep(nap)
    grant, nap = lease.grant(), math.min(nap * 2, LONGEST_NAP_SECONDS)
  end
  return origin.relay(origin.fetch(deadline_ms), grant and reason or 'bypass')
end

-- A feed may wait past the deadline of a read, and an export must not be begun twice.
local function is_long()
  local route = ngx.var.uri:match('^/v1/num%-infos/(%a+)/?$')
  return route == 'export' or route == 'history' and ngx.var.arg_wait_ms ~= nil
end

local function serve()
  local method, headers = ngx.req.get_method(), request_headers.read()
  local is_plain_read = (method == 'GET' or method == 'HEAD') and not conditions.are_set(headers)
  if not is_plain_read then return ngx.exec('@proxy') end
  local key = caller.cache_key(headers)
  local packed, fresh = look_up(key)
  if fresh then return entry.send(packed, 'numinfo-edge; hit; detail=dict', headers) end
  if watch.is_asked() or is_long() then return ngx.exec('@proxy') end
  return miss(key, packed and 'stale' or 'miss')
end

return { serve = serve }
