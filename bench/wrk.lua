-- Sends the requests that wrk.ts wrote to a file, in order and round again, and prints JSON.
local ffi = require("ffi")
ffi.cdef("int clock_gettime(int clock, long *time);")

local requests = {}
local serial, numbered, interval_ms, due_ms
local time = ffi.new("long[2]")

local function pace()
  ffi.C.clock_gettime(1, time)
  local now_ms = tonumber(time[0]) * 1e3 + tonumber(time[1]) / 1e6
  due_ms = (due_ms or now_ms) + interval_ms
  return math.max(0, due_ms - now_ms)
end

-- wrk looks for this hook before it calls init, so the rate comes from the environment.
if os.getenv("RATE") ~= "" then
  interval_ms = 1000 / tonumber(os.getenv("RATE"))
  delay = pace
end

function init(args)
  local text = assert(io.open(args[1])):read("*a")
  for raw in text:gmatch("%Z+") do requests[#requests + 1] = raw end
  numbered = text:find("@@@@@@@@@", 1, true)
  serial = tonumber(args[2]) -- A round goes on where the last one stopped.
end

function request()
  serial = serial + 1
  local raw = requests[serial % #requests + 1]
  return numbered and (raw:gsub("@@@@@@@@@", serial)) or raw
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"requests":%d,"seconds":%f,"p99Ms":%f,"failed":%d}',
    summary.requests, summary.duration / 1e6, latency:percentile(99) / 1e3,
    errors.status + errors.connect + errors.read + errors.write + errors.timeout))
end
