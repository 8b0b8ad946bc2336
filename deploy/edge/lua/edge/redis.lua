-- Commands on one key, for a lone Redis, Sentinel or Cluster. Any failure gives nil.
local clock = require('edge.clock')
local location = require('edge.settings').redis
local has_resty_name, client = pcall(require, 'resty.redis')
if location and not has_resty_name then client = require('nginx.redis') end -- Debian's name

local TIMEOUT_MS = 100
local REST_MS = 1000
local IDLE_MS = 60000
local POOL_SIZE = 64

local resting_until_ms, complaint = 0, nil
local turn, master, owners = 0, nil, {}

local function greet(redis, node, login)
  if location.tls then
    local name = node.name or location.nodes[1].name
    -- nginx can match a certificate to a name only, so an address needs a private authority.
    if not (name or location.own_authority) then return nil, 'TLS needs a host name or ssl_ca' end
    local ok, failure = redis._sock:sslhandshake(false, name, true)
    if not ok then return nil, failure end
  end
  local ok, failure = true, nil
  if login.password and login.user then
    ok, failure = redis:auth(login.user, login.password)
  elseif login.password then
    ok, failure = redis:auth(login.password)
  end
  if ok and (login.db or 0) ~= 0 then return redis:select(login.db) end
  return ok, failure
end

local function call(node, login, command, ...)
  local redis = client:new()
  redis:set_timeout(TIMEOUT_MS)
  local reply, failure = redis:connect(node.host, node.port)
  if reply and redis:get_reused_times() == 0 then reply, failure = greet(redis, node, login) end
  if reply then reply, failure = redis[command](redis, ...) end
  if reply then redis:set_keepalive(IDLE_MS, POOL_SIZE) else redis:close() end
  return reply, failure
end

local function node_at(host, port)
  return { host = host:find(':') and '[' .. host .. ']' or host, port = tonumber(port) }
end

local function first_node()
  local seed = location.nodes[turn % #location.nodes + 1]
  if not seed then return nil, 'it has no address' end
  if not location.master then return seed end
  if not master then
    local login = { password = location.sentinel_password }
    local reply, failure = call(seed, login, 'sentinel', 'get-master-addr-by-name', location.master)
    if type(reply) ~= 'table' then return nil, failure or 'the sentinel knows no such master' end
    master = node_at(reply[1], reply[2])
  end
  return master
end

-- A cluster's layout is learnt from its redirections, one hash tag at a time.
local function route(command, key, ...)
  local tag = key:match('{(.-)}')
  local node, failure = owners[tag], nil
  if not node then node, failure = first_node() end
  if not node then return nil, failure end
  local reply
  reply, failure = call(node, location, command, key, ...)
  local host, port = (failure or ''):match('^MOVED %d+ (.+):(%d+)$')
  if not host then return reply, failure end
  owners[tag] = node_at(host, port)
  return call(owners[tag], location, command, key, ...)
end

return function(command, key, ...)
  if not location or clock() < resting_until_ms then return nil end
  local reply, failure = route(command, key, ...)
  if not reply then
    if failure ~= complaint then ngx.log(ngx.WARN, 'serving without Redis: ', failure) end
    resting_until_ms, turn, master, owners = clock() + REST_MS, turn + 1, nil, {}
  end
  complaint = failure
  return reply ~= ngx.null and reply or nil
end
