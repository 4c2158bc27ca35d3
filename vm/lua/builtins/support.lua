-- Steps that many built-ins share.

local js = require("core.js")

local type, to_integer, get_slot = type, js.to_integer, js.get_slot

local support = {}

support.MAX_SAFE_INTEGER = 2 ^ 53 - 1

function support.callable(value)
  if type(value) ~= "function" then js.throw_type(js.describe(value) .. " is not a function") end
  return value
end

function support.incompatible(method, receiver)
  js.throw_type("Method " .. method .. " called on incompatible receiver " .. js.describe(receiver))
end

-- What `this` keeps in `slot`, for the member `key` of `class`.
local function state_of(this, slot, class, key)
  local state = get_slot(this, slot)
  if state == nil then
    support.incompatible(class .. ".prototype." .. (js.is_symbol(key) and js.describe(key) or key), this)
  end
  return state
end
support.state_of = state_of

-- Gives `define(key, length, f)` and `define_getter(key, get, set)` for the prototype of `class`, whose
-- instances keep their state in `slot`. Each function is called with that state, then `this`.
function support.members(prototype, class, slot)
  local function with_state(key, f)
    return function(this, ...) return f(state_of(this, slot, class, key), this, ...) end
  end
  local function define(key, length, f) js.method(prototype, key, length, with_state(key, f)) end
  local function define_getter(key, get, set)
    js.getter(prototype, key, with_state(key, get), set and with_state(key, set))
  end
  return define, define_getter
end

-- A new object for `new_target` that keeps `state` in `slot`.
function support.instance(new_target, prototype, slot, state)
  return (rawset(new_target and js.create_for(new_target, prototype) or js.create(prototype), slot, state))
end

-- A prototype whose instances print as `[object name]`.
function support.tagged_object(name)
  local object = js.new_object()
  js.tag(object, name)
  return object
end

function support.is_prototype(value)
  return value == js.null or js.is_object(value)
end

function support.require_prototype(value)
  if not support.is_prototype(value) then
    js.throw_type("Object prototype may only be an Object or null: " .. js.describe(value))
  end
  return value
end

function support.prototype_for(new_target, default)
  local prototype = new_target.prototype
  return js.is_object(prototype) and prototype or default
end

function support.species_is_self(constructor)
  js.getter(constructor, js.symbols.species, function(this) return this end)
end

function support.species_constructor(object, default)
  local constructor = object.constructor
  if constructor == nil then return default end
  if not js.is_object(constructor) then js.throw_type("The .constructor property is not an object") end
  local species = constructor[js.symbols.species]
  if js.is_nullish(species) then return default end
  if not js.is_constructor(species) then
    js.throw_type("object.constructor[Symbol.species] is not a constructor")
  end
  return species
end

-- The primitive of type `kind` that `this` is or wraps.
function support.this_primitive(this, kind, class, method)
  local value = get_slot(this, js.PRIMITIVE)
  if value == nil then value = this end
  if js.typeof(value) ~= kind then
    js.throw_type(class .. ".prototype." .. method .. " requires that 'this' be a " .. class)
  end
  return value
end

function support.clamp(index, length)
  if index <= 0 then return 0 end
  return index < length and index or length
end

-- A position in 0..length, counted from the end when negative.
function support.relative_index(value, length, default)
  if value == nil then return default end
  local index = to_integer(value)
  return (support.clamp(index < 0 and length + index or index, length))
end

function support.relative_range(from, to, length)
  return support.relative_index(from, length, 0), support.relative_index(to, length, length)
end

-- The index that `at` reads, or nil when it is out of range.
function support.index_at(value, length)
  local index = to_integer(value)
  if index < 0 then index = index + length end
  if index >= 0 and index < length then return index end
end

function support.is_finite(number)
  return number - number == 0
end

function support.unsupported(what)
  js.throw_type(what .. " is not supported in workflows")
end

-- A constructor that only says that `name` is not supported.
function support.refuse(name, prototype)
  local function fail() support.unsupported(name) end
  return js.constructor({
    name = name, length = 1, prototype = prototype or js.new_object(), call = fail, construct = fail,
  })
end

-- Wraps `f(this, list, count)` as a function of any number of arguments.
function support.listed(f)
  return js.variadic(function(this, ...) return f(this, js.pack(...)) end, f)
end

-- The record of an object that is itself an iterator.
function support.direct_iterator(iterator)
  if not js.is_object(iterator) then js.throw_type(js.describe(iterator) .. " is not an object") end
  return js.iterator_record(iterator)
end

local function next_value(record)
  js.poll()
  local found, value = js.step(record)
  return found or nil, value
end

-- For `for _, value in values(record)`. Leaving the loop does not close the iterator.
function support.values(record)
  return next_value, record
end

local function add_entry(entry, add, target)
  if not js.is_object(entry) then
    js.throw_type("Iterator value " .. js.describe(entry) .. " is not an entry object")
  end
  add(target, entry[0], entry[1])
end

-- Calls `add(target, key, value)` for each pair that `iterable` gives.
function support.each_entry(iterable, add, target)
  js.for_each(iterable, add_entry, add, target)
end

-- Calls `add(key, item)` for each of `items`, with the key that `callback` gives it.
function support.each_keyed(items, callback, add)
  support.callable(callback)
  local index = 0
  js.for_each(items, function(item)
    add(callback(nil, item, index), item)
    index = index + 1
  end)
end

return support
