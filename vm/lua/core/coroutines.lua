-- Tasks: the coroutines that async functions and generators run on.
local js = require("core.values")
local state = require("core.state")
local promises = require("core.promises")

local create, resume, yield = coroutine.create, coroutine.resume, coroutine.yield
local try, promise_resolve, wait = js.try, js.promise_resolve, promises.wait

local tasks = {}

-- Each nested resume takes room on the C stack, which Lua does not check.
local MAX_DEPTH = 5000
local MAX_IDLE = 256

local depth = 0
local idle, idle_count = {}, 0

-- A coroutine runs one body after another, since making one costs more than most bodies do.
local function work(body, ...)
  local is_ok, value = try(body, ...)
  return work(yield(true, is_ok, value))
end

function tasks.check_depth()
  if depth >= MAX_DEPTH then js.throw_range("Maximum call stack size exceeded") end
end

-- Gives whether the body has ended. If so, then whether it returned, and its result; if not, what
-- it passed to `suspend`.
local function run(task, ...)
  tasks.check_depth()
  local resumer, open_iterator = state.task, state.open_iterator
  task.resumer, state.task, state.open_iterator = resumer, task, task.open_iterator
  depth = depth + 1
  local is_alive, has_ended, first, second = resume(task.thread, ...)
  depth = depth - 1
  task.open_iterator, state.task, state.open_iterator = state.open_iterator, resumer, open_iterator
  task.resumer = false
  if not is_alive then error(has_ended, 0) end
  if has_ended then
    if idle_count < MAX_IDLE then
      idle_count = idle_count + 1
      idle[idle_count] = task.thread
    end
    task.thread = false
  end
  return has_ended, first, second
end
tasks.run = run

function tasks.suspend(first, second)
  return yield(false, first, second)
end

-- Turns the way in which a generator was resumed into the result of its `yield`.
function js.obey_resumption(mode, value)
  if mode == "next" then return value end
  if mode == "throw" then js.throw(value) end
  js.throw_return(value)
end

-- A generator's body calls this once its parameters are bound.
function js.pause()
  js.obey_resumption(yield(false))
end

local function wake(task, cell)
  local has_ended, is_ok, value = run(task, cell)
  if has_ended then task.finish(task, is_ok, value) end
end

-- `finish(task, is_ok, value)` is called if the body ends after an `await`. The first `run` takes the
-- body and its arguments.
local function new_task(finish, promise)
  local thread
  if idle_count > 0 then
    thread, idle[idle_count] = idle[idle_count], false
    idle_count = idle_count - 1
  end
  return {
    thread = thread or create(work),
    wake = wake,
    finish = finish,
    promise = promise,
    resumer = false,
    open_iterator = false,
    context = false,
  }
end
tasks.new = new_task

function js.await(value)
  wait(promise_resolve(value), state.task)
  local cell = yield(false)
  if cell.status == "rejected" then js.throw_awaited(cell.value) end
  return cell.value
end

local function finish_async(task, is_ok, value)
  if is_ok then js.resolve(task.promise, value) else js.reject(task.promise, value) end
end

local function run_async(body, ...)
  local task = new_task(finish_async, js.new_promise())
  local has_ended, is_ok, value = run(task, body, ...)
  if has_ended then finish_async(task, is_ok, value) end
  return task.promise
end
js.run_async = run_async

function js.async(body)
  return function(...) return (run_async(body, ...)) end
end

return tasks
