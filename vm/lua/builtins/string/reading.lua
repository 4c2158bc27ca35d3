-- The methods that read parts of a string by position.

local js = require("core.js")
local native = require("native")
local support = require("builtins.support")
local text = require("builtins.string.text")

local byte_offset, character_at, to_number, select = js.byte_offset, js.character_at, js.to_number, select
local length_of, method, substring, to_integer, unit_at =
  js.string_length, js.method, js.substring, js.to_integer, js.unit_at
local clamp, relative_index, text_of = support.clamp, support.relative_index, text.of

-- Up to this size, scanning for a position is quicker than knowing the length.
local LINE = 256

local prototype = js.prototypes.String

method(prototype, "at", 1, function(this, position)
  local s = text_of(this, "at")
  local index = support.index_at(position, length_of(s))
  return index and character_at(s, index)
end)

method(prototype, "charAt", 1, function(this, position)
  return character_at(text_of(this, "charAt"), to_integer(position)) or ""
end)

method(prototype, "charCodeAt", 1, function(this, position)
  local s, index = text_of(this, "charCodeAt"), to_integer(position)
  return index >= 0 and index < length_of(s) and unit_at(s, index) or 0 / 0
end)

method(prototype, "codePointAt", 1, function(this, position)
  local s, index = text_of(this, "codePointAt"), to_integer(position)
  if index < 0 or index >= length_of(s) then return nil end
  local unit = unit_at(s, index)
  if unit < 0xD800 or not text.is_pair(s, byte_offset(s, index) + 1) then return unit end
  return 0x10000 + (unit - 0xD800) * 0x400 + (unit_at(s, index + 1) - 0xDC00)
end)

method(prototype, "slice", 2, function(this, from, to)
  local s = text_of(this, "slice")
  if #s <= LINE then return (native.slice(s, to_number(from), to == nil and LINE or to_number(to))) end
  local length = length_of(s)
  local start, stop = relative_index(from, length, 0), relative_index(to, length, length)
  return start < stop and substring(s, start, stop) or ""
end)

method(prototype, "substring", 2, function(this, from, to)
  local s = text_of(this, "substring")
  local length = #s <= LINE and LINE or length_of(s)
  local start, stop = clamp(to_integer(from), length), to == nil and length or clamp(to_integer(to), length)
  return ((#s <= LINE and native.slice or substring)(s, math.min(start, stop), math.max(start, stop)))
end)

method(prototype, "substr", 2, function(this, from, count)
  local s = text_of(this, "substr")
  local length = length_of(s)
  local start = relative_index(from, length, 0)
  return (substring(s, start, count == nil and length or start + clamp(to_integer(count), length - start)))
end)

local function next_character(cursor)
  local s, at = cursor.text, cursor.at
  if at > #s then return false end
  local character = js.character_from(s, at - 1)
  if #character == 3 and text.is_pair(s, at) then character = string.sub(s, at, at + 5) end
  cursor.at = at + #character
  return true, character
end

local make_iterator

method(prototype, js.symbols.iterator, 0, function(this)
  make_iterator = make_iterator or select(2, js.iterator_kind("String Iterator"))
  return make_iterator(next_character, { text = text_of(this, "[Symbol.iterator]"), at = 1 })
end)
