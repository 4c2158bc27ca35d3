local js = require("core.js")
local descriptors = require("builtins.descriptors")
local support = require("builtins.support")

local to_key = js.to_key

local Reflect = support.tagged_object("Reflect")

local function define(name, length, f)
  js.method(Reflect, name, length, function(_, target, ...)
    if not js.is_object(target) then js.throw_type("Reflect." .. name .. " called on non-object") end
    return f(target, ...)
  end)
end

-- The first of the optional arguments, if there is one.
local function given_or(default, ...)
  if select("#", ...) == 0 then return default end
  return (...)
end

local function find_property(object, key)
  while object ~= js.null do
    local own = js.get_own(object, key)
    if own then return own end
    object = js.get_prototype(object)
  end
end

define("apply", 3, function(f, this, arguments) return js.apply(support.callable(f), this, js.list_from(arguments)) end)

define("construct", 2, function(f, arguments, ...)
  local new_target = given_or(f, ...)
  if not js.is_constructor(f) then js.throw_type(js.describe(f) .. " is not a constructor") end
  if not js.is_constructor(new_target) then js.throw_type(js.describe(new_target) .. " is not a constructor") end
  return js.construct_list(f, new_target, js.list_from(arguments))
end)

define("defineProperty", 3, function(target, key, attributes)
  return js.define(target, to_key(key), descriptors.from_object(attributes))
end)

define("deleteProperty", 2, function(target, name)
  local key = to_key(name)
  local own = js.get_own(target, key)
  if own and not own.configurable then return false end
  js.delete(target, key)
  return true
end)

define("get", 2, function(target, key, ...) return js.get_from(target, to_key(key), given_or(target, ...)) end)

define("set", 3, function(target, name, value, ...)
  local key, receiver = to_key(name), given_or(target, ...)
  local found = find_property(target, key)
  if found and found.set then
    found.set(receiver, value)
    return true
  end
  if (found and not found.writable) or not js.is_object(receiver) then return false end
  local own = js.get_own(receiver, key)
  if own then return own.writable == true and js.define(receiver, key, { has_value = true, value = value }) end
  return js.define(receiver, key, {
    has_value = true, value = value, writable = true, enumerable = true, configurable = true,
  })
end)

define("getOwnPropertyDescriptor", 2, function(target, key)
  return descriptors.to_object(js.get_own(target, to_key(key)))
end)

define("getPrototypeOf", 1, js.get_prototype)
define("has", 2, js.has)
define("isExtensible", 1, js.is_extensible)
define("ownKeys", 1, function(target) return descriptors.key_array(js.own_keys(target)) end)

define("preventExtensions", 1, function(target)
  js.prevent_extensions(target)
  return true
end)

define("setPrototypeOf", 2, function(target, parent)
  return js.set_prototype(target, support.require_prototype(parent))
end)

return { Reflect = Reflect }
