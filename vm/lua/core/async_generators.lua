-- Async generators. https://tc39.es/ecma262/#sec-asyncgenerator-objects
--
-- The task holds a queue of requests, from `first` to `last`, each with a mode, a value and a promise.
local js = require("core.js")
local state = require("core.state")
local tasks = require("core.coroutines")
require("core.async_iteration")

local TASK = js.slot("async generator")

local async_iterators = js.new_object()
js.method(async_iterators, js.symbols.asyncIterator, 0, function(this) return this end)
local prototype = js.create(async_iterators)

local function answer(task, is_ok, value, done)
  local request = task.first
  task.first = request.next
  task.promise = task.first and task.first.promise
  if is_ok then js.resolve(request.promise, js.iterator_result(value, done)) else js.reject(request.promise, value) end
end

local finish

-- Answers the requests that remain once the body has ended.
local function drain(task)
  while task.first do
    local request = task.first
    if request.mode == "return" then
      local is_ok, awaited = js.try(js.promise_resolve, request.value)
      if is_ok then
        task.status = "running"
        local function on_value(value) finish(task, true, value) end
        return js.on_settled(awaited, on_value, function(reason) finish(task, false, reason) end)
      end
      answer(task, false, awaited)
    elseif request.mode == "throw" then
      answer(task, false, request.value)
    else
      answer(task, true, nil, true)
    end
  end
  task.status = "ended"
end

function finish(task, is_ok, value)
  if not is_ok and js.is_return(value) then is_ok, value = true, value.value end
  answer(task, is_ok, value, true)
  drain(task)
end

function js.start_async_generator(callee, body, ...)
  local task = tasks.new(finish, false)
  local has_ended, _, thrown = tasks.run(task, body, ...)
  if has_ended then js.rethrow(thrown) end
  task.status = "new"
  local generator = js.create_for(callee, prototype)
  rawset(generator, TASK, task)
  return generator
end

local function enqueue(task, request)
  tasks.check_depth()
  if task.first then task.last.next = request else task.first, task.promise = request, request.promise end
  task.last = request
  if task.status == "running" then return end
  if task.status == "ended" or (task.status == "new" and request.mode ~= "next") then return drain(task) end
  task.status = "running"
  local has_ended, is_ok, value = tasks.run(task, "next")
  if has_ended then finish(task, is_ok, value) end
end

for _, mode in ipairs({ "next", "return", "throw" }) do
  js.method(prototype, mode, 1, function(generator, value)
    local promise, task = js.new_promise(), js.get_slot(generator, TASK)
    if task then
      enqueue(task, { mode = mode, value = value, promise = promise })
    else
      local message = mode .. " method called on incompatible receiver " .. js.describe(generator)
      js.reject(promise, js.new_error("TypeError", message))
    end
    return promise
  end)
end
js.tag(prototype, "AsyncGenerator")

-- Answers the current request, and gives the mode and value of the next.
local function hand_over(value)
  local task = state.task
  answer(task, true, value, false)
  if not task.first then
    task.status = "suspended"
    tasks.suspend()
  end
  local request = task.first
  if request.mode ~= "return" then return request.mode, request.value end
  local is_ok, awaited = js.try(js.await, request.value)
  return is_ok and "return" or "throw", awaited
end

function js.async_yield(value)
  return (js.obey_resumption(hand_over(js.await(value))))
end

function js.async_yield_each(iterable)
  local record = js.get_async_iterator(iterable)
  local mode, sent = "next", nil
  while true do
    local method = js.delegate_method(record, mode)
    if mode == "return" and not method then js.throw_return(js.await(sent)) end
    local result = js.check_iterator_result(js.await(method(record.iterator, sent)))
    if js.truthy(result.done) then return js.obey_resumption(mode == "return" and mode or "next", result.value) end
    mode, sent = hand_over(result.value)
  end
end

return { kind = require("core.function_kinds").new("AsyncGeneratorFunction", prototype) }
