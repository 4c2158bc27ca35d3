-- The ways in which a script is ended from outside: the host's interrupt, and the memory limit.
local js = require("core.values")
local state = require("core.state")
local stacks = require("core.stacks")
local host = require("host")
local ffi = require("ffi")

-- Not `bool`: LuaJIT corrupts its stack if a trace runs out of snapshots while recording a call that gives one.
local is_interrupted = ffi.cast("uint8_t (*)(void *)", host.is_interrupted)
local interrupter, memory_limit = ffi.cast("void *", host.interrupter), host.memory_limit

-- Nothing catches this: `js.try` passes it on without running any more of the script.
local function abort(fatal)
  state.fatal = state.fatal or fatal
  error(state.fatal, 0)
end

-- Made in advance, since there will be no room then. Its place is the script's first poll after the latest collection.
local OUT_OF_MEMORY = {
  message = "The script ran out of memory: the limit is " .. math.floor(memory_limit / 2 ^ 20) .. " MiB",
  trace = "",
}
js.OUT_OF_MEMORY = OUT_OF_MEMORY

function js.out_of_memory()
  abort(OUT_OF_MEMORY)
end

local has_collected = true

-- Without a reason to stop, the host only wants to know where the script is.
local function heed_interrupt()
  local reason, trace = host.interrupt_reason(), stacks.capture()
  if reason then abort({ message = reason, trace = trace }) end
  local frame = stacks.frames(trace)[1]
  if frame then host.tell_place(frame.file .. ":" .. frame.position.line) end
end

-- For a place that lies outside any script.
local function poll_interrupt()
  if is_interrupted(interrupter) ~= 0 then heed_interrupt() end
end
js.poll_interrupt = poll_interrupt

function js.poll()
  poll_interrupt()
  if has_collected then has_collected, OUT_OF_MEMORY.trace = false, stacks.trace_here() end
end

-- For each script, a function that makes it poll at its next chance. That also keeps a loop with few
-- and heavy iterations from going long without one.
local hasteners = setmetatable({}, { __mode = "v" })

function js.poll_after_collections(script, hasten)
  hasteners[script] = hasten
end

-- Large blocks are mostly strings, which cost a collection no more than small ones. So a script that waits may keep as
-- much garbage as its small blocks hold, and only a share of its large ones. The least stays in the processor's cache.
local MIN_GROWTH, LARGE_SHARE = 2 * 2 ^ 20, 1 / 32
-- Between two waits, the heap may grow by these multiples of its small and its large blocks, up to a limit.
local BUSY_SMALL, BUSY_LARGE, MOST_BUSY_GROWTH = 6, 1 / 2, 48 * 2 ^ 20
local large_bytes = ffi.cast("const size_t *", host.large_bytes)

local most_while_waiting

-- LuaJIT does not collect when an allocation fails, so collections must come closer together as the
-- limit nears, or garbage would count against it.
local function pace_collector()
  local used, large = collectgarbage("count") * 1024, tonumber(large_bytes[0])
  local small = used - large
  local modest = math.max(small, MIN_GROWTH) + LARGE_SHARE * large
  local generous = math.min(BUSY_SMALL * small + BUSY_LARGE * large, MOST_BUSY_GROWTH)
  local growth = math.min(math.max(modest, generous), (memory_limit - used) / 3)
  most_while_waiting = used + modest
  collectgarbage("setpause", 100 + math.max(5, 100 * growth / used))
end

-- A script spends most of its time waiting, and should hold little garbage meanwhile.
function js.collect_before_waiting()
  if collectgarbage("count") * 1024 > most_while_waiting then collectgarbage() end
end

local sentinel = newproxy(true)
getmetatable(sentinel).__gc = function()
  pace_collector()
  has_collected = true
  for _, hasten in pairs(hasteners) do hasten() end
  newproxy(sentinel)
end
newproxy(sentinel)
pace_collector()
-- Each collection runs to its end at once. In steps, it would fall behind a few large allocations.
collectgarbage("setstepmul", 0)
collectgarbage("restart", -1)
