-- Property descriptors: [[GetOwnProperty]] and [[DefineOwnProperty]].
local js = require("core.values")
local shapes = require("core.shapes")
local properties = require("core.properties")

local add, store, setmetatable = properties.add, properties.store, setmetatable
local type, rawget, rawset, getmetatable = type, rawget, rawset, getmetatable
local holder_of, same_value = shapes.holder_of, js.same_value

local PLAIN = { writable = true, enumerable = true, configurable = true }
local STRING_ELEMENT = { writable = false, enumerable = true, configurable = false }
local ABSENT = { writable = false, enumerable = false, configurable = false }

-- The attributes of an own property, without computing its value.
local function attributes_of(holder, key)
  local shape = getmetatable(holder)
  if shape.positions[key] then return shape.descriptors and shape.descriptors[key] or PLAIN end
  if type(key) ~= "number" or not properties.has_element(holder, shape, key) then return nil end
  return (shape.is_dense or shape.indexed.set) and PLAIN or STRING_ELEMENT
end
properties.attributes_of = attributes_of

function js.get_own(object, key)
  local holder = holder_of(object)
  local stored = attributes_of(holder, key)
  if not stored then return nil end
  local result = { enumerable = stored.enumerable, configurable = stored.configurable }
  if stored.is_accessor then
    result.has_get, result.has_set, result.get, result.set = true, true, stored.get, stored.set
  else
    result.has_value, result.value, result.writable = true, holder[key], stored.writable
  end
  return result
end

local function has_value(wanted) return wanted.has_value or wanted.value ~= nil end
local function has_get(wanted) return wanted.has_get or wanted.get ~= nil end
local function has_set(wanted) return wanted.has_set or wanted.set ~= nil end
local function is_accessor(wanted) return has_get(wanted) or has_set(wanted) end
local function is_data(wanted) return has_value(wanted) or wanted.writable ~= nil end

local function may_change(current, wanted)
  if current.configurable then return true end
  if wanted.configurable or wanted.enumerable == not current.enumerable then return false end
  if current.has_get then
    return not is_data(wanted)
      and (not has_get(wanted) or wanted.get == current.get)
      and (not has_set(wanted) or wanted.set == current.set)
  end
  if is_accessor(wanted) then return false end
  if current.writable then return true end
  return not wanted.writable and (not has_value(wanted) or same_value(wanted.value, current.value))
end

local function merged(current, wanted)
  local function pick(field, is_given)
    if is_given or wanted[field] ~= nil then return wanted[field] end
    return current[field]
  end
  local result = { enumerable = pick("enumerable"), configurable = pick("configurable"), writable = false }
  if is_accessor(wanted) or (current.has_get and not is_data(wanted)) then
    result.is_accessor, result.get, result.set = true, pick("get", wanted.has_get), pick("set", wanted.has_set)
  else
    result.value, result.writable = pick("value", wanted.has_value), pick("writable") or false
  end
  return result
end

-- Stores a property with no checks. `descriptor` is kept, and must not change afterwards.
local function install(holder, key, descriptor, value)
  local shape = shapes.own(holder)
  if not shape.positions[key] then shapes.append_key(shape, key) end
  shape.descriptors = shape.descriptors or {}
  shape.descriptors[key] = descriptor
  if not descriptor.writable then
    properties.guarded[type(key) == "number" and 0 or key] = true
    value = nil
  end
  store(holder, key, value)
end
properties.install = install

local function apply(holder, key, descriptor, exists)
  local shape, value = getmetatable(holder), descriptor.value
  if descriptor.writable then descriptor.value = nil end
  if not (descriptor.writable and descriptor.enumerable and descriptor.configurable) then
    if shape.is_array and (type(key) == "number" or key == "length" and not descriptor.writable) then
      js.make_sparse(holder, true)
      if key ~= "length" and key >= holder.length then rawset(holder, "length", key + 1) end
    end
    install(holder, key, descriptor, value)
  elseif exists then
    if shape.descriptors and shape.descriptors[key] then shapes.own(holder).descriptors[key] = nil end
    store(holder, key, value)
  else
    add(holder, shape, key, value, true)
  end
end

local function define_indexed(holder, indexed, index, wanted)
  if is_accessor(wanted) or wanted.writable == false or wanted.enumerable == false or wanted.configurable == false then
    return false
  end
  if index >= indexed.count(holder) then return false end
  if has_value(wanted) then indexed.set(holder, index, wanted.value) end
  return true
end

local function may_add(holder, shape, key)
  if not shape.is_extensible then return false end
  return not shape.is_array or type(key) ~= "number" or key < holder.length or rawget(holder, "length") ~= nil
end
properties.may_add = may_add

local function define_length(array, wanted)
  local length = js.to_array_length(wanted.value)
  local current = js.get_own(array, "length")
  wanted = setmetatable({ value = length }, { __index = wanted })
  if not may_change(current, wanted) then return false end
  if not current.writable then return true end
  local is_reached = js.resize(array, length)
  wanted.value = array.length
  apply(array, "length", merged(current, wanted), true)
  return is_reached
end

function js.define(object, key, wanted)
  local holder = holder_of(object)
  local shape = getmetatable(holder)
  if key == "length" and shape.is_array and has_value(wanted) then return define_length(holder, wanted) end
  local indexed = type(key) == "number" and shape.indexed
  if indexed and indexed.set then return define_indexed(holder, indexed, key, wanted) end
  local current = js.get_own(holder, key)
  if not current then
    if not may_add(holder, shape, key) then return false end
  elseif not may_change(current, wanted) then
    return false
  elseif indexed and not shape.positions[key] then
    return true
  end
  apply(holder, key, merged(current or ABSENT, wanted), current ~= nil)
  return true
end

function js.define_or_throw(object, key, wanted)
  if js.define(object, key, wanted) then return end
  if js.has_own(object, key) then js.throw_type("Cannot redefine property: " .. js.describe_key(key)) end
  js.throw_type("Cannot define property " .. js.describe_key(key) .. ", object is not extensible")
end

-- `is_computed` says that the key is probably data, and not worth a shared shape.
function js.create_property(object, key, value, is_computed)
  if type(object) == "table" then
    local shape = getmetatable(object)
    if shape.is_dense and key == object.length then return js.push(object, value) end
    if shape.is_extensible and not (shape.is_array or shape.indexed) then
      if not shape.positions[key] then return (add(object, shape, key, value, is_computed)) end
      if not shape.descriptors then return (store(object, key, value)) end
    end
  end
  local wanted = { has_value = true, value = value, writable = true, enumerable = true, configurable = true }
  js.define_or_throw(object, key, wanted)
end
