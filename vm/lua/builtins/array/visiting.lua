-- The methods of arrays that call back for each element.

local js = require("core.js")
local elements = require("builtins.array.elements")
local support = require("builtins.support")

local is_array, to_integer, new_like, type, select = js.is_array, js.to_integer, elements.new_like, type, select
local callable, open, put, read = support.callable, elements.open, elements.put, elements.read
local method, poll, truthy = js.method, js.poll, js.truthy

local prototype = js.prototypes.Array

method(prototype, "forEach", 1, function(this, callback, receiver)
  local object, length = open(this, "forEach")
  callable(callback)
  for index = 0, length - 1 do
    local found, value = read(object, index)
    if found then callback(receiver, value, index, object) end
  end
end)

method(prototype, "map", 1, function(this, callback, receiver)
  local object, length = open(this, "map")
  callable(callback)
  local mapped, is_plain = new_like(object, length)
  for index = 0, length - 1 do
    local found, value = read(object, index)
    if found then put(mapped, index, (callback(receiver, value, index, object))) end
  end
  return is_plain and elements.with_length(mapped, length) or mapped
end)

method(prototype, "filter", 1, function(this, callback, receiver)
  local object, length = open(this, "filter")
  callable(callback)
  local kept, count = new_like(object, 0), 0
  for index = 0, length - 1 do
    local found, value = read(object, index)
    if found and truthy((callback(receiver, value, index, object))) then
      put(kept, count, value)
      count = count + 1
    end
  end
  return kept
end)

local function has_verdict(name, verdict, this, callback, receiver)
  local object, length = open(this, name)
  callable(callback)
  for index = 0, length - 1 do
    local found, value = read(object, index)
    if found and truthy((callback(receiver, value, index, object))) == verdict then return true end
  end
  return false
end

method(prototype, "some", 1, function(this, test, receiver) return has_verdict("some", true, this, test, receiver) end)

method(prototype, "every", 1, function(this, test, receiver)
  return not has_verdict("every", false, this, test, receiver)
end)

local FORWARD, BACKWARD = 1, -1

local function bounds(length, direction)
  if direction == FORWARD then return 0, length - 1 end
  return length - 1, 0
end

local function define_finders(name, direction)
  local function find(this, callback, receiver)
    local object, length = open(this, name)
    callable(callback)
    local first, last = bounds(length, direction)
    for index = first, last, direction do
      poll()
      local value = object[index]
      if truthy((callback(receiver, value, index, object))) then return index, value end
    end
    return -1, nil
  end
  method(prototype, name, 1, function(this, callback, receiver) return (select(2, find(this, callback, receiver))) end)
  method(prototype, name .. "Index", 1, function(this, callback, receiver) return (find(this, callback, receiver)) end)
end

define_finders("find", FORWARD)
define_finders("findLast", BACKWARD)

local function define_reducer(name, direction)
  local function reduce(this, callback, has_total, total)
    local object, length = open(this, name)
    callable(callback)
    local first, last = bounds(length, direction)
    local receiver = js.folds[callback] and js.FOLDING
    for index = first, last, direction do
      local found, value = read(object, index)
      if found and has_total then
        total = callback(receiver, total, value, index, object)
      elseif found then
        has_total, total = true, value
      end
    end
    if not has_total then js.throw_type("Reduce of empty array with no initial value") end
    return (js.flat(total))
  end
  method(prototype, name, 1, function(this, callback, ...) return reduce(this, callback, select("#", ...) > 0, ...) end)
end

define_reducer("reduce", FORWARD)
define_reducer("reduceRight", BACKWARD)

-- Puts the elements of `source` in `flat` from index `count` on, and gives the new count.
local function flatten(flat, count, source, length, depth, map, receiver)
  for index = 0, length - 1 do
    local found, value = read(source, index)
    if found and map then value = map(receiver, value, index, source) end
    if depth > 0 and is_array(value) then
      poll()
      count = flatten(flat, count, value, value.length, depth - 1)
    elseif found then
      put(flat, count, value)
      count = count + 1
    end
  end
  return count
end

method(prototype, "flat", 0, function(this, depth)
  local object, length = open(this, "flat")
  depth = depth == nil and 1 or to_integer(depth)
  local flat = new_like(object, 0)
  flatten(flat, 0, object, length, depth)
  return flat
end)

method(prototype, "flatMap", 1, function(this, callback, receiver)
  local object, length = open(this, "flatMap")
  if type(callback) ~= "function" then js.throw_type("flatMap mapper function is not callable") end
  local flat = new_like(object, 0)
  flatten(flat, 0, object, length, 1, callback, receiver)
  return flat
end)
