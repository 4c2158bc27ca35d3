-- The methods that look for one string in another. No code unit's bytes occur inside another's, so
-- they search bytes.

local js = require("core.js")
local native = require("native")
local support = require("builtins.support")
local text = require("builtins.string.text")

local byte_offset, string_length, to_integer, to_number = js.byte_offset, js.string_length, js.to_integer, js.to_number
local unit_index, holds_at, type = js.unit_index, native.holds_at, type
local method, text_of, to_string = js.method, text.of, js.to_string
local find = string.find

local prototype = js.prototypes.String

-- The byte offset of a position that a script gave.
local function offset_of(s, position, default)
  if position == nil then return default end
  return byte_offset(s, support.clamp(to_integer(position), string_length(s)))
end

local function plain_text(value, name)
  if type(value) == "string" then return value end
  if text.is_regexp(value) then
    js.throw_type("First argument to String.prototype." .. name .. " must not be a regular expression")
  end
  return to_string(value)
end

method(prototype, "indexOf", 1, function(this, wanted, position)
  local s = text_of(this, "indexOf")
  local at = find(s, to_string(wanted), offset_of(s, position, 0) + 1, true)
  return at and unit_index(s, at - 1) or -1
end)

method(prototype, "lastIndexOf", 1, function(this, value, position)
  local s, wanted, limit = text_of(this, "lastIndexOf"), to_string(value), to_number(position)
  local count = limit ~= limit and #s or math.min(offset_of(s, limit) + #wanted, #s)
  local offset = native.find_last(s, count, wanted)
  return offset < 0 and -1 or unit_index(s, offset)
end)

method(prototype, "includes", 1, function(this, wanted, position)
  local s = text_of(this, "includes")
  return find(s, plain_text(wanted, "includes"), offset_of(s, position, 0) + 1, true) ~= nil
end)

method(prototype, "startsWith", 1, function(this, value, position)
  local s, wanted = text_of(this, "startsWith"), plain_text(value, "startsWith")
  return (holds_at(s, offset_of(s, position, 0), wanted))
end)

method(prototype, "endsWith", 1, function(this, value, position)
  local s, wanted = text_of(this, "endsWith"), plain_text(value, "endsWith")
  return (holds_at(s, offset_of(s, position, #s) - #wanted, wanted))
end)

local compare_plainly

method(prototype, "localeCompare", 1, function(this, other, locales, options)
  local a, b = text_of(this, "localeCompare"), to_string(other)
  if locales ~= nil or options ~= nil then return require("builtins.intl.collator")(locales, options)(a, b) end
  compare_plainly = compare_plainly or require("builtins.intl.collator")()
  return compare_plainly(a, b)
end)
