-- The table behind Map and Set: keys in the order of insertion, safe to change while it is iterated.
--
-- A deletion leaves a gap. When the gaps outnumber the entries, those move to a new list, and the old
-- list points at it, so that a cursor can work out its new position.

local table_new = require("table.new")

local UNDEFINED, NAN, GAP = {}, {}, {}
local FEW_GAPS = 16
-- Growing a table to this size costs far more than starting with it.
local ROOM = 8

local ordered = {}

local function encode(key)
  if key == nil then return UNDEFINED end
  if key ~= key then return NAN end
  return key == 0 and 0 or key
end

local function decode(key)
  if key == UNDEFINED then return nil end
  return key == NAN and 0 / 0 or key
end

function ordered.new()
  return {
    positions = table_new(0, ROOM), keys = table_new(ROOM, 0), values = table_new(ROOM, 0),
    first = 1, last = 0, size = 0,
  }
end

-- Sets have no use for `value`.
local function append(entries, key, value)
  local position = entries.last + 1
  entries.last, entries.size = position, entries.size + 1
  entries.positions[key], entries.keys[position] = position, key
  if value ~= nil then entries.values[position] = value end
end

local function start_new_list(entries)
  local keys = {}
  entries.keys.successor = keys
  entries.positions, entries.keys, entries.values = {}, keys, {}
  entries.first, entries.last, entries.size = 1, 0, 0
end

local function compact(entries)
  local keys, values, first, last = entries.keys, entries.values, entries.first, entries.last
  start_new_list(entries)
  for position = first, last do
    if keys[position] ~= GAP then append(entries, keys[position], values[position]) end
  end
end

function ordered.has(entries, key)
  return entries.positions[encode(key)] and true or false
end

function ordered.get(entries, key)
  local position = entries.positions[encode(key)]
  if position then return entries.values[position] end
  return nil
end

function ordered.set(entries, key, value)
  key = encode(key)
  local position = entries.positions[key]
  if not position then
    append(entries, key, value)
  elseif value ~= entries.values[position] or value == 0 then
    entries.values[position] = value
  end
end

function ordered.delete(entries, key)
  key = encode(key)
  local keys, position = entries.keys, entries.positions[key]
  if not position then return false end
  -- Not nil: a nearly full Lua table would rehash for each insertion that follows a deletion.
  entries.positions[key] = false
  keys[position], entries.values[position], entries.size = GAP, nil, entries.size - 1
  while keys[entries.first] == GAP do entries.first = entries.first + 1 end
  if entries.last > 2 * entries.size + FEW_GAPS then compact(entries) end
  return true
end

function ordered.clear(entries)
  for position = entries.first, entries.last do entries.keys[position] = GAP end
  start_new_list(entries)
end

function ordered.cursor(entries)
  return { entries = entries, keys = entries.keys, position = entries.first - 1 }
end

local function catch_up(cursor)
  local keys, passed = cursor.keys, 0
  for position = 1, cursor.position do
    if keys[position] ~= GAP then passed = passed + 1 end
  end
  cursor.keys, cursor.position = keys.successor, passed
end

-- Gives true, a key and its value, or false.
function ordered.advance(cursor)
  local entries = cursor.entries
  if not entries then return false end
  while cursor.keys ~= entries.keys do catch_up(cursor) end
  local keys, position = cursor.keys, cursor.position + 1
  while keys[position] == GAP do position = position + 1 end
  if position > entries.last then
    cursor.entries = false
    return false
  end
  cursor.position = position
  return true, decode(keys[position]), entries.values[position]
end

-- For `for _, key, value in ordered.each(entries)`.
local function next_entry(cursor)
  local found, key, value = ordered.advance(cursor)
  return found or nil, key, value
end

function ordered.each(entries)
  return next_entry, ordered.cursor(entries)
end

function ordered.copy(entries)
  local copy = ordered.new()
  for _, key, value in ordered.each(entries) do ordered.set(copy, key, value) end
  return copy
end

return ordered
