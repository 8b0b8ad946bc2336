-- A cached response as one string: a fixed head and the tags, then ETag, other headers and body.
local ffi = require('ffi')
local caller = require('edge.caller')

local HEAD = ffi.typeof([[struct {
  double filled_ms, revision, token, expires_wall_ms, policy;
  int32_t tag_count, etag_end, headers_end, etag_start;
  uint32_t tags[0];
}]])
local HEAD_POINTER = ffi.typeof('const $ *', HEAD)
local MAX_HEADER_SETS = 1000

local KEPT_APART = { etag = true, ['content-length'] = true }
local OF_ONE_EXCHANGE = { ['cache-status'] = true, ['x-request-id'] = true }

local entry = {}

local function pack_headers(headers)
  local lines = {}
  for name, value in pairs(headers) do
    if type(value) == 'table' then value = table.concat(value, ', ') end
    if name == 'set-cookie' or name == 'vary' and not caller.covers(value) then return nil end
    if not (KEPT_APART[name] or OF_ONE_EXCHANGE[name]) then
      lines[#lines + 1] = name .. ':' .. value .. '\n'
    end
  end
  table.sort(lines)
  return table.concat(lines)
end

-- Gives nil for a response that may not be cached.
function entry.pack(response, policy, filled_ms)
  local revision, token, expiry, tags = (response.stamp or ''):match('^(%d+) (%d+) (%d+) ?(%S*)$')
  local etag = response.headers.etag
  local headers = revision and etag and response.status == 200 and pack_headers(response.headers)
  if not headers then return nil end
  tags = ngx.decode_base64(tags)

  local head = HEAD(filled_ms, tonumber(revision), tonumber(token), tonumber(expiry), policy)
  head.tag_count = #tags / 4
  head.etag_start = ffi.sizeof(HEAD) + #tags
  head.etag_end = head.etag_start + #etag
  head.headers_end = head.etag_end + #headers
  return ffi.string(head, ffi.sizeof(HEAD)) .. tags .. etag .. headers .. response.body
end

-- It points into `packed`, which the caller must keep alive.
function entry.head(packed)
  return ffi.cast(HEAD_POINTER, packed)
end

-- `filled_ms` means nothing on another machine.
function entry.portable(packed)
  return ('\0'):rep(8) .. packed:sub(9)
end

-- Most responses have the same headers, so each set is parsed once.
local header_sets, header_set_count = {}, 0

local function unpack_headers(text)
  if header_set_count == MAX_HEADER_SETS then header_sets, header_set_count = {}, 0 end
  local list = {}
  for name, value in text:gmatch('([^:]+):([^\n]*)\n') do
    list[#list + 1] = { name = name, value = value }
  end
  header_sets[text], header_set_count = list, header_set_count + 1
  return list
end

-- Our digest, and what a proxy that compresses has put after it, such as Apache's `-gzip`.
local SUFFIXED = '^(' .. ('[%w_-]'):rep(20) .. ')[-+;:].'

-- As src/http/etags.ts does it.
local function matches(header, etag)
  if header == etag then return true end
  for tag in header:gmatch('[^,]+') do
    tag = tag:match('^%s*(.*%S)') or ''
    tag = tag:gsub('^W/', ''):gsub('"', '')
    tag = tag:match(SUFFIXED) or tag
    if tag == '*' or '"' .. tag .. '"' == etag then return true end
  end
  return false
end

-- A hit that has the request's headers at hand spares the search for If-None-Match.
function entry.send(packed, cache_status, asked)
  local head, header = entry.head(packed), ngx.header
  local etag = packed:sub(head.etag_start + 1, head.etag_end)
  local text = packed:sub(head.etag_end + 1, head.headers_end)
  local body = packed:sub(head.headers_end + 1)
  local headers = header_sets[text] or unpack_headers(text)
  for index = 1, #headers do
    header[headers[index].name] = headers[index].value
  end
  header['etag'] = etag
  header['cache-status'] = cache_status

  local known = (not asked or asked['if-none-match']) and ngx.var.http_if_none_match
  if known and matches(known, etag) then
    ngx.status = ngx.HTTP_NOT_MODIFIED
    header['content-type'] = nil
    return ngx.send_headers()
  end
  header['content-length'] = #body
  return ngx.print(body)
end

return entry
