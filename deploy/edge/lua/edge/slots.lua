-- Bounds each kind of request that stays open, so that none can take all of a worker's connections.
local connections = require('edge.settings').connections
local repeatedly = require('edge.repeatedly')

-- A request takes two connections. Together they leave a fifth for hits and the edge's own calls.
local SHARES = {
  streams = 1 / 5,
  reads = 1 / 32,
  ['writes of counters'] = 1 / 16,
  -- They may wait for a lock.
  ['other writes'] = 1 / 16,
  ['large bodies'] = 1 / 64,
  ['slow bodies'] = 1 / 32,
}

local slots = {}
local limits, taken, refused = {}, {}, {}
for kind, share in pairs(SHARES) do
  limits[kind], taken[kind] = math.floor(connections * share), 0
end

function slots.take(kind)
  if taken[kind] >= limits[kind] then
    refused[kind] = (refused[kind] or 0) + 1
    return false
  end
  taken[kind] = taken[kind] + 1
  return true
end

function slots.release(kind)
  taken[kind] = taken[kind] - 1
end

-- Gives what `work` gives, or nil if there is no slot. The work must not end the request.
function slots.with(kind, work, ...)
  if not slots.take(kind) then return nil end
  local ok, result = pcall(work, ...)
  slots.release(kind)
  if not ok then error(result, 0) end
  return result
end

local function report()
  local pause_ms = next(refused) and 10000 or 500
  for kind, count in pairs(refused) do
    ngx.log(ngx.WARN, 'refused ', count, ' ', kind, ': a worker takes ', limits[kind], ' at once')
  end
  refused = {}
  return pause_ms
end

function slots.start_reports()
  repeatedly(report)
end

return slots
