-- Runs `step` until the worker exits, and then `finish`. A step returns the pause before the next,
-- in milliseconds. Each has a timer of its own, since nginx frees memory only when a timer ends.
return function(step, finish)
  local function run()
    if ngx.worker.exiting() then return finish and finish() end
    local ok, pause_ms = pcall(step)
    if not ok then ngx.log(ngx.ERR, pause_ms) end
    if not ngx.timer.at(ok and pause_ms / 1000 or 1, run) and finish then finish() end
  end
  assert(ngx.timer.at(0, run))
end
