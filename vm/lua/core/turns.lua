-- Runs the script from one wait to the next, and tells the host when it has ended.
local js = require("core.js")
local state = require("core.state")
local stacks = require("core.stacks")
local promises = require("core.promises")
local host = require("host")
local workflow = require("workflow.host")
require("core.scripts")

local turns = {}

local DEADLOCK = "The script waits for a promise that nothing can settle"

local result

local function fail(failure)
  host.fail(js.export(failure))
end

local function succeed(output)
  if js.is_symbol(output) or type(output) == "function" then
    js.throw_type("The workflow's result must be data, and is a " .. js.typeof(output))
  end
  host.succeed((require("builtins.json").stringify(output)))
end

local function take_turn(action, ...)
  action(...)
  js.run_jobs()
  local status, value = js.promise_state(result)
  if status == "rejected" then return fail(js.failure(value)) end
  local unhandled = promises.take_unhandled()
  if unhandled then
    local failure = js.failure(unhandled.value, unhandled.trace)
    failure.message = failure.message .. " (in a promise that nothing awaits)"
    return fail(failure)
  end
  if status == "fulfilled" then return succeed(value) end
  if workflow.is_waiting() then return js.collect_before_waiting() end
  fail(js.failure_at(DEADLOCK, stacks.trace_waiting(promises.innermost(result))))
end

local function guarded(action)
  return function(...)
    local is_ok, thrown = js.try(take_turn, action, ...)
    if not is_ok then fail(js.failure(thrown)) end
  end
end

-- Explains an error that has passed through a turn, if a limit or the host caused it.
function turns.explain(is_out_of_memory)
  local fatal = state.fatal or is_out_of_memory and js.OUT_OF_MEMORY
  if fatal then fail(js.failure_at(fatal.message, fatal.trace)) end
end

local function import(json)
  return require("builtins.json").parse(json)
end

turns.start = guarded(function(launch)
  local context = import(launch.context)
  workflow.start(context)
  local args = context.args
  if launch.script.is_for_claude_code and args == js.null then args = nil end
  result = js.run_script(launch.script, nil, args)
  js.mark_handled(result)
end)

turns.deliver = guarded(function(id, epoch, time, tokens, kind, value)
  js.advance_clock(time)
  if kind == "value" then value = import(value) end
  workflow.deliver({ id = id, epoch = epoch, tokens = tokens, kind = kind, value = value })
end)

return turns
