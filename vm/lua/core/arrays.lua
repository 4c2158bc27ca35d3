-- Arrays. A dense one keeps its elements out of its shape; a sparse one lists each as a key.
local js = require("core.values")
local shapes = require("core.shapes")
local properties = require("core.properties")
local table_new = require("table.new")

local type, rawget, rawset, getmetatable, setmetatable = type, rawget, rawset, getmetatable, setmetatable

local DENSE_SHAPE = js.slot("dense shape")
-- A longer array that gains a hole stays sparse, or each hole would cost a pass over it.
local MAX_RECONVERTED = 32
-- Growing a table costs far more than starting it with room for this many.
local USUAL_ELEMENTS = 7

local function dense_shape(prototype)
  local parent = shapes.holder_of(prototype)
  local shape = rawget(parent, DENSE_SHAPE)
  if not shape then
    shape = shapes.new(prototype)
    shape.is_array, shape.is_dense = true, true
    shape.descriptors = { length = { writable = true, enumerable = false, configurable = false } }
    shapes.append_key(shape, "length")
    rawset(parent, DENSE_SHAPE, shape)
  end
  return shape
end

local DENSE = dense_shape(js.prototypes.Array)
js.DENSE = DENSE

local function array(elements, length)
  elements.length = length
  return (setmetatable(elements, DENSE))
end
js.array = array

function js.new_array()
  return (array(table_new(USUAL_ELEMENTS, 1), 0))
end

function js.pair(first, second)
  -- Saved bytecode keeps room only for the elements that are constants.
  local pair = { [0] = false, false, length = 2 }
  pair[0], pair[1] = first, second
  return (setmetatable(pair, DENSE))
end

function js.array_of(...)
  return (js.rest_array(...))
end

function js.array_from_list(list, count)
  count = count or #list
  local elements = table_new(count, 1)
  for index = 0, count - 1 do elements[index] = list[index + 1] end
  return array(elements, count)
end

function js.is_array(value)
  return type(value) == "table" and getmetatable(value).is_array
end

function js.is_dense(value)
  return type(value) == "table" and getmetatable(value).is_dense
end

local function push(dense, value)
  local length = dense.length
  rawset(dense, length, value)
  dense.length = length + 1
end
js.push = push

function js.list_from(array_like)
  if not js.is_object(array_like) then js.throw_type("CreateListFromArrayLike called on non-object") end
  local list, count = {}, js.length_of(array_like)
  if count > 2 ^ 27 then js.throw_range("Invalid array length") end
  for index = 0, count - 1 do list[index + 1] = array_like[index] end
  return list, count
end

-- `is_for_good` says that it is about to get something that a dense array cannot have.
function js.make_sparse(holder, is_for_good)
  local shape = shapes.own(holder)
  if shape.is_dense then
    for index = 0, holder.length - 1 do shapes.append_key(shape, index) end
    shape.is_dense, shape.may_become_dense = false, holder.length <= MAX_RECONVERTED
  end
  if is_for_good then shape.may_become_dense = false end
end

local function is_not_index(key)
  return type(key) ~= "number"
end

-- An array with keys beside its indices and `length` is left alone, which makes this test cheap.
local function make_dense_if_full(holder, shape)
  if not shape.may_become_dense or shape.count - shape.deleted ~= holder.length + 1 then return end
  shape.may_become_dense = false
  for index = 0, holder.length - 1 do
    if not shape.positions[index] then return end
  end
  if shape.parent then
    setmetatable(holder, dense_shape(shape.prototype))
  else
    shapes.retain_keys(shape, is_not_index)
    shape.is_dense = true
  end
end

-- Fills an array that has only holes, as `Array(n)` gives it. False for any other value.
function js.fill_holes(holder, value)
  local shape = getmetatable(holder)
  if not (js.is_array(holder) and shape.may_become_dense and shape.count == 1 and shape.parent) then return false end
  for index = 0, holder.length - 1 do rawset(holder, index, value) end
  setmetatable(holder, dense_shape(shape.prototype))
  return true
end

function js.add_element(holder, index, value)
  local shape = getmetatable(holder)
  if shape.is_dense then
    if index == holder.length then return push(holder, value) end
    js.make_sparse(holder)
  end
  shape = shapes.own(holder)
  shapes.append_key(shape, index)
  rawset(holder, index, value)
  if index >= holder.length then holder.length = index + 1 end
  make_dense_if_full(holder, shape)
end

function js.to_array_length(value)
  local length = js.to_uint32(value)
  if length ~= js.to_number(value) then js.throw_range("Invalid array length") end
  return length
end

-- The own indices of a sparse array from `from` on, in order.
local function indices_from(holder, from)
  local shape, indices = getmetatable(holder), {}
  if holder.length - from <= shape.count then
    for index = from, holder.length - 1 do
      if shape.positions[index] then indices[#indices + 1] = index end
    end
    return indices
  end
  for _, key in ipairs(js.own_keys(holder)) do
    if type(key) == "number" and key >= from then indices[#indices + 1] = key end
  end
  return indices
end

local function truncate_sparse(holder, length)
  local indices = indices_from(holder, length)
  for at = #indices, 1, -1 do
    local index = indices[at]
    if not properties.attributes_of(holder, index).configurable then
      holder.length = index + 1
      return false
    end
    shapes.remove_key(holder, index)
    properties.store(holder, index, nil)
  end
  holder.length = length
  make_dense_if_full(holder, getmetatable(holder))
  return true
end

-- Sets a writable `length`. False if an element that cannot be deleted stopped it.
function js.resize(holder, length)
  if length > holder.length then
    js.make_sparse(holder)
  elseif getmetatable(holder).is_dense then
    for index = length, holder.length - 1 do rawset(holder, index, nil) end
  else
    return truncate_sparse(holder, length)
  end
  holder.length = length
  return true
end

function js.sparse_array(length, prototype)
  if length >= 2 ^ 32 then js.throw_range("Invalid array length") end
  local result = setmetatable({ length = 0 }, prototype and dense_shape(prototype) or DENSE)
  js.resize(result, length)
  return result
end
