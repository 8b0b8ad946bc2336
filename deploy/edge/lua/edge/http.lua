-- Just enough of an HTTP/1.1 client to talk to the service.
local clock = require('edge.clock')

local CONNECT_MS = 1000
local GLANCE_MS = 100
local IDLE_MS = 60000
local POOL_SIZE = 256

local http = {}

local function encode(request)
  local parts = { request.method, ' ', request.target, ' HTTP/1.1\r\n' }
  for name, values in pairs(request.headers) do
    for _, value in ipairs(type(values) == 'table' and values or { values }) do
      parts[#parts + 1] = name .. ': ' .. value .. '\r\n'
    end
  end
  if request.body then parts[#parts + 1] = 'content-length: ' .. #request.body .. '\r\n' end
  parts[#parts + 1] = '\r\n' .. (request.body or '')
  return parts
end

local function limit(socket, request, most_ms)
  socket:settimeout(math.max(1, math.min(most_ms, request.deadline_ms - clock())))
end

local function await_first_byte(socket, peer, request)
  while true do
    limit(socket, request, GLANCE_MS)
    local byte, failure = socket:receive(1)
    if failure ~= 'timeout' or clock() >= request.deadline_ms then return byte, failure end
    if request.gives_up_on and request.gives_up_on(peer) then return nil, failure end
  end
end

-- Names are in lower case. A repeated header becomes a list.
local function parse_head(head)
  local headers = {}
  for name, value in head:gmatch('\n([^:]+): *([^\r]*)') do
    name = name:lower()
    local earlier = headers[name]
    if type(earlier) == 'table' then
      earlier[#earlier + 1] = value
    else
      headers[name] = earlier and { earlier, value } or value
    end
  end
  return { status = tonumber(head:match('^%S+ (%d%d%d)')), headers = headers }
end

local function exchange(socket, peer, request)
  limit(socket, request, CONNECT_MS)
  local options = { pool = request.pool and request.pool .. ' ' .. peer.index }
  local ok, failure = socket:connect(peer.host, peer.port, options)
  if ok then ok, failure = socket:send(encode(request)) end
  if ok then ok, failure = await_first_byte(socket, peer, request) end
  if not ok then return nil, failure end

  limit(socket, request, math.huge)
  local head
  head, failure = socket:receiveuntil('\r\n\r\n')()
  if not head then return nil, failure end
  local response = parse_head(head)
  if not response.status then return nil, 'not HTTP' end

  local is_empty = request.method == 'HEAD' or response.status == 204 or response.status == 304
  local length = is_empty and 0 or tonumber(response.headers['content-length'])
  if not length or length > (request.max_body_bytes or math.huge) then return response end
  response.body, failure = socket:receive(length)
  return response.body and response, failure
end

-- Gives { status, headers, body }, or nil and the cause. A body of unknown length or over
-- `max_body_bytes` is left unread, and nil. A request that names a `pool` keeps its connection
-- from other requests.
function http.send(peer, request)
  local socket = ngx.socket.tcp()
  local response, failure = exchange(socket, peer, request)
  if response and response.body and response.headers.connection ~= 'close' then
    socket:setkeepalive(IDLE_MS, POOL_SIZE)
  else
    socket:close()
  end
  return response, failure
end

return http
