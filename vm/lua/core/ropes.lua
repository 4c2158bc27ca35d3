-- Makes `text += more` take time in proportion to `more`.
--
-- A rope is the first `size` bytes of a buffer that only grows, so it never changes. Ropes are not
-- values: they live only in variables that are appended to, whose reads the code generator wraps in
-- `flat`, in private fields, in deferred properties and in the total of a `reduce`.
local js = require("core.values")
local properties = require("core.properties")
local ffi = require("ffi")

local check_string_size, new_buffer, set, string_length = js.check_string_size, js.new_buffer, js.set, js.string_length
local type, rawget, getmetatable, setmetatable = type, rawget, getmetatable, setmetatable
local add, to_addend, DEFERRED = js.add, js.to_addend, properties.DEFERRED

-- Shorter strings are quicker to copy.
local MIN_ROPE_BYTES = 256
local MIN_ELEMENT_BYTES = 1024

local Rope = {}

local function flatten(rope)
  local text = rope.text
  if not text then
    text = ffi.string(rope.buffer:ref(), rope.size)
    rope.text = text
  end
  return text
end
js.flatten = flatten

local function flat(value)
  if getmetatable(value) == Rope then return (flatten(value)) end
  return value
end
js.flat = flat

-- `${value}`, where the value and the result may be ropes.
function js.to_text(value)
  if getmetatable(value) == Rope then return value end
  return (js.to_string(value))
end

-- The callbacks that take a rope as their first argument, and may return one if `this` is `FOLDING`.
local FOLDING = {}
js.folds, js.FOLDING = setmetatable({}, { __mode = "k" }), FOLDING

function js.fold_result(this, value)
  if this == FOLDING then return value end
  return (flat(value))
end

local function new_rope(buffer, units)
  return (setmetatable({ buffer = buffer, size = #buffer, units = units, text = false }, Rope))
end

-- Whether `value` is a rope that ends where its buffer does.
local function may_grow(value)
  return getmetatable(value) == Rope and #value.buffer == value.size
end
js.may_grow = may_grow

-- Such a rope, with what has since been put in its buffer.
local function grown(rope, buffer)
  check_string_size(#buffer)
  return (new_rope(buffer, rope.units + js.count_units(buffer:ref() + rope.size, #buffer - rope.size)))
end
js.grown = grown

local function append(left, right)
  if getmetatable(left) ~= Rope and (type(left) ~= "string" or #left < MIN_ROPE_BYTES) then
    return (add(left, right))
  end
  right = to_addend(right)
  if not may_grow(left) then
    local text = flat(left)
    left = new_rope(new_buffer():put(text), string_length(text))
  end
  check_string_size(left.size + #right)
  return (grown(left, left.buffer:put(right)))
end
js.append = append

-- `value.length`, where the value may be a rope.
function js.rope_length(value)
  if getmetatable(value) == Rope then return value.units end
  return value.length
end

-- `object[key]`, or the rope that stands for it.
function js.peek(object, key)
  local deferred = type(object) == "table" and rawget(object, DEFERRED)
  local rope = deferred and deferred[key]
  if rope and getmetatable(rope) == Rope then return rope end
  return object[key]
end

-- Only a key that the shape lists can be deferred, which an index of a dense array is not. Listing
-- them slows the array for good, so it waits until copying the text would cost more.
local function may_defer(object, key, rope)
  if type(object) ~= "table" or key == "length" then return false end
  local shape, attributes = getmetatable(object), properties.attributes_of(object, key)
  if not (attributes and attributes.writable) then return false end
  if shape.is_array and not shape.indexed and type(key) == "number" then
    if shape.is_dense and rope.size < MIN_ELEMENT_BYTES + object.length then return false end
    js.make_sparse(object, true)
    return true
  end
  return shape.positions[key] ~= nil
end

-- `object[key] = value`, where the value may be a rope.
function js.poke(object, key, value)
  if getmetatable(value) == Rope then
    if may_defer(object, key, value) then return properties.defer(object, key, value) end
    value = flatten(value)
  end
  set(object, key, value)
end
