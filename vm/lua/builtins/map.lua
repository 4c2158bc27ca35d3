local js = require("core.js")
local collection = require("builtins.collection")
local ordered = require("builtins.ordered_table")
local support = require("builtins.support")

local MAP = require("builtins.slots").MAP
local pair = js.pair
local advance, get, has, set, state_of = ordered.advance, ordered.get, ordered.has, ordered.set, support.state_of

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

-- The hottest methods do without `define`, whose wrapper would be shared by them all.
js.method(prototype, "get", 1, function(this, key) return (get(state_of(this, MAP, "Map", "get"), key)) end)
js.method(prototype, "has", 1, function(this, key) return (has(state_of(this, MAP, "Map", "has"), key)) end)

js.method(prototype, "set", 2, function(this, key, value)
  set(state_of(this, MAP, "Map", "set"), key, value)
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
  return found, found and pair(key, value)
end)

js.hidden(prototype, js.symbols.iterator, prototype.entries)

js.borrows_first(prototype.forEach)
js.borrows_second(Map.groupBy)

return { Map = Map }
