local js = require("core.js")
local collection = require("builtins.collection")
local ordered = require("builtins.ordered_table")
local support = require("builtins.support")

local MAP = require("builtins.slots").MAP
local advance, get, set = ordered.advance, ordered.get, ordered.set

local prototype = support.tagged_object("Map")
local Map = collection.constructor("Map", prototype, MAP, ordered.new, "set")
local define, define_iterator = collection.ordered_members("Map", prototype, MAP)

support.species_is_self(Map)

js.method(Map, "groupBy", 2, function(_, items, callback)
  local groups = ordered.new()
  support.each_keyed(items, callback, function(key, item)
    if get(groups, key) == nil then set(groups, key, js.new_array()) end
    js.push(get(groups, key), item)
  end)
  return support.instance(nil, prototype, MAP, groups)
end)

define("get", 1, function(entries, _, key) return get(entries, key) end)

define("set", 2, function(entries, this, key, value)
  set(entries, key, value)
  return this
end)

define("forEach", 1, function(entries, this, callback, receiver)
  support.callable(callback)
  for _, key, value in ordered.each(entries) do callback(receiver, value, key, this) end
end)

define_iterator("keys", advance)

define_iterator("values", function(cursor)
  local found, _, value = advance(cursor)
  return found, value
end)

define_iterator("entries", function(cursor)
  local found, key, value = advance(cursor)
  return found, found and support.pair(key, value)
end)

js.hidden(prototype, js.symbols.iterator, prototype.entries)

js.borrows_first(prototype.forEach)
js.borrows_second(Map.groupBy)

return { Map = Map }
