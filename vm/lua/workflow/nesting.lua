-- workflow(): a sub-workflow runs in a branch of its own, with fresh globals.

local arguments = require("workflow.arguments")
local branches = require("workflow.branches")
local js = require("core.js")
local requests = require("workflow.requests")

local nesting = {}

local function run(script, id, input)
  local promise = js.new_promise()
  branches.spawn(branches.group(), 0, function()
    return js.run_script(script, id, input)
  end, function(ok, value)
    js.emit({ event = "workflowEnded", id = id, error = not ok and js.failure(value).message or nil })
    if ok then
      js.resolve(promise, value)
    else
      js.reject(promise, value)
    end
  end)
  return promise
end

function nesting.workflow(is_nested, target, given)
  if is_nested then
    js.throw_error("Error", "A sub-workflow cannot call workflow(): the depth limit is 1")
  end
  local is_path = arguments.is_options(target) and target.scriptPath ~= nil
  if arguments.is_options(target) then
    target = target.scriptPath or target.name
  end
  local name = arguments.text(target, "workflow()'s name")
  local input = given == nil and js.new_object() or require("web.structured_clone").structuredClone(nil, given)
  local call = { kind = "workflow", name = name, isPath = is_path, input = input }
  return (requests.send(call, {
    convert = function(script, request)
      if given == nil and script.is_for_claude_code then input = nil end
      return run(script, request.id, input)
    end,
  }))
end

return nesting
