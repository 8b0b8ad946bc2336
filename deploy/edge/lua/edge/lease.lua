-- The right to answer without asking the service. The follower alone writes here.
local ffi = require('ffi')
local clock = require('edge.clock')
local shared = require('edge.shared')

local state = shared.new([[struct {
  double term, end_ms, end_wall_ms, policy;
  char ticket[65], namespace[129];
}]])

local lease = {}

-- As much of a ticket as a number holds, for entries to carry.
local function policy_of(ticket)
  return tonumber(ticket:sub(1, 13), 16)
end

function lease.drop()
  state.end_ms = 0
  state.term = state.term + 1
  shared.barrier()
end

-- The ticket stands for the service's keys and other settings: what was cached under one ticket
-- is void under another.
function lease.renew(grant, sent_ms, sent_wall_ms)
  if grant.ticket ~= ffi.string(state.ticket) then
    lease.drop()
    ffi.copy(state.ticket, grant.ticket:sub(1, 64))
    ffi.copy(state.namespace, grant.namespace:sub(1, 128))
    state.policy = policy_of(grant.ticket)
  end
  shared.barrier()
  state.end_wall_ms = sent_wall_ms + grant.lease_ms
  state.end_ms = sent_ms + grant.lease_ms
end

-- Take this before looking at an entry, and pass it to `covers` afterwards. A renewal in between
-- must not vouch for a check that was made against an older history.
function lease.glance()
  return state.term, state.end_ms, state.end_wall_ms
end

function lease.covers(entry, term, end_ms, end_wall_ms)
  local now_ms, wall_ms = clock()
  return now_ms < end_ms
    and wall_ms < end_wall_ms
    and wall_ms < entry.expires_wall_ms
    and entry.policy == state.policy
    and term == state.term
end

-- The ticket and the deployment's namespace in Redis, while the lease lasts.
function lease.grant()
  if clock() >= state.end_ms then return nil end
  local ticket = ffi.string(state.ticket)
  return { ticket = ticket, policy = policy_of(ticket), namespace = ffi.string(state.namespace) }
end

return lease
