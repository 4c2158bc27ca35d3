-- Makes `text += more` take time in proportion to `more`.
--
-- A rope is the first `size` bytes of a buffer that only grows, so it never changes. Ropes are not
-- values: they live only in variables that are appended to, whose reads the code generator wraps in
-- `flat`, in private fields and in deferred properties.
local js = require("core.values")
local properties = require("core.properties")
local ffi = require("ffi")

local type, rawget, getmetatable, setmetatable = type, rawget, getmetatable, setmetatable
local add, to_addend, DEFERRED = js.add, js.to_addend, properties.DEFERRED

-- Shorter strings are quicker to copy.
local MIN_ROPE_BYTES = 256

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

function js.flat(value)
  if getmetatable(value) == Rope then return (flatten(value)) end
  return value
end

local function extend(buffer, units, addend)
  local size = #buffer + #addend
  js.check_string_size(size)
  buffer:put(addend)
  units = units + js.count_units(addend, #addend)
  return (setmetatable({ buffer = buffer, size = size, units = units, text = false }, Rope))
end

local function append(left, right)
  if getmetatable(left) == Rope then
    right = to_addend(right)
    if #left.buffer == left.size then return (extend(left.buffer, left.units, right)) end
    left = flatten(left)
  elseif type(left) ~= "string" or #left < MIN_ROPE_BYTES then
    return (add(left, right))
  end
  return (extend(js.new_buffer():put(left), js.string_length(left), to_addend(right)))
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

-- `object[key] = value`, where the value may be a rope.
function js.poke(object, key, value)
  if getmetatable(value) == Rope then
    if type(object) == "table" and type(key) == "string" and key ~= "length" then
      local attributes = properties.attributes_of(object, key)
      if attributes and attributes.writable then return properties.defer(object, key, value) end
    end
    value = flatten(value)
  end
  js.set(object, key, value)
end
