local js = require("core.js")
local collection = require("builtins.collection")
local support = require("builtins.support")

local WEAK_KEYS, UNDEFINED = { __mode = "k" }, {}

local function new_entries() return setmetatable({}, WEAK_KEYS) end

local function can_be_held(key)
  return js.is_object(key) or (js.is_symbol(key) and not require("builtins.symbol").key_for(key))
end

local function weak_collection(name, adder, adder_length, complaint)
  local prototype, slot = support.tagged_object(name), js.slot(name)
  local define = support.members(prototype, name, slot)

  define(adder, adder_length, function(entries, this, key, value)
    if not can_be_held(key) then js.throw_type(complaint) end
    if value == nil then value = UNDEFINED end
    entries[key] = value
    return this
  end)

  define("has", 1, function(entries, _, key) return entries[key] ~= nil end)

  define("delete", 1, function(entries, _, key)
    if entries[key] == nil then return false end
    entries[key] = nil
    return true
  end)

  return collection.constructor(name, prototype, slot, new_entries, adder), define
end

local WeakSet = weak_collection("WeakSet", "add", 1, "Invalid value used in weak set")
local WeakMap, define = weak_collection("WeakMap", "set", 2, "Invalid value used as weak map key")

define("get", 1, function(entries, _, key)
  if entries[key] == UNDEFINED then return nil end
  return entries[key]
end)

return { WeakMap = WeakMap, WeakSet = WeakSet }
