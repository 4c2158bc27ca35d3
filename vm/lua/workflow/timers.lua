-- sleep and the timers. The host keeps the clock, so each wait is a request.

local js = require("core.js")
local requests = require("workflow.requests")

local timers = {}

local LONGEST = 2 ^ 31 - 1

local cancels, last_id = {}, 0

-- As in Node, a delay that is too short, too long or no number is 1 ms.
local function wait(delay, on_time)
  local ms = js.to_number(delay)
  local call = { kind = "timer", ms = ms >= 1 and ms <= LONGEST and math.floor(ms) or 1 }
  return requests.send(call, { convert = on_time })
end

function timers.sleep(delay)
  return (wait(delay, function() end))
end

local function starter(repeats)
  return function(_, callback, delay, ...)
    if type(callback) ~= "function" then
      js.throw_type("A timer's callback must be a function, not " .. js.describe(callback))
    end
    last_id = last_id + 1
    local id, values, count = last_id, { ... }, select("#", ...)
    local function arm()
      -- What the callback throws rejects this promise, unhandled, which fails the run.
      cancels[id] = select(2, wait(delay, function()
        cancels[id] = nil
        if repeats then
          arm()
        end
        js.apply(callback, nil, values, count)
      end))
    end
    arm()
    return id
  end
end

timers.set_timeout = starter(false)
timers.set_interval = starter(true)

function timers.clear(_, id)
  local cancel = cancels[id]
  if cancel then
    cancels[id] = nil
    cancel(requests.cancellation("The timer was cleared"))
  end
end

return timers
