-- Steps that the methods of strings and regular expressions share.

local js = require("core.js")
local slots = require("builtins.slots")

local byte, find, sub, type = string.byte, string.find, string.sub, type

local text = {}

function text.require_coercible(this, name)
  if js.is_nullish(this) then js.throw_type("String.prototype." .. name .. " called on null or undefined") end
end

-- `this` as a string.
function text.of(this, name)
  if type(this) == "string" then return this end
  text.require_coercible(this, name)
  return js.to_string(this)
end

function text.is_regexp(value)
  if not js.is_object(value) then return false end
  local matcher = value[js.symbols.match]
  if matcher ~= nil then return js.truthy(matcher) end
  return js.get_slot(value, slots.REGEXP) ~= nil
end

function text.split_limit(limit)
  return limit == nil and 2 ^ 32 - 1 or js.to_uint32(limit)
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

local function digit_at(s, at)
  local code = byte(s, at)
  return code and code >= 0x30 and code <= 0x39 and code - 0x30
end

-- What the `$` at byte `at` of a replacement stands for, and how many bytes follow it.
local function reference(template, at, match)
  local mark = sub(template, at + 1, at + 1)
  if mark == "$" then return "$", 1 end
  if mark == "&" then return match.captures[0], 1 end
  if mark == "`" then return sub(match.subject, 1, match.from), 1 end
  if mark == "'" then return sub(match.subject, match.from + #match.captures[0] + 1), 1 end
  if mark == "<" and match.groups ~= nil then
    local close = find(template, ">", at, true)
    if not close then return "$", 0 end
    local value = match.groups[sub(template, at + 2, close - 1)]
    return value == nil and "" or js.to_string(value), close - at
  end
  local group, second = digit_at(template, at + 1), digit_at(template, at + 2)
  local size = 1
  if group and second and 10 * group + second <= match.count then group, size = 10 * group + second, 2 end
  if not group or group < 1 or group > match.count then return "$", 0 end
  return match.captures[group] or "", size
end

-- Writes `template` with its `$` references filled from `match`: `subject`, `from` (a byte offset),
-- `captures` (from 0, the whole match), their `count`, and `groups`.
function text.substitute(buffer, template, match)
  local position = 1
  local at = find(template, "$", 1, true)
  while at do
    local value, size = reference(template, at, match)
    js.check_string_size(#buffer:put(sub(template, position, at - 1), value))
    position = at + size + 1
    at = find(template, "$", position, true)
  end
  buffer:put(sub(template, position))
end

return text
