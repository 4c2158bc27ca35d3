-- The methods that change an array in place.

local js = require("core.js")
local elements = require("builtins.array.elements")
local queue = require("builtins.array.queue")
local support = require("builtins.support")

local poll, getmetatable = js.poll, getmetatable
local delete, is_dense, method, set = js.delete, js.is_dense, js.method, js.set
local move, open, read, relative_index = elements.move, elements.open, elements.read, support.relative_index
local rawget, rawset, select = rawget, rawset, select

local SHORT_QUEUE = 32
local DENSE, prototype = js.DENSE, js.prototypes.Array

local function push_all(this, items, count)
  if getmetatable(this) == DENSE then
    for index = 1, count do js.push(this, items[index]) end
    return this.length
  end
  if queue.is_queue(this) then
    for index = 1, count do queue.push(this, items[index]) end
    return this.length
  end
  local object, length = open(this, "push")
  elements.check_growth(length + count)
  for index = 1, count do set(object, length + index - 1, items[index]) end
  elements.with_length(object, length + count)
  return length + count
end

method(prototype, "push", 1, js.variadic(function(this, ...)
  local count = select("#", ...)
  if count > 2 or getmetatable(this) ~= DENSE then return (push_all(this, js.pack(...))) end
  local length, first, second = this.length, ...
  if count > 0 then rawset(this, length, first) end
  if count > 1 then rawset(this, length + 1, second) end
  this.length = length + count
  return length + count
end, push_all))

method(prototype, "pop", 0, function(this)
  if queue.is_queue(this) then return queue.pop(this) end
  local object, length = open(this, "pop")
  if length == 0 then
    elements.with_length(object, 0)
    return nil
  end
  local last = object[length - 1]
  if is_dense(object) then
    rawset(object, length - 1, nil)
    object.length = length - 1
  else
    delete(object, length - 1)
    set(object, "length", length - 1)
  end
  return last
end)

-- Calls `step(object, index, index + distance)` for `count` indices from `start`, in an order that reads
-- each element before it is overwritten.
local function slide(object, start, count, distance, step)
  if distance < 0 then
    for index = start, start + count - 1 do step(object, index, index + distance) end
  elseif distance > 0 then
    for index = start + count - 1, start, -1 do step(object, index, index + distance) end
  end
end

local function move_raw(array, from, to) rawset(array, to, rawget(array, from)) end

-- Replaces `removed` elements from `start` with `items[first..last]`, and gives the new length.
local function replace(object, length, start, removed, items, first, last)
  local growth = math.max(last - first + 1, 0) - removed
  elements.check_growth(length + growth)
  if is_dense(object) and object.length == length then
    -- Growing in order keeps the elements in the table's array part.
    for index = length, length + growth - 1 do rawset(object, index, false) end
    slide(object, start + removed, length - start - removed, growth, move_raw)
    for index = length + growth, length - 1 do rawset(object, index, nil) end
    for index = first, last do rawset(object, start + index - first, items[index]) end
    object.length = length + growth
  else
    slide(object, start + removed, length - start - removed, growth, move)
    for index = length - 1, length + growth, -1 do delete(object, index) end
    for index = first, last do set(object, start + index - first, items[index]) end
    set(object, "length", length + growth)
  end
  return length + growth
end

method(prototype, "shift", 0, function(this)
  if getmetatable(this) == DENSE and this.length > SHORT_QUEUE then queue.convert(this) end
  if queue.is_queue(this) then return queue.shift(this) end
  local object, length = open(this, "shift")
  local first
  if length > 0 then first = object[0] end
  replace(object, length, 0, math.min(length, 1), nil, 1, 0)
  return first
end)

method(prototype, "unshift", 1, support.listed(function(this, items, count)
  local object, length = open(this, "unshift")
  return replace(object, length, 0, 0, items, 1, count)
end))

method(prototype, "splice", 2, support.listed(function(this, arguments, count)
  local object, length = open(this, "splice")
  local start, removed = elements.spliced_range(length, arguments, count)
  elements.check_growth(length - removed + count - 2)
  local taken = elements.new_like(object, removed)
  elements.copy(object, start, removed, taken, 0)
  elements.with_length(taken, removed)
  replace(object, length, start, removed, arguments, 3, count)
  return taken
end))

method(prototype, "copyWithin", 2, function(this, target, from, to)
  local object, length = open(this, "copyWithin")
  local destination = relative_index(target, length, 0)
  local start = relative_index(from, length, 0)
  local count = math.min(relative_index(to, length, length) - start, length - destination)
  slide(object, start, count, destination - start, move)
  return object
end)

method(prototype, "fill", 1, function(this, value, from, to)
  local object, length = open(this, "fill")
  if from == nil and to == nil and js.fill_holes(object, value) then return object end
  for index = relative_index(from, length, 0), relative_index(to, length, length) - 1 do
    poll()
    set(object, index, value)
  end
  return object
end)

method(prototype, "reverse", 0, function(this)
  local object, length = open(this, "reverse")
  for low = 0, math.floor(length / 2) - 1 do
    local high = length - 1 - low
    local has_low, low_value = read(object, low)
    local has_high, high_value = read(object, high)
    if has_high then set(object, low, high_value) elseif has_low then delete(object, low) end
    if has_low then set(object, high, low_value) elseif has_high then delete(object, high) end
  end
  return object
end)

method(prototype, "sort", 1, function(this, compare)
  local sorting = require("builtins.array.sorting")
  sorting.check_comparator(compare)
  local object, length = open(this, "sort")
  local sorted, count = sorting.sorted(object, length, compare)
  for index = 1, count do set(object, index - 1, sorted[index]) end
  for index = count, length - 1 do delete(object, index) end
  return object
end)
