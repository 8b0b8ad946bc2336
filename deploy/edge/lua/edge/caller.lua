-- The edge has no rules of access. It files an answer under all that the service judges a caller
-- by, so a hit goes only to a caller whom the service has given this very URL.
local request_headers = require('edge.request_headers')
local forced_host = require('edge.settings').forced_host

-- As in src/access/sender.ts.
local FORWARDING = {
  'forwarded',
  'via',
  'x-forwarded-for',
  'x-forwarded-host',
  'x-forwarded-proto',
  'x-real-ip',
  'x-client-ip',
  'true-client-ip',
  'cf-connecting-ip',
}

local caller = {}
local last_host, last_name = nil, ''

function caller.host(headers)
  return forced_host or (headers and headers.host or ngx.var.http_host) or 'localhost'
end

-- Only a direct client of an edge on loopback is local.
local function is_remote(headers)
  return forced_host or request_headers.any(headers, FORWARDING)
end

-- A service without keys refuses what is forwarded, so a local client is passed on without it.
function caller.forwarded_for()
  if not is_remote(request_headers.read()) then return nil end
  -- Lua cannot read $proxy_add_x_forwarded_for.
  local hops, peer = ngx.var.http_x_forwarded_for, ngx.var.remote_addr
  return hops and hops .. ', ' .. peer or peer
end

-- The port matters only beside an Origin. Without it, edges on other ports share entries.
local function name_of(host)
  if host ~= last_host then last_host, last_name = host, host:gsub(':%d+$', '') end
  return last_name
end

-- Each part starts with a line break, which no header holds. An API key is kept only as a hash.
function caller.cache_key(headers)
  local var, host = ngx.var, caller.host(headers)
  -- A variable is one string even where its header is repeated.
  local page = headers.origin and var.http_origin
  local site = headers['sec-fetch-site'] and var.http_sec_fetch_site
  local secret = headers.authorization and var.http_authorization
  local key = var.request_uri .. '\n' .. (page and host .. '\no' .. page or name_of(host))
  if is_remote(headers) then key = key .. '\nr' end
  if site then key = key .. '\ns' .. site .. '\n' .. (var.http_sec_fetch_mode or '') end
  return secret and key .. '\na' .. ngx.sha1_bin(secret) or key
end

-- nginx and the service may read a repeated header differently, so a fill says what the key says.
function caller.pin(headers)
  local var = ngx.var
  headers.authorization, headers.origin = var.http_authorization, var.http_origin
  headers['sec-fetch-site'] = var.http_sec_fetch_site
  headers['sec-fetch-mode'] = var.http_sec_fetch_site and var.http_sec_fetch_mode
end

-- Whether the key tells apart all callers that a response with this Vary header must.
function caller.covers(vary)
  for name in vary:lower():gmatch('[^, ]+') do
    local is_fetch = name == 'sec-fetch-site' or name == 'sec-fetch-mode'
    if not (is_fetch or name == 'authorization' or name == 'origin') then return false end
  end
  return true
end

return caller
