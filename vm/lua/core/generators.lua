-- Generators. https://tc39.es/ecma262/#sec-generator-objects
local js = require("core.js")
local tasks = require("core.coroutines")

local run, suspend, obey = tasks.run, tasks.suspend, js.obey_resumption

local TASK = js.slot("generator")
local prototype = js.create(js.prototypes.Iterator)

-- The body runs as far as its parameters, and then calls `pause`.
function js.start_generator(callee, body, ...)
  local task = tasks.new(false, false)
  local has_ended, _, thrown = run(task, body, ...)
  if has_ended then js.rethrow(thrown) end
  local generator = js.create_for(callee, prototype)
  rawset(generator, TASK, task)
  return generator
end

function js.yield(value)
  local mode, sent = suspend(value)
  if mode == "next" then return sent end
  obey(mode, sent)
end

-- Gives whether the generator yielded, the value, and whether that is already a result object.
local function resume(generator, mode, value)
  local task = js.get_slot(generator, TASK)
  if not task then js.throw_type(mode .. " method called on incompatible receiver " .. js.describe(generator)) end
  if task.is_running then js.throw_type("Generator is already running") end
  if not task.thread then
    if mode == "throw" then js.throw(value) end
    if mode == "next" then return false, nil end
    return false, value
  end
  tasks.check_depth()
  task.is_running = true
  local has_ended, first, second = run(task, mode, value)
  task.is_running = false
  if not has_ended then return true, first, second end
  if first then return false, second end
  if js.is_return(second) then return false, second.value end
  js.rethrow(second)
end

local function resumer(mode)
  return function(generator, sent)
    local has_value, value, is_result = resume(generator, mode, sent)
    if is_result then return value end
    return (js.iterator_result(value, not has_value))
  end
end

js.set_stepper(js.method(prototype, "next", 1, resumer("next")), function(generator)
  local has_value, value, is_result = resume(generator, "next", nil)
  if not is_result then return has_value, value end
  if js.truthy(value.done) then return false, nil end
  return true, value.value
end)
js.method(prototype, "return", 1, resumer("return"))
js.method(prototype, "throw", 1, resumer("throw"))
js.tag(prototype, "Generator")

function js.yield_each(iterable)
  local record = js.get_iterator(iterable)
  local mode, sent = "next", nil
  while true do
    local method = js.delegate_method(record, mode)
    if mode == "return" and not method then js.throw_return(sent) end
    local result = js.check_iterator_result(method(record.iterator, sent))
    if js.truthy(result.done) then return obey(mode == "return" and mode or "next", result.value) end
    mode, sent = suspend(result, true)
  end
end

return { kind = require("core.function_kinds").new("GeneratorFunction", prototype) }
