-- The methods of arrays that make a new one from the elements.

local js = require("core.js")
local elements = require("builtins.array.elements")
local support = require("builtins.support")

local is_array, is_object, new_like = js.is_array, js.is_object, elements.new_like
local relative_index = support.relative_index
local method, open, push, with_length = js.method, elements.open, js.push, elements.with_length

local prototype = js.prototypes.Array

method(prototype, "slice", 2, function(this, from, to)
  local object, length = open(this, "slice")
  local start = relative_index(from, length, 0)
  local count = math.max(relative_index(to, length, length) - start, 0)
  local slice = new_like(object, count)
  elements.copy(object, start, count, slice, 0)
  return with_length(slice, count)
end)

local function is_spreadable(value)
  if not is_object(value) then return false end
  local spreadable = value[js.symbols.isConcatSpreadable]
  if spreadable == nil then return is_array(value) end
  return js.truthy(spreadable)
end

-- Adds `item` to the `count` elements of `joined`, and gives the new count.
local function append(joined, count, item)
  if not is_spreadable(item) then
    elements.put(joined, count, item)
    return count + 1
  end
  local length = js.length_of(item)
  elements.check_growth(count + length)
  elements.copy(item, 0, length, joined, count)
  return count + length
end

method(prototype, "concat", 1, support.listed(function(this, items, item_count)
  local object = js.to_object(this)
  local joined = new_like(object, 0)
  local count = append(joined, 0, object)
  for index = 1, item_count do count = append(joined, count, items[index]) end
  return with_length(joined, count)
end))

-- Holes become `undefined`.
local function push_range(copy, object, first, last, direction)
  for index = first, last, direction do push(copy, object[index]) end
  return copy
end

method(prototype, "toReversed", 0, function(this)
  local object, length = open(this, "toReversed")
  return push_range(elements.new_array(length), object, length - 1, 0, -1)
end)

method(prototype, "toSpliced", 2, support.listed(function(this, arguments, count)
  local object, length = open(this, "toSpliced")
  local start, removed = elements.spliced_range(length, arguments, count)
  local new_length = length - removed + math.max(count - 2, 0)
  elements.check_growth(new_length)
  local copy = push_range(elements.new_array(new_length), object, 0, start - 1, 1)
  push_range(copy, arguments, 3, count, 1)
  return push_range(copy, object, start + removed, length - 1, 1)
end))

method(prototype, "with", 2, function(this, position, value)
  local object, length = open(this, "with")
  local index = support.index_at(position, length) or js.throw_range("Invalid index : " .. js.describe(position))
  local copy = push_range(elements.new_array(length), object, 0, index - 1, 1)
  push(copy, value)
  return push_range(copy, object, index + 1, length - 1, 1)
end)

method(prototype, "toSorted", 1, function(this, compare)
  local sorting = require("builtins.array.sorting")
  sorting.check_comparator(compare)
  local object, length = open(this, "toSorted")
  local copy = elements.new_array(length)
  return push_range(copy, sorting.sorted(object, length, compare), 1, length, 1)
end)
