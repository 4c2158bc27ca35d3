-- The iterator protocol.
--
-- A loop does not catch errors to close its iterator, since that would keep it from being compiled.
-- It puts the iterator on a stack, and whatever catches the error closes those above its own level.
local js = require("core.values")
local state = require("core.state")
local table_new = require("table.new")

local get_method, get_slot, is_array, is_nullish, pair = js.get_method, js.get_slot, js.is_array, js.is_nullish, js.pair
local max, poll = math.max, js.poll
local type, rawget, getmetatable, setmetatable = type, rawget, getmetatable, setmetatable
local is_object, truthy, ITERATOR = js.is_object, js.truthy, js.symbols.iterator

local DENSE, OBJECTS = js.DENSE, js.prototypes.Object
local USUAL_REST = 7
local RESULT = js.shape_of_keys({ "value", "done" })

local function iterator_result(value, done)
  return (setmetatable({ value = value, done = done }, RESULT))
end
js.iterator_result = iterator_result

-- For a built-in `next`, the same step without a result object.
local steppers = {}

function js.set_stepper(next, stepper)
  steppers[next] = stepper
end

local function define_next(prototype, stepper)
  local next = js.method(prototype, "next", 0, function(iterator)
    local has_value, value = stepper(iterator)
    return (iterator_result(value, not has_value))
  end)
  steppers[next] = stepper
end

function js.iterator_kind(tag)
  local prototype, CURSOR = js.create(js.prototypes.Iterator), js.slot(tag)
  define_next(prototype, function(iterator)
    local cursor = get_slot(iterator, CURSOR)
    if not cursor then js.throw_type("next method called on incompatible receiver " .. js.describe(iterator)) end
    if not cursor.step then return false, nil end
    local has_value, value = cursor.step(cursor.state)
    if has_value then return true, value end
    cursor.step, cursor.state = false, false
    return false, nil
  end)
  js.tag(prototype, tag)
  local shape = getmetatable(js.create(prototype))
  return prototype, function(step, initial)
    return (setmetatable({ [CURSOR] = { step = step, state = initial } }, shape))
  end
end

local array_iterators, new_array_iterator = js.iterator_kind("Array Iterator")
local array_next = array_iterators.next

local function step_array(cursor)
  local index, source = cursor.index, cursor.source
  if index >= js.length_of(source) then return false end
  cursor.index = index + 1
  if cursor.kind == "keys" then return true, index end
  if cursor.kind == "values" then return true, source[index] end
  return true, (pair(index, source[index]))
end

function js.array_iterator(source, kind)
  return (new_array_iterator(step_array, { source = source, kind = kind, index = 0 }))
end

local array_values = js.fn("values", 0, function(this) return (js.array_iterator(js.to_object(this), "values")) end)
js.array_values = array_values

local function iterator_record(iterator)
  local next = iterator.next
  return { iterator = iterator, next = next, stepper = steppers[next] or false, is_done = false, below = false }
end
js.iterator_record = iterator_record

local function call_iterator_method(iterable, method, level)
  if type(method) ~= "function" then js.throw_type(js.name_in_source(iterable, level) .. " is not iterable") end
  local iterator = method(iterable)
  if not is_object(iterator) then js.throw_type("Result of the Symbol.iterator method is not an object") end
  return (iterator_record(iterator))
end

local function iterator_method(iterable)
  if iterable == nil or iterable == js.null then return nil end
  return iterable[ITERATOR]
end

function js.get_iterator(iterable)
  return (call_iterator_method(iterable, iterator_method(iterable), 4))
end

local function check_result(result)
  if not is_object(result) then
    js.throw_type("Iterator result " .. js.describe(result, true) .. " is not an object")
  end
  return result
end
js.check_iterator_result = check_result

-- An iterator that throws counts as done, so that it is not closed.
local function step(record, skips_value)
  if record.is_done then return false, nil end
  record.is_done = true
  local value
  if record.stepper then
    local has_value
    has_value, value = record.stepper(record.iterator)
    if not has_value then return false, nil end
  else
    local result = check_result(record.next(record.iterator))
    if truthy(result.done) then return false, nil end
    if not skips_value then value = result.value end
  end
  record.is_done = false
  return true, value
