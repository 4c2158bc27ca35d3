local js = require("core.js")

-- Calls a script's callback. What it throws is an unhandled rejection, which fails the run.
local function run_callback(callback, ...)
  local ok, thrown = js.try(callback, ...)
  if not ok then js.reject(js.new_promise(), thrown) end
end

local function queue_microtask(_, callback)
  js.enqueue(run_callback, require("builtins.support").callable(callback))
end

return { queueMicrotask = js.fn("queueMicrotask", 1, queue_microtask), run_callback = run_callback }
