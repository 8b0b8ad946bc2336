local clock = require('edge.clock')

local LATE_MS = 1000

-- Runs `step` until the worker exits, and then `finish`. A step returns the pause before the next,
-- in milliseconds. Each has a timer of its own, since nginx frees memory only when a timer ends.
return function(step, finish)
  -- `due_ms` is nil while a step runs.
  local latest, due_ms = 0, nil
  local run

  local function schedule(pause_ms)
    latest, due_ms = latest + 1, clock() + pause_ms
    return ngx.timer.at(pause_ms / 1000, run, latest)
  end

  function run(_, turn)
    if turn ~= latest then return end
    due_ms = nil
    if ngx.worker.exiting() then return finish and finish() end
    local ok, pause_ms = pcall(step)
    if not ok then ngx.log(ngx.ERR, pause_ms) end
    local is_scheduled = schedule(ok and pause_ms or LATE_MS)
    if not is_scheduled and ngx.worker.exiting() and finish then finish() end
  end

  assert(schedule(0))
  -- nginx drops a timer that fires while the worker has no connection to spare.
  assert(ngx.timer.every(LATE_MS / 1000, function(is_exiting)
    if not is_exiting and due_ms and clock() > due_ms + LATE_MS then schedule(0) end
  end))
end
