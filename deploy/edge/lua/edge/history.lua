-- What an unbroken run of log entries says about a stamp: as the `History` of an instance.
-- The follower alone writes here.
local ffi = require('ffi')
local shared = require('edge.shared')

local SLOTS = 2 ^ 21
local KNOWN_ENTRIES = 2 ^ 17
local EVERYTHING = 0

local state = shared.new('struct { double applied, floor; }')
local changed_at = shared.new('double', SLOTS)
local tokens = shared.new('double', KNOWN_ENTRIES)

local history = {}

function history.applied()
  return state.applied, tokens[state.applied % KNOWN_ENTRIES]
end

-- Only with the lease dropped.
function history.reset(revision, token)
  ffi.fill(tokens, KNOWN_ENTRIES * 8)
  ffi.fill(changed_at, SLOTS * 8)
  state.floor, state.applied = revision, revision
  tokens[revision % KNOWN_ENTRIES] = token
end

-- `packed_tags` is a string of 32-bit integers.
function history.apply(revision, token, packed_tags)
  local tags = ffi.cast('const uint32_t *', packed_tags)
  for index = 0, #packed_tags / 4 - 1 do
    if tags[index] == EVERYTHING then
      state.floor = revision
    else
      changed_at[tags[index] % SLOTS] = revision
    end
  end
  tokens[revision % KNOWN_ENTRIES] = token
  state.applied = revision
end

-- Whether the entry's stamp is of this history, and no later log entry names one of its tags.
function history.is_good(entry)
  local revision = entry.revision
  if revision < state.floor or revision > state.applied then return false end
  if tokens[revision % KNOWN_ENTRIES] ~= entry.token then return false end
  for index = 0, entry.tag_count - 1 do
    if changed_at[entry.tags[index] % SLOTS] > revision then return false end
  end
  return true
end

return history