end
js.step = step

local function close(record)
  local method = get_method(record.iterator, "return")
  if not method then return end
  local result = method(record.iterator)
  if record.is_async then result = js.await(result) end
  check_result(result)
end
js.close = close

function js.close_quietly(record)
  js.try(close, record)
end

-- The method by which `yield*` passes on a resumption. Only `return` may be missing.
function js.delegate_method(record, mode)
  if mode == "next" then return record.next end
  local method = get_method(record.iterator, mode)
  if method or mode == "return" then return method end
  close(record)
  js.throw_type("The iterator does not provide a 'throw' method")
end

-- Closes the iterators above `level`, and gives what is then being thrown.
function js.close_iterators(level, thrown)
  while state.open_iterator ~= level do
    local record = state.open_iterator
    state.open_iterator = record.below
    if not record.is_done then
      local is_ok, problem = js.try(close, record)
      if not is_ok and js.is_return(thrown) then thrown = problem end
    end
  end
  return thrown
end

function js.keep_open(record)
  record.below, state.open_iterator = state.open_iterator, record
  return record
end

-- Starts a loop. It gives a record, or the array itself if nobody could tell the difference.
local function enter(iterable)
  local method = iterator_method(iterable)
  if method == array_values and is_array(iterable) and rawget(array_iterators, "next") == array_next then
    return iterable
  end
  return (js.keep_open(call_iterator_method(iterable, method, 4)))
end
js.enter = enter

local function advance(loop, index, skips_value)
  if not getmetatable(loop) then return step(loop, skips_value) end
  if index < loop.length then return true, loop[index] end
  return false, nil
end
js.advance = advance

local function leave(loop)
  if getmetatable(loop) then return end
  state.open_iterator = loop.below
  if not loop.is_done then close(loop) end
end
js.leave = leave

function js.for_each(iterable, visit, first, second)
  local loop, index = enter(iterable), 0
  while true do
    local has_value, value = advance(loop, index)
    if not has_value or visit(value, first, second) == true then break end
    index = index + 1
    if index % 4096 == 0 then poll() end
  end
  leave(loop)
end

-- Appends what is left of a loop, from `index` on, to a table that has `count` elements from 0.
local function drain(elements, count, loop, index)
  if getmetatable(loop) == DENSE then
    local left = max(loop.length - index, 0)
    for offset = 0, left - 1 do elements[count + offset] = rawget(loop, index + offset) end
    return count + left
  end
  while true do
    local has_value, value = advance(loop, index)
    if not has_value then return count end
    elements[count] = value
    count, index = count + 1, index + 1
    if index % 4096 == 0 then poll() end
  end
end

function js.spread(elements, count, loop)
  count = drain(elements, count, loop, 0)
  leave(loop)
  return count
end

function js.take(loop, index)
  local _, value = advance(loop, index)
  return value
end

function js.take_rest(loop, index)
  local elements = table_new(USUAL_REST, 1)
  return (js.array(elements, drain(elements, 0, loop, index)))
end

-- Starts `for (key in value)`.
function js.enter_keys(value)
  local object = is_nullish(value) and js.null or js.to_object(value)
  if object ~= js.null and js.get_prototype(object) == OBJECTS and not js.enumerable_keys(OBJECTS)[1] then
    return { object = object, position = 0, keys = js.enumerable_keys(object) }
  end
  local keys, seen = {}, {}
  local loop = { object = object, position = 0, keys = keys }
  while object ~= js.null do
    for _, key in ipairs(js.own_keys(object)) do
      if not seen[key] and type(key) ~= "userdata" then
        seen[key] = true
        if js.is_enumerable(object, key) then keys[#keys + 1] = key end
      end
    end
    object = js.get_prototype(object)
  end
  return loop
end

-- A key that has been deleted meanwhile is skipped.
function js.advance_keys(loop)
  loop.position = loop.position + 1
  local key = loop.keys[loop.position]
  if key == nil then return false, nil end
  if js.has(loop.object, key) then return true, (js.key_to_value(key)) end
  return js.advance_keys(loop)
end
