local js = require("core.js")
local descriptors = require("builtins.descriptors")
local makers = require("core.makers")
local slots = require("builtins.slots")
local table_new = require("table.new")
local support = require("builtins.support")

local is_object, to_key, to_object, method, null = js.is_object, js.to_key, js.to_object, js.method, js.null

local EMPTY, USUAL_ENTRIES = js.shape_of_keys({}), 8

local prototype = js.prototypes.Object

local function call(_, value)
  return js.is_nullish(value) and js.new_object() or to_object(value)
end

local Object
Object = js.constructor({
  name = "Object", length = 1, prototype = prototype, call = call,
  construct = function(new_target, value)
    return new_target == Object and call(nil, value) or js.create_for(new_target, prototype)
  end,
})

-- Keys and values

local function collect(object, pick)
  local keys = js.own_keys(object)
  local picked = js.array(table_new(#keys, 1), 0)
  for index = 1, #keys do
    local key = keys[index]
    if not js.is_symbol(key) and js.is_enumerable(object, key) then js.push(picked, pick(key, object)) end
  end
  return picked
end

-- `element` is the Lua for what `pick` gives, with `KEY` for the key.
local function define_lister(name, pick, element)
  local function write_element(key, position)
    return (position == 1 and "[0] = " or "") .. string.gsub(element, "KEY", { KEY = string.format("%q", key) }) .. ", "
  end
  local function write(shape)
    local source = "function(object) return (setmetatable({%s length = %d}, DENSE)) end"
    local elements = makers.for_keys(shape, write_element)
    return (makers.compile(string.format(source, elements, shape.count), "pair", js.pair))
  end
  local field = name .. "_lister"
  method(Object, name, 1, function(_, value)
    local shape = type(value) == "table" and getmetatable(value)
    local list = shape and makers.if_often(field, write, shape, shape)
    if list then return (list(value)) end
    return (collect(to_object(value), pick))
  end)
end

define_lister("keys", js.key_to_value, "KEY")
define_lister("values", function(key, object) return object[key] end, "object[KEY]")
define_lister("entries", function(key, object) return (js.pair(js.key_to_value(key), object[key])) end,
  "pair(KEY, object[KEY])")

local function is_name(key) return not js.is_symbol(key) end

method(Object, "getOwnPropertyNames", 1, function(_, value)
  return descriptors.key_array(js.own_keys(to_object(value)), is_name)
end)

method(Object, "getOwnPropertySymbols", 1, function(_, value)
  return descriptors.key_array(js.own_keys(to_object(value)), js.is_symbol)
end)

method(Object, "hasOwn", 2, function(_, value, key) return js.has_own(to_object(value), to_key(key)) end)
method(Object, "is", 2, function(_, a, b) return js.same_value(a, b) end)

method(Object, "assign", 2, support.listed(function(_, objects, count)
  local target = to_object(objects[1])
  for index = 2, count do
    if not js.is_nullish(objects[index]) then
      local source = to_object(objects[index])
      for _, key in ipairs(js.own_keys(source)) do
        if js.is_enumerable(source, key) then js.set(target, key, source[key]) end
      end
    end
  end
  return target
end))

local function add_entry(object, key, value) js.create_property(object, to_key(key), value) end

method(Object, "fromEntries", 1, function(_, entries)
  local object = setmetatable(table_new(0, USUAL_ENTRIES), EMPTY)
  support.each_entry(entries, add_entry, object)
  return object
end)

method(Object, "groupBy", 2, function(_, items, callback)
  local groups = js.create(null)
  support.each_keyed(items, callback, function(name, item)
    local key = to_key(name)
    if groups[key] == nil then js.create_property(groups, key, js.new_array()) end
    js.push(groups[key], item)
  end)
  return groups
end)

js.borrows_second(Object.groupBy)

-- Descriptors

local function require_object(value, name)
  if not is_object(value) then js.throw_type("Object." .. name .. " called on non-object") end
  return value
end

local function define_properties(object, properties)
  local source, pending = to_object(properties), {}
  for _, key in ipairs(js.own_keys(source)) do
    if js.is_enumerable(source, key) then pending[#pending + 1] = { key, descriptors.from_object(source[key]) } end
  end
  for _, property in ipairs(pending) do js.define_or_throw(object, property[1], property[2]) end
  return object
end

method(Object, "defineProperty", 3, function(_, object, key, attributes)
  js.define_or_throw(require_object(object, "defineProperty"), to_key(key), descriptors.from_object(attributes))
  return object
end)

method(Object, "defineProperties", 2, function(_, object, properties)
  return define_properties(require_object(object, "defineProperties"), properties)
end)

method(Object, "getOwnPropertyDescriptor", 2, function(_, value, key)
  return descriptors.to_object(js.get_own(to_object(value), to_key(key)))
end)

method(Object, "getOwnPropertyDescriptors", 1, function(_, value)
  local object, all = to_object(value), js.new_object()
  for _, key in ipairs(js.own_keys(object)) do
    js.create_property(all, key, descriptors.to_object(js.get_own(object, key)))
  end
  return all
end)

-- Prototypes

local function set_prototype(value, parent)
  if js.is_nullish(value) then js.throw_type("Object.setPrototypeOf called on null or undefined") end
  if is_object(value) and support.is_prototype(parent) and not js.set_prototype(value, parent) then
    js.throw_type(js.is_extensible(value) and "Cyclic __proto__ value" or js.describe(value) .. " is not extensible")
  end
end

method(Object, "create", 2, function(_, parent, properties)
  local object = js.create(support.require_prototype(parent))
  return properties == nil and object or define_properties(object, properties)
end)

method(Object, "getPrototypeOf", 1, function(_, value) return js.get_prototype(to_object(value)) end)

method(Object, "setPrototypeOf", 2, function(_, value, parent)
  set_prototype(value, support.require_prototype(parent))
  return value
end)

-- Integrity

local SEALED, FROZEN = { configurable = false }, { configurable = false, writable = false }

local function lock(value, data_descriptor)
  if not is_object(value) then return value end
  js.prevent_extensions(value)
  for _, key in ipairs(js.own_keys(value)) do
    js.define_or_throw(value, key, js.get_own(value, key).has_value and data_descriptor or SEALED)
  end
  return value
end

local function is_locked(value, level)
  if not is_object(value) then return true end
  if js.is_extensible(value) then return false end
  for _, key in ipairs(js.own_keys(value)) do
    local own = js.get_own(value, key)
    if own.configurable or (level == FROZEN and own.writable) then return false end
  end
  return true
end

method(Object, "freeze", 1, function(_, value) return lock(value, FROZEN) end)
method(Object, "seal", 1, function(_, value) return lock(value, SEALED) end)
method(Object, "isFrozen", 1, function(_, value) return is_locked(value, FROZEN) end)
method(Object, "isSealed", 1, function(_, value) return is_locked(value, SEALED) end)
method(Object, "isExtensible", 1, function(_, value) return is_object(value) and js.is_extensible(value) end)

method(Object, "preventExtensions", 1, function(_, value)
  if is_object(value) then js.prevent_extensions(value) end
  return value
end)

-- Object.prototype

local WRAPPER_TAGS = { boolean = "Boolean", number = "Number", string = "String" }

local function builtin_tag(object)
  if js.is_array(object) then return "Array" end
  if type(object) == "function" then return "Function" end
  if js.is_error(object) then return "Error" end
  if js.get_slot(object, js.ARGUMENTS) then return "Arguments" end
  if js.get_slot(object, slots.DATE) then return "Date" end
  if js.get_slot(object, slots.REGEXP) then return "RegExp" end
  return WRAPPER_TAGS[type(js.get_slot(object, js.PRIMITIVE))] or "Object"
end

method(prototype, "toString", 0, function(this)
  if this == nil then return "[object Undefined]" end
  if this == null then return "[object Null]" end
  local object = to_object(this)
  local tag = object[js.symbols.toStringTag]
  return "[object " .. (type(tag) == "string" and tag or builtin_tag(object)) .. "]"
end)

method(prototype, "toLocaleString", 0, function(this) return this:toString() end)
method(prototype, "valueOf", 0, function(this) return to_object(this) end)

method(prototype, "hasOwnProperty", 1, function(this, name)
  local key = to_key(name)
  return js.has_own(to_object(this), key)
end)

method(prototype, "propertyIsEnumerable", 1, function(this, name)
  local key = to_key(name)
  return js.is_enumerable(to_object(this), key)
end)

method(prototype, "isPrototypeOf", 1, function(this, value)
  if not is_object(value) then return false end
  local object = to_object(this)
  repeat
    value = js.get_prototype(value)
  until value == object or value == null
  return value == object
end)

js.getter(prototype, "__proto__", function(this) return js.get_prototype(to_object(this)) end, set_prototype)

return { Object = Object, to_string = prototype.toString }
