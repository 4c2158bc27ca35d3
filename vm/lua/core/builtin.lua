-- Defines properties in the way that built-ins have them.
local js = require("core.values")
local shapes = require("core.shapes")
local properties = require("core.properties")

local holder_of, install = shapes.holder_of, properties.install

local HIDDEN = { writable = true, enumerable = false, configurable = true }
local LOCKED = { writable = true, enumerable = false, configurable = false }

function js.hidden(object, key, value)
  install(holder_of(object), key, HIDDEN, value)
end

-- Writable, and there for good.
function js.permanent(object, key, value)
  install(holder_of(object), key, LOCKED, value)
end

function js.constant(object, key, value)
  install(holder_of(object), key, { value = value, writable = false, enumerable = false, configurable = false })
end

-- Not writable, but it can be redefined.
function js.read_only(object, key, value)
  install(holder_of(object), key, { value = value, writable = false, enumerable = false, configurable = true })
end

function js.tag(object, name)
  js.read_only(object, js.symbols.toStringTag, name)
end

function js.define_lazy(object, key, compute)
  js.hidden(object, key, nil)
  properties.defer(holder_of(object), key, compute)
end

-- The name that a function gets from the key it is defined under.
function js.name_for_key(key)
  if not js.is_symbol(key) then return js.key_to_value(key) end
  local description = js.symbol_description(key)
  return description and "[" .. description .. "]" or ""
end

function js.method(object, key, length, body)
  js.hidden(object, key, js.fn(js.name_for_key(key), length, body))
  return body
end

function js.getter(object, key, get, set)
  local name = js.name_for_key(key)
  install(holder_of(object), key, {
    is_accessor = true,
    get = js.fn("get " .. name, 0, get),
    set = set and js.fn("set " .. name, 1, set),
    writable = false,
    enumerable = false,
    configurable = true,
  })
end

function js.constructor(spec)
  local name = spec.name
  local constructor = spec.call or function() js.throw_type("Constructor " .. name .. " requires 'new'") end
  js.fn(name, spec.length or 0, constructor)
  js.set_construct(constructor, spec.construct)
  if spec.prototype then
    js.constant(constructor, "prototype", spec.prototype)
    js.hidden(spec.prototype, "constructor", constructor)
  end
  return constructor
end
