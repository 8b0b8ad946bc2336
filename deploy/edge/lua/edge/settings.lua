-- The settings that start.sh passes on, with host names replaced by what it looked up.
local function refuse(message)
  io.stderr:write(message, '\n')
  os.exit(1)
end

local addresses = {}
for line in io.lines(ngx.config.prefix() .. 'hosts') do
  local name, address = line:match('(%S+) (%S+)')
  addresses[name] = addresses[name] or {}
  table.insert(addresses[name], address:find(':') and '[' .. address .. ']' or address)
end

local function is_address(host)
  return host:find('^%d+%.%d+%.%d+%.%d+$') or host:find('^%[[%x:.]+%]$')
end

-- One node for each address of each host:port in the list.
local function nodes_of(list, default_port)
  local nodes = {}
  for item in list:gmatch('[^, ]+') do
    local host, port = item:match('^(.+):(%d+)$')
    host, port = host or item, tonumber(port) or default_port
    if port > 65535 or not (is_address(host) or host:find('^[%w_.-]+$')) then return nil end
    local name = not is_address(host) and host or nil
    for _, address in ipairs(name and (addresses[name] or {}) or { host }) do
      nodes[#nodes + 1] = { host = address, port = port, name = name }
    end
    if name and not addresses[name] then ngx.log(ngx.WARN, name, ' has no address yet') end
  end
  return nodes
end

local function decoded(text)
  if text:gsub('%%%x%x', ''):find('%%') then
    refuse('REDIS_URL holds a stray %; write it as %25')
  end
  return text ~= '' and ngx.unescape_uri((text:gsub('%+', '%%2B'))) or nil
end

local REDIS_FORM = [[^(?:redis|valkey)(?<tls>s?)(?:\+(?<topology>sentinel|cluster))?://]]
  .. [[(?:(?<user>[^/?#:]*)(?::(?<password>[^/?#]*))?@)?(?<hosts>[^/?#@]+)]]
  .. [[(?<path>/[^?#@]*)?(?:\?(?<query>[^#]*))?$]]

local SOCKET_FORM = [[^(?:(?:redis|valkey)\+)?unix://]]
  .. [[(?:(?<user>[^/?#:]*)(?::(?<password>[^/?#]*))?@)?(?<socket>/[^?#@]+)(?:\?(?<query>[^#]*))?$]]

-- What each parameter's value must match, in lower case.
local PARAMETERS = {
  ssl = '^(true|false)$',
  ssl_cert_reqs = '^(cert_)?required$',
  ssl_ca = '.',
  sentinel_password = '',
  db = [[^\d+$]],
  family = '',
}

local function redis_of(url)
  local parts = ngx.re.match(url, REDIS_FORM) or ngx.re.match(url, SOCKET_FORM)
  local nodes = parts and parts.socket and { { host = 'unix:' .. decoded(parts.socket) } }
  nodes = nodes
    or parts
      and (parts.topology or not parts.hosts:find(','))
      and nodes_of(parts.hosts, parts.topology == 'sentinel' and 26379 or 6379)
  if not nodes then
    refuse(
      'REDIS_URL must be a redis://, rediss://, redis+sentinel://, redis+cluster:// or unix:// URL'
    )
  end

  local path, master = (parts.path or ''):gsub('^/', ''):gsub('/$', ''), nil
  if parts.topology == 'sentinel' then
    master, path = path:match('^([^/]+)/?(.*)$')
    if not master then refuse('REDIS_URL must end in the name of the master') end
  end
  if not path:find(parts.topology == 'cluster' and '^0?$' or '^%d*$') then
    refuse('REDIS_URL may end only in a database number, and on a cluster in none')
  end

  local query = {}
  for name, value in (parts.query or ''):gmatch('([^&=]+)=?([^&]*)') do
    if not (PARAMETERS[name] and ngx.re.find(value:lower(), PARAMETERS[name])) then
      refuse('REDIS_URL takes only ssl=true, ssl_cert_reqs=required, ssl_ca, sentinel_password, db')
    end
    query[name] = decoded(value)
  end
  return {
    nodes = nodes,
    master = master and decoded(master),
    user = decoded(parts.user or ''),
    password = decoded(parts.password or ''),
    sentinel_password = query.sentinel_password,
    db = tonumber(path) or tonumber(query.db) or 0,
    tls = parts.tls == 's' or (query.ssl or ''):lower() == 'true'
      or (query.ssl_ca or query.ssl_cert_reqs) ~= nil,
    own_authority = query.ssl_ca ~= nil,
  }
end

local upstream, key, redis_url =
  os.getenv('UPSTREAM'), os.getenv('EDGE_API_KEY'), os.getenv('REDIS_URL')
if key:find('[^!-~]') then refuse('EDGE_API_KEY must be visible ASCII characters') end

return {
  upstreams = nodes_of(upstream),
  connections = tonumber(os.getenv('CONNECTIONS')),
  is_alone = not upstream:find('%S%s+%S'),
  authorization = key ~= '' and 'Bearer ' .. key or nil,
  redis = redis_url ~= '' and redis_of(redis_url) or nil,
  -- A service without keys refuses any Host but loopback. An edge that others can reach sends this
  -- one whatever the client said, so it cannot expose such a service.
  forced_host = os.getenv('EXPOSED') ~= '' and 'numinfo-edge' or nil,
}
