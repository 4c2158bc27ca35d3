-- JavaScript stacks. A trace is the text `#script:line;` for each Lua frame of a script. It is
-- cheap to take, and is only turned into positions when somebody asks.
local js = require("core.values")
local state = require("core.state")
local host = require("host")

local stacks = {}

local FRAME = "#(%d+):(%d+);"
local MAX_FRAMES = 10

stacks.trace_here = host.trace

function stacks.trace_of(task)
  return host.trace(task.thread)
end

-- The suspended tasks that wait for `promise`, nearest first.
function stacks.trace_waiting(promise)
  local trace = ""
  for _ = 1, 2 * MAX_FRAMES do
    local waiter = promise and js.first_waiter(promise)
    if not waiter then break end
    if waiter.thread then trace = trace .. stacks.trace_of(waiter) end
    promise = waiter.promise
  end
  return trace
end

-- Continues a trace of the running coroutine through those that resumed it or wait for it.
function stacks.extend(trace)
  local task = state.task
  for _ = 1, MAX_FRAMES do
    if not task then break end
    if not task.resumer then return trace .. stacks.trace_waiting(task.promise) end
    task = task.resumer
    trace = trace .. stacks.trace_of(task)
  end
  return trace
end

function stacks.capture()
  return stacks.extend(stacks.trace_here())
end

function stacks.reaches_script(trace)
  return trace ~= ""
end

-- A list of `Frame`s.
function stacks.frames(trace)
  local frames = {}
  for script, line in string.gmatch(trace, FRAME) do
    frames[#frames + 1] = host.frame(tonumber(script), tonumber(line))
    if #frames == MAX_FRAMES then break end
  end
  return frames
end

function stacks.format(trace)
  local lines = {}
  for at, frame in ipairs(stacks.frames(trace)) do
    local place = frame.file .. ":" .. frame.position.line .. ":" .. frame.position.column
    lines[at] = "\n    at " .. (frame["function"] == "" and place or frame["function"] .. " (" .. place .. ")")
  end
  return table.concat(lines)
end

function js.site(trace)
  local script, line = string.match(trace or stacks.capture(), FRAME)
  if not script then return {} end
  local workflow, node = host.site(tonumber(script), tonumber(line))
  return { workflow = workflow, node = node }
end

-- What the source calls `value`, if the function at stack level `level` is a script's. Level 1 is
-- this function.
function js.name_in_source(value, level)
  local info = debug.getinfo(level, "Sl")
  local script = info and string.match(info.source, "^=#(%d+)$")
  return script and host.subject(tonumber(script), info.currentline) or js.describe(value)
end

return stacks
