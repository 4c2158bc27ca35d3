-- Makes `shift` take constant time on a long array.
--
-- The elements move aside into `items`, from `head` on, under a shape of the array's own that serves
-- indexing, `push`, `pop` and `shift`. That shape has none of the usual fields: reading one, as every other
-- operation does, puts the elements back.

local js = require("core.js")

local getmetatable, rawget, rawset, type = getmetatable, rawget, rawset, type
local DENSE, methods = js.DENSE, js.prototypes.Array

local queue = {}

local RESTORED = { __index = DENSE }

local function restore(shape)
  local array, items, head = shape.array, shape.items, shape.head
  for index = 0, array.length - 1 do rawset(array, index, items[head + index]) end
  setmetatable(array, DENSE)
  -- Whoever asked may still hold the shape.
  return setmetatable(shape, RESTORED)
end

local WAITING = { __index = function(shape, field) return restore(shape)[field] end }

local function is_index(key) return type(key) == "number" and key >= 0 and key % 1 == 0 end

local function read(array, key)
  local shape = getmetatable(array)
  if is_index(key) and key < array.length then return shape.items[shape.head + key] end
  local method = rawget(methods, key)
  if method ~= nil then return method end
  restore(shape)
  return array[key]
end

local function write(array, key, value)
  local shape = getmetatable(array)
  if is_index(key) and key < array.length then
    shape.items[shape.head + key] = value
  elseif key == array.length then
    queue.push(array, value)
  else
    restore(shape)
    array[key] = value
  end
end

function queue.is_queue(value)
  return type(value) == "table" and getmetatable(getmetatable(value)) == WAITING
end

-- `array` has the shape `js.DENSE`.
function queue.convert(array)
  local items = {}
  for index = 0, array.length - 1 do
    items[index] = rawget(array, index)
    rawset(array, index, nil)
  end
  local shape = { __index = read, __newindex = write, __call = DENSE.__call, array = array, items = items, head = 0 }
  setmetatable(array, setmetatable(shape, WAITING))
end

function queue.push(array, value)
  local shape, length = getmetatable(array), array.length
  shape.items[shape.head + length] = value
  array.length = length + 1
end

function queue.pop(array)
  local shape, length = getmetatable(array), array.length - 1
  local last = shape.items[shape.head + length]
  shape.items[shape.head + length], array.length = false, length
  if length == 0 then restore(shape) end
  return last
end

function queue.shift(array)
  local shape, length = getmetatable(array), array.length - 1
  local items, head = shape.items, shape.head
  local first = items[head]
  items[head], shape.head, array.length = false, head + 1, length
  if length == 0 then
    restore(shape)
  elseif head > length then
    shape.items, shape.head = table.move(items, head + 1, head + length, 0, {}), 0
  end
  return first
end

return queue
