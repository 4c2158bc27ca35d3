-- The ways in which a script is ended from outside: the host's interrupt, and the memory limit.
local js = require("core.values")
local state = require("core.state")
local stacks = require("core.stacks")
local host = require("host")
local ffi = require("ffi")

local is_interrupted = ffi.cast("bool (*)(void *)", host.is_interrupted)
local interrupter, memory_limit = host.interrupter, host.memory_limit

-- Nothing catches this: `js.try` passes it on without running any more of the script.
local function abort(message, trace)
  state.fatal = state.fatal or { message = message, trace = trace }
  error(state.fatal, 0)
end

function js.poll()
  if is_interrupted(interrupter) then abort(host.interrupt_reason(), stacks.capture()) end
end

-- Lua runs no handler when memory runs out, so the place is the one seen by the latest collection.
local collection_trace = ""

function js.out_of_memory()
  host.lift_memory_limit()
  local message = "The script ran out of memory: the limit is " .. math.floor(memory_limit / 2 ^ 20) .. " MiB"
  abort(message, stacks.reaches_script(collection_trace) and collection_trace or stacks.capture())
end

-- A small heap is not worth collecting often.
local MIN_GROWTH = 8 * 2 ^ 20

-- LuaJIT does not collect when an allocation fails, so collections must come closer together as the
-- limit nears, or garbage would count against it.
local function pace_collector()
  local used = collectgarbage("count") * 1024
  local growth = math.min(math.max(used, MIN_GROWTH), (memory_limit - used) / 3)
  collectgarbage("setpause", 100 + math.max(5, 100 * growth / used))
  collectgarbage("setstepmul", growth < used and 800 or 400)
  if used > memory_limit / 16 then collection_trace = stacks.trace_here() end
end

local sentinel = newproxy(true)
getmetatable(sentinel).__gc = function()
  pace_collector()
  newproxy(sentinel)
end
newproxy(sentinel)
pace_collector()
collectgarbage("restart", -1)
