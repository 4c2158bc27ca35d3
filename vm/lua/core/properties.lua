-- Where an own property's value is kept.
--
-- A writable value is a raw field. A key of the shape with no raw field is read-only or an
-- accessor (see its descriptor), deferred (see below), or else `undefined`.
local js = require("core.values")
local shapes = require("core.shapes")

local type, rawget, rawset, getmetatable = type, rawget, rawset, getmetatable
local add_key = shapes.add_key

local properties = {}

-- Maps keys to values that are yet to be made: each is a function, or a rope.
local DEFERRED = js.slot("deferred")
properties.DEFERRED = DEFERRED

-- Every key that is, or on a prototype yet to be loaded will be, an accessor or read-only on some
-- object. Adding any other key needs no look at the prototypes. The key 0 stands for all indices.
local guarded = {
  ["__proto__"] = true, name = true, length = true, caller = true, arguments = true, constructor = true,
  [js.symbols.toStringTag] = true, [js.symbols.hasInstance] = true, [js.symbols.unscopables] = true,
}
properties.guarded = guarded

local function store(holder, key, value)
  local deferred = rawget(holder, DEFERRED)
  if deferred then deferred[key] = nil end
  rawset(holder, key, value)
end
properties.store = store

function properties.defer(holder, key, source)
  local deferred = rawget(holder, DEFERRED)
  if not deferred then
    deferred = {}
    rawset(holder, DEFERRED, deferred)
  end
  deferred[key] = source
  rawset(holder, key, nil)
end

-- The value of a key that `shape` has.
function properties.read(holder, shape, key, receiver)
  local value = rawget(holder, key)
  if value ~= nil then return value end
  local descriptor = shape.descriptors and shape.descriptors[key]
  if descriptor and not descriptor.writable then
    local get = descriptor.get
    if get then return (get(receiver)) end
    return descriptor.value
  end
  local deferred = rawget(holder, DEFERRED)
  local source = deferred and deferred[key]
  if not source then return nil end
  if type(source) == "function" then value = source(holder, key) else value = js.flatten(source) end
  store(holder, key, value)
  return value
end

-- Whether `index` is an element that is stored outside the shape's keys.
local function has_element(holder, shape, index)
  if shape.is_dense then return index < holder.length end
  return shape.indexed and index < shape.indexed.count(holder)
end
properties.has_element = has_element

function properties.has(holder, key)
  local shape = getmetatable(holder)
  return shape.positions[key] ~= nil or (type(key) == "number" and has_element(holder, shape, key))
end

-- Adds a plain property that `holder` lacks.
function properties.add(holder, shape, key, value, is_computed)
  if shape.is_array and type(key) == "number" then return js.add_element(holder, key, value) end
  add_key(holder, shape, key, is_computed)
  rawset(holder, key, value)
end

return properties
