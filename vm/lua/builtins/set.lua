local js = require("core.js")
local collection = require("builtins.collection")
local ordered = require("builtins.ordered_table")
local support = require("builtins.support")

local SET = require("builtins.slots").SET
local add, delete, each, has = ordered.set, ordered.delete, ordered.each, ordered.has
local state_of = support.state_of

local prototype = support.tagged_object("Set")
local Set = collection.constructor("Set", prototype, SET, ordered.new, "add")
local define, define_iterator = collection.ordered_members("Set", prototype, SET)

support.species_is_self(Set)

-- The hottest methods do without `define`, whose wrapper would be shared by them all.
js.method(prototype, "has", 1, function(this, item) return (has(state_of(this, SET, "Set", "has"), item)) end)

js.method(prototype, "add", 1, function(this, item)
  add(state_of(this, SET, "Set", "add"), item)
  return this
end)

define("forEach", 1, function(items, this, callback, receiver)
  support.callable(callback)
  for _, item in each(items) do callback(receiver, item, item, this) end
end)

js.borrows_first(prototype.forEach)

define_iterator("values", ordered.advance)

define_iterator("entries", function(cursor)
  local found, item = ordered.advance(cursor)
  return found, found and js.pair(item, item)
end)

js.hidden(prototype, "keys", prototype.values)
js.hidden(prototype, js.symbols.iterator, prototype.values)

-- The other side of an operation may be any object with `size`, `has` and `keys`.
local function set_like(object)
  if not js.is_object(object) then js.throw_type(js.describe(object) .. " is not a set-like object") end
  local size = js.to_number(object.size)
  if size ~= size then js.throw_type("The .size property must be a number") end
  size = js.to_integer(size)
  if size < 0 then js.throw_range("The .size property must not be negative") end
  local contains = support.callable(object.has)
  local keys = support.callable(object.keys)
  return {
    size = size,
    has = function(item) return js.truthy(contains(object, item)) end,
    keys = function() return support.direct_iterator(keys(object)) end,
  }
end

-- Whether `test` holds for each value of an iterator, which is closed at the first failure.
local function holds_for_all(iterator, test)
  for _, item in support.values(iterator) do
    if not test(item) then
      js.close(iterator)
      return false
    end
  end
  return true
end

local function define_operation(name, operate)
  define(name, 1, function(items, _, other)
    local result = operate(items, set_like(other))
    return type(result) == "table" and support.instance(nil, prototype, SET, result) or result
  end)
end

define_operation("union", function(items, other)
  local keys, result = other.keys(), ordered.copy(items)
  for _, item in support.values(keys) do add(result, item) end
  return result
end)

define_operation("intersection", function(items, other)
  local result = ordered.new()
  if items.size <= other.size then
    for _, item in each(items) do
      if other.has(item) then add(result, item) end
    end
  else
    for _, item in support.values(other.keys()) do
      if has(items, item) then add(result, item) end
    end
  end
  return result
end)

define_operation("difference", function(items, other)
  local result = ordered.copy(items)
  if items.size <= other.size then
    for _, item in each(result) do
      if other.has(item) then delete(result, item) end
    end
  else
    for _, item in support.values(other.keys()) do delete(result, item) end
  end
  return result
end)

define_operation("symmetricDifference", function(items, other)
  local keys, result = other.keys(), ordered.copy(items)
  for _, item in support.values(keys) do
    if has(items, item) then delete(result, item) else add(result, item) end
  end
  return result
end)

define_operation("isSubsetOf", function(items, other)
  if items.size > other.size then return false end
  for _, item in each(items) do
    if not other.has(item) then return false end
  end
  return true
end)

define_operation("isSupersetOf", function(items, other)
  return items.size >= other.size and holds_for_all(other.keys(), function(item) return has(items, item) end)
end)

define_operation("isDisjointFrom", function(items, other)
  if items.size > other.size then return holds_for_all(other.keys(), function(item) return not has(items, item) end) end
  for _, item in each(items) do
    if other.has(item) then return false end
  end
  return true
end)

return { Set = Set }
