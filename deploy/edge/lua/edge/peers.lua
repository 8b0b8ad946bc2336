-- The instances of the service, and which of them are fit for requests.
local clock = require('edge.clock')
local http = require('edge.http')
local repeatedly = require('edge.repeatedly')
local shared = require('edge.shared')
local upstreams = require('edge.settings').upstreams

-- A write that meets a closing connection cannot be retried, so the edge must turn away within
-- the second for which a stopping instance keeps idle connections (src/http/server.ts).
local PROBE_EVERY_MS = 200
local PROBE_TIMEOUT_MS = 1000

local unfit = shared.new('bool', #upstreams + 1)
for index, peer in ipairs(upstreams) do peer.index = index end

local peers = { count = #upstreams }
local turn = 0

-- The next in turn that is not in the set `tried`. An unfit one is the last resort.
function peers.pick(tried)
  local last_resort
  for _ = 1, #upstreams do
    turn = turn % #upstreams + 1
    local peer = upstreams[turn]
    if not tried[peer] then
      if not unfit[turn] then return peer end
      last_resort = peer
    end
  end
  return last_resort
end

function peers.has_better_than(peer)
  if not unfit[peer.index] then return false end
  for index = 1, #upstreams do
    if not unfit[index] then return true end
  end
  return false
end

local function probe(peer)
  local response, failure = http.send(peer, {
    method = 'GET',
    target = '/health/ready',
    headers = { host = 'localhost' },
    pool = 'probe',
    deadline_ms = clock() + PROBE_TIMEOUT_MS,
  })
  local is_unfit = not response or response.status == 503
  if is_unfit ~= unfit[peer.index] then
    local news = is_unfit and 'is out: ' .. (failure or 'not ready') or 'is back'
    ngx.log(ngx.WARN, 'upstream ', peer.host, ':', peer.port, ' ', news)
  end
  unfit[peer.index] = is_unfit
  return PROBE_EVERY_MS
end

function peers.start_probes()
  for _, peer in ipairs(upstreams) do
    repeatedly(function() return probe(peer) end)
  end
end

return peers
