-- Steps that the methods of strings and regular expressions share.

local js = require("core.js")
local slots = require("builtins.slots")
local table_new = require("table.new")

local get_slot, is_nullish, is_object = js.get_slot, js.is_nullish, js.is_object
local byte, find, sub, type = string.byte, string.find, string.sub, type

local USUAL_PIECES = 7

local text = {}

function text.require_coercible(this, name)
  if is_nullish(this) then js.throw_type("String.prototype." .. name .. " called on null or undefined") end
end

-- `this` as a string.
function text.of(this, name)
  if type(this) == "string" then return this end
  text.require_coercible(this, name)
  return js.to_string(this)
end

function text.is_regexp(value)
  if not is_object(value) then return false end
  local matcher = value[js.symbols.match]
  if matcher ~= nil then return js.truthy(matcher) end
  return get_slot(value, slots.REGEXP) ~= nil
end

function text.split_limit(limit)
  return limit == nil and 2 ^ 32 - 1 or js.to_uint32(limit)
end

-- The array of at most `limit` pieces between the separators, which are not empty.
function text.split(s, separator, limit)
  local pieces, count, from = table_new(USUAL_PIECES, 1), 0, 1
  while count < limit do
    local at = find(s, separator, from, true)
    pieces[count] = sub(s, from, at and at - 1 or #s)
    count = count + 1
    if not at then break end
    from = at + #separator
  end
  return (js.array(pieces, count))
end

-- The size in bytes of the code unit that starts at byte `at`, from 1.
function text.unit_size(s, at)
  local lead = byte(s, at)
  return lead < 0x80 and 1 or lead < 0xE0 and 2 or 3
end

-- Whether the surrogate pair of a character beyond U+FFFF starts at byte `at`.
function text.is_pair(s, at)
  local lead, high, _, next_lead, low = byte(s, at, at + 4)
  return lead == 0xED and next_lead == 0xED and high >= 0xA0 and high < 0xB0 and low >= 0xB0
end

return text
