-- Shares responses between edges. Each is signed with the ticket, so whoever can write to Redis
-- can neither forge one nor move it to another caller or URL.
local encode_base64url = require('ngx.base64').encode_base64url
local clock = require('edge.clock')
local entry = require('edge.entry')
local redis = require('edge.redis')
local is_configured = require('edge.settings').redis ~= nil

-- Raise it when the layout of an entry changes.
local FORMAT = 1
local SIGNATURE_BYTES = 20
local MAX_PENDING_WRITES = 64

local redis_level = {}
local pending_writes = 0

local function name_of(grant, key)
  local digest = encode_base64url(ngx.hmac_sha1(grant.ticket, 'name\n' .. key))
  return ('%s:edge:%d:{%s}%s'):format(grant.namespace, FORMAT, digest:sub(1, 1), digest:sub(2))
end

local function signature_of(grant, name, packed)
  return ngx.hmac_sha1(grant.ticket, 'entry\n' .. name .. packed)
end

function redis_level.get(grant, key)
  if not is_configured then return nil end
  local name = name_of(grant, key)
  local stored = redis('get', name)
  if not stored then return nil end
  local signature, packed = stored:sub(1, SIGNATURE_BYTES), stored:sub(SIGNATURE_BYTES + 1)
  return signature == signature_of(grant, name, packed) and packed or nil
end

local function write(_, name, stored, ttl_ms)
  pcall(redis, 'set', name, stored, 'PX', ttl_ms)
  pending_writes = pending_writes - 1
end

-- Nobody waits for it.
function redis_level.set(grant, key, packed)
  local _, wall_ms = clock()
  local ttl_ms = math.floor(entry.head(packed).expires_wall_ms - wall_ms)
  if not is_configured or ttl_ms <= 0 or pending_writes == MAX_PENDING_WRITES then return end
  local name, portable = name_of(grant, key), entry.portable(packed)
  if ngx.timer.at(0, write, name, signature_of(grant, name, portable) .. portable, ttl_ms) then
    pending_writes = pending_writes + 1
  end
end

return redis_level
