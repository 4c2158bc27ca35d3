-- What Map, Set and their weak kin have in common.

local js = require("core.js")
local ordered = require("builtins.ordered_table")
local support = require("builtins.support")

local collection = {}

local function add_item(item, add, instance) add(instance, item) end

-- A constructor that passes each item of its argument to the method `adder`: "add" or "set".
function collection.constructor(name, prototype, slot, new_state, adder)
  return js.constructor({
    name = name, length = 0, prototype = prototype,
    construct = function(new_target, items)
      local instance = support.instance(new_target, prototype, slot, new_state())
      if js.is_nullish(items) then return instance end
      local add = support.callable(instance[adder])
      if adder == "set" then
        support.each_entry(items, add, instance)
      else
        js.for_each(items, add_item, add, instance)
      end
      return instance
    end,
  })
end

-- Defines the members that Map and Set share. Gives `define`, and a function that defines a method
-- which iterates with `step`.
function collection.ordered_members(name, prototype, slot)
  local define, define_getter = support.members(prototype, name, slot)
  local _, make_iterator = js.iterator_kind(name .. " Iterator")
  define("delete", 1, function(entries, _, key) return ordered.delete(entries, key) end)
  define("clear", 0, ordered.clear)
  define_getter("size", function(entries) return entries.size end)
  return define, function(key, step)
    define(key, 0, function(entries) return make_iterator(step, ordered.cursor(entries)) end)
  end
end

return collection
