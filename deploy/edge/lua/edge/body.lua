-- Takes a small body in before the request gets a slot, so that slow senders cannot hold those.
local clock = require('edge.clock')
local slots = require('edge.slots')

local SMALL_BYTES = 16384
local PROMPT_MS = 500
-- The service's own limit.
local SLOW_MS = 30000

local body = {}

local function declared_bytes()
  return tonumber(ngx.var.http_content_length) or 0
end

-- nginx passes such a body on as it comes. The service checks the key before it reads any.
function body.is_large()
  return ngx.var.http_transfer_encoding ~= nil or declared_bytes() > SMALL_BYTES
end

-- Gives how many bytes are still missing. A socket's timeout starts anew with each packet, so it
-- is set for each.
local function receive(socket, missing, patience_ms)
  local deadline_ms = clock() + patience_ms
  while missing > 0 do
    local left_ms = deadline_ms - clock()
    if left_ms <= 0 then break end
    socket:settimeout(math.ceil(left_ms))
    local data = socket:receiveany(missing)
    if not data then break end
    ngx.req.append_body(data)
    missing = missing - #data
  end
  return missing
end

-- Whether a small body arrived in time.
function body.read()
  local missing = declared_bytes()
  if missing == 0 then return true end
  local socket = ngx.req.socket()
  if not socket then return false end
  ngx.req.init_body(SMALL_BYTES + 1)
  missing = receive(socket, missing, PROMPT_MS)
  if missing > 0 and slots.with('slow bodies', receive, socket, missing, SLOW_MS) ~= 0 then
    return false
  end
  ngx.req.finish_body()
  return true
end

return body
