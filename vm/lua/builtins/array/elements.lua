-- Reading and writing the elements of arrays and array-likes.

local js = require("core.js")
local is_queue = require("builtins.array.queue").is_queue
local support = require("builtins.support")

local table_new = require("table.new")
local max, min = math.max, math.min
local has, is_dense, poll, rawget, rawset, type = js.has, js.is_dense, js.poll, rawget, rawset, type

local create_property, is_array, is_nullish, set = js.create_property, js.is_array, js.is_nullish, js.set
local to_integer, relative_index = js.to_integer, support.relative_index

local MAX_LENGTH = 2 ^ 32 - 1
local LEAST_RESERVED, MOST_RESERVED = 7, 2 ^ 20

-- `Array` is set by the module that makes it.
local elements = { Array = nil }

-- `this` as an object, and its length.
function elements.open(this, name)
  if is_queue(this) or is_dense(this) then return this, this.length end
  if is_nullish(this) then js.throw_type("Array.prototype." .. name .. " called on null or undefined") end
  local object = js.to_object(this)
  return object, js.length_of(object)
end

-- Whether there is an element at `index`, and its value.
function elements.read(object, index)
  if type(object) == "table" then
    local value = rawget(object, index)
    if value ~= nil then return true, value end
  end
  poll()
  if has(object, index) then return true, object[index] end
  return false, nil
end

-- Defines an element of a result.
function elements.put(array, index, value)
  if is_dense(array) and array.length == index then
    rawset(array, index, value)
    array.length = index + 1
  else
    create_property(array, js.to_key(index), value)
  end
end

function elements.with_length(array, length)
  if not (is_dense(array) and array.length == length) then set(array, "length", length) end
  return array
end

-- An empty array that is about to get `length` elements.
function elements.new_array(length)
  if length > MAX_LENGTH then js.throw_range("Invalid array length") end
  return (js.array(table_new(min(max(length, LEAST_RESERVED), MOST_RESERVED), 1), 0))
end

-- Like `new_array`, in the class that `original` asks for. The second result is true for a plain array.
function elements.new_like(original, length)
  local class = elements.Array
  if is_array(original) and original.constructor ~= class then
    class = support.species_constructor(original, class)
  end
  if class == elements.Array then return elements.new_array(length), true end
  return js.construct(class, class, length), false
end

function elements.check_growth(length)
  if length > support.MAX_SAFE_INTEGER then js.throw_type("Invalid array length") end
end

-- Copies the element at `from`, or its absence, to `to`.
function elements.move(object, from, to)
  local found, value = elements.read(object, from)
  if found then set(object, to, value) else js.delete(object, to) end
end

-- Copies `count` elements from index `from` on, keeping holes, into `target` from index `to` on.
function elements.copy(source, from, count, target, to)
  if is_dense(source) and is_dense(target) and target.length == to and from + count <= source.length then
    for offset = 0, count - 1 do rawset(target, to + offset, rawget(source, from + offset)) end
    target.length = to + count
    return
  end
  for offset = 0, count - 1 do
    local found, value = elements.read(source, from + offset)
    if found then elements.put(target, to + offset, value) end
  end
end

-- The start and size of the stretch that `splice` and `toSpliced` replace, given their arguments.
function elements.spliced_range(length, arguments, count)
  local start = relative_index(arguments[1], length, 0)
  if count < 2 then return start, count == 0 and 0 or length - start end
  return start, support.clamp(to_integer(arguments[2]), length - start)
end

return elements
