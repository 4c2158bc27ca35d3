-- Runs the script from one wait to the next. Each function here gives nothing while the script goes
-- on, and otherwise `true` and its output, or `false` and a failure.
local js = require("core.js")
local state = require("core.state")
local stacks = require("core.stacks")
local promises = require("core.promises")
local workflow = require("workflow.host")
require("core.scripts")

local turns = {}

local DEADLOCK = "The script waits for a promise that nothing can settle"

local result

local function export_output(value)
  if js.is_symbol(value) or type(value) == "function" then
    js.throw_type("The workflow's result must be data, and is a " .. js.typeof(value))
  end
  return js.export(value)
end

local function outcome()
  js.run_jobs()
  local status, value = js.promise_state(result)
  if status == "rejected" then return false, js.failure(value) end
  local unhandled = promises.take_unhandled()
  if unhandled then
    local failure = js.failure(unhandled.value, unhandled.trace)
    failure.message = failure.message .. " (in a promise that nothing awaits)"
    return false, failure
  end
  if status == "fulfilled" then return true, export_output(value) end
  if workflow.is_waiting() then return nil end
  return false, js.failure_at(DEADLOCK, stacks.trace_waiting(promises.innermost(result)))
end

local function take_turn(action, argument)
  local is_ok, first, second = js.try(function()
    action(argument)
    return outcome()
  end)
  if is_ok then return first, second end
  return false, js.failure(first)
end

local function guarded(action)
  return function(argument)
    local is_ok, first, second = pcall(take_turn, action, argument)
    if is_ok then return first, second end
    if not state.fatal then error(first, 0) end
    return false, js.failure_at(state.fatal.message, state.fatal.trace)
  end
end

local function import(json)
  return require("builtins.json").parse(json)
end

turns.start = guarded(function(launch)
  local context = import(launch.context)
  workflow.start(context)
  result = js.run_script(launch.script, nil, context.args)
  js.mark_handled(result)
end)

turns.deliver = guarded(function(delivery)
  js.advance_clock(delivery.time)
  if delivery.json then delivery.value = import(delivery.json) end
  workflow.deliver(delivery)
end)

return turns
