-- Promises, without their methods. https://tc39.es/ecma262/#sec-promise-objects
--
-- A waiter is a table with `wake(waiter, cell)` and a `context`. If it has a `promise`, that is the
-- one that it settles in turn, which is how a stack is followed across awaits.
local js = require("core.values")
local stacks = require("core.stacks")

local type, rawget, rawset, setmetatable = type, rawget, rawset, setmetatable
local enqueue_in, get_context, try, is_object = js.enqueue_in, js.get_context, js.try, js.is_object

local promises = {}

local CELL = js.slot("promise")
local PROTOTYPE = js.prototypes.Promise
local SHAPE = getmetatable(js.create(PROTOTYPE))

local function new_cell()
  return {
    status = "pending",
    value = false,
    first = false,
    others = false,
    is_resolved = false,
    is_handled = false,
    waits_for = false,
  }
end

local function new_promise()
  return (setmetatable({ [CELL] = new_cell() }, SHAPE))
end
js.new_promise = new_promise

function promises.adopt(object)
  return (rawset(object, CELL, new_cell()))
end

local function is_promise(value)
  return type(value) == "table" and rawget(value, CELL) ~= nil
end
js.is_promise = is_promise

-- Gives "pending", "fulfilled" or "rejected", and the value.
function js.promise_state(promise)
  return promise[CELL].status, promise[CELL].value
end

function js.first_waiter(promise)
  return promise[CELL].first
end

function js.mark_handled(promise)
  promise[CELL].is_handled = true
end

-- The promise at the far end of what a pending one waits for.
function promises.innermost(promise)
  local seen = {}
  while true do
    local inner = promise[CELL].waits_for
    if not inner or seen[inner] or inner[CELL].status ~= "pending" then return promise end
    promise, seen[inner] = inner, true
  end
end

local HARMLESS = js.slot("may go unhandled")

function js.may_go_unhandled(problem)
  rawset(problem, HARMLESS, true)
end

-- The cells rejected since the last look, while nothing waited for them.
local rejections = {}

function promises.take_unhandled()
  local cells = rejections
  if not cells[1] then return nil end
  rejections = {}
  for _, cell in ipairs(cells) do
    if not (cell.is_handled or js.get_slot(cell.value, HARMLESS)) then return cell end
  end
  return nil
end

local function settle(promise, status, value)
  local cell = promise[CELL]
  local first, others = cell.first, cell.others
  cell.status, cell.value, cell.first, cell.others, cell.waits_for = status, value, false, false, false
  if first then
    enqueue_in(first.context, first.wake, first, cell)
  elseif status == "rejected" and not cell.is_handled then
    if not stacks.reaches_script(js.trace_of_thrown(value)) then cell.trace = stacks.capture() end
    rejections[#rejections + 1] = cell
  end
  if not others then return end
  for _, waiter in ipairs(others) do enqueue_in(waiter.context, waiter.wake, waiter, cell) end
end

local function wait(promise, waiter)
  local cell = promise[CELL]
  cell.is_handled = true
  if cell.status ~= "pending" then return enqueue_in(get_context(), waiter.wake, waiter, cell) end
  waiter.context = get_context()
  if waiter.promise then waiter.promise[CELL].waits_for = promise end
  if not cell.first then
    cell.first = waiter
  elseif cell.others then
    cell.others[#cell.others + 1] = waiter
  else
    cell.others = { waiter }
  end
end
promises.wait = wait

local function get_then(value)
  return value["then"]
end

local follow

local function resolve(promise, value)
  if not is_object(value) then return settle(promise, "fulfilled", value) end
  if value == promise then
    return settle(promise, "rejected", js.new_error("TypeError", "Chaining cycle detected for promise #<Promise>"))
  end
  local is_ok, method = try(get_then, value)
  if not is_ok then return settle(promise, "rejected", method) end
  if type(method) ~= "function" then return settle(promise, "fulfilled", value) end
  js.enqueue(follow, promise, { thenable = value, method = method })
end

local function resolving_functions(promise)
  local is_resolved = false
  local function on_value(_, value)
    if is_resolved then return end
    is_resolved = true
    resolve(promise, value)
  end
  local function on_error(_, reason)
    if is_resolved then return end
    is_resolved = true
    settle(promise, "rejected", reason)
  end
  return on_value, on_error
end
promises.resolving_functions = resolving_functions

local function copy_outcome(waiter, cell)
  if cell.status == "fulfilled" then return resolve(waiter.promise, cell.value) end
  settle(waiter.promise, "rejected", cell.value)
end

-- Whether a promise has nothing of its own, and the built-in constructor.
local function is_ordinary(promise)
  return getmetatable(promise) == SHAPE and rawget(PROTOTYPE, "constructor") == promises.constructor
end

function promises.has_ordinary_then(value, method)
  return method == promises.original_then and is_promise(value) and is_ordinary(value)
end

function follow(promise, job)
  if promises.has_ordinary_then(job.thenable, job.method) then
    return wait(job.thenable, { wake = copy_outcome, promise = promise, context = false })
  end
  local on_value, on_error = resolving_functions(promise)
  local is_ok, thrown = try(job.method, job.thenable, on_value, on_error)
  if not is_ok then on_error(nil, thrown) end
end

function js.resolve(promise, value)
  local cell = promise[CELL]
  if cell.is_resolved then return end
  cell.is_resolved = true
  resolve(promise, value)
end

function js.reject(promise, reason)
  local cell = promise[CELL]
  if cell.is_resolved then return end
  cell.is_resolved = true
  settle(promise, "rejected", reason)
end

function js.promise_resolve(value)
  -- Until the methods are loaded, `constructor` is nil on both sides.
  if is_promise(value) and (is_ordinary(value) or value.constructor == promises.constructor) then
    return value
  end
  local promise = new_promise()
  resolve(promise, value)
  return promise
end

local function call_back(waiter, cell)
  local callback = cell.status == "fulfilled" and waiter.on_value or cell.status == "rejected" and waiter.on_error
  if callback then callback(cell.value) end
end

-- `outer`, if given, is the promise that the callbacks work towards.
function js.on_settled(promise, on_value, on_error, outer)
  wait(promise, { wake = call_back, on_value = on_value, on_error = on_error, promise = outer, context = false })
end

return promises
