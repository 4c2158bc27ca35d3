-- The methods that make a changed copy of a string.

local js = require("core.js")
local native = require("native")
local support = require("builtins.support")
local text = require("builtins.string.text")

local method, text_of, to_string = js.method, text.of, js.to_string
local byte, rep, sub = string.byte, string.rep, string.sub

local prototype = js.prototypes.String

method(prototype, "concat", 1, support.listed(function(this, pieces, count)
  local buffer = js.new_buffer():put(text_of(this, "concat"))
  for index = 1, count do js.check_string_size(#buffer:put(to_string(pieces[index]))) end
  return js.finish_buffer(buffer)
end))

method(prototype, "repeat", 1, function(this, times)
  local s, count = text_of(this, "repeat"), js.to_integer(times)
  if count < 0 or count == math.huge then js.throw_range("Invalid count value: " .. js.describe(times)) end
  js.check_string_size(#s * count)
  return s == "" and s or rep(s, count)
end)

local function padding(s, length, filler)
  local missing = js.to_length(length) - js.string_length(s)
  if missing <= 0 then return "" end
  filler = filler == nil and " " or to_string(filler)
  if filler == "" then return "" end
  local size = js.string_length(filler)
  js.check_string_size(missing / size * #filler)
  return rep(filler, math.floor(missing / size)) .. js.substring(filler, 0, missing % size)
end

method(prototype, "padStart", 1, function(this, length, filler)
  local s = text_of(this, "padStart")
  return padding(s, length, filler) .. s
end)

method(prototype, "padEnd", 1, function(this, length, filler)
  local s = text_of(this, "padEnd")
  return s .. padding(s, length, filler)
end)

-- Trimming

local WIDE_SPACES = {}
for _, unit in ipairs({ 0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000, 0xFEFF }) do
  WIDE_SPACES[js.from_unit(unit)] = true
end
for unit = 0x2000, 0x200A do WIDE_SPACES[js.from_unit(unit)] = true end

-- The size of the white space that starts (`direction` 1) or ends (-1) at byte `at`, or nil.
local function space_size(s, at, direction)
  local code = byte(s, at)
  if code < 0x80 then return (code == 32 or (code >= 9 and code <= 13)) and 1 or nil end
  for size = 2, 3 do
    local first = direction > 0 and at or math.max(at - size + 1, 1)
    if WIDE_SPACES[sub(s, first, first + size - 1)] then return size end
  end
end

-- The first byte from `at` towards `limit` that is not white space.
local function skip_spaces(s, at, limit, direction)
  while (limit - at) * direction >= 0 do
    local size = space_size(s, at, direction)
    if not size then break end
    at = at + size * direction
  end
  return at
end

method(prototype, "trim", 0, function(this)
  local s = text_of(this, "trim")
  local first = skip_spaces(s, 1, #s, 1)
  local last = skip_spaces(s, #s, first, -1)
  return last - first + 1 == #s and s or sub(s, first, last)
end)

method(prototype, "trimStart", 0, function(this)
  local s = text_of(this, "trimStart")
  return sub(s, skip_spaces(s, 1, #s, 1))
end)

method(prototype, "trimEnd", 0, function(this)
  local s = text_of(this, "trimEnd")
  return sub(s, 1, skip_spaces(s, #s, 1, -1))
end)

js.hidden(prototype, "trimLeft", prototype.trimStart)
js.hidden(prototype, "trimRight", prototype.trimEnd)

-- Unicode

local function define_case(case, of_ascii, of_unicode)
  local name, locale_name = "to" .. case, "toLocale" .. case
  local function convert(s) return js.string_length(s) == #s and of_ascii(s) or of_unicode(s) end
  method(prototype, name, 0, function(this) return convert(text_of(this, name)) end)
  method(prototype, locale_name, 0, function(this, locales)
    local s = text_of(this, locale_name)
    require("builtins.intl.options").check_locale(locales)
    return convert(s)
  end)
end

define_case("LowerCase", string.lower, native.to_lower_case)
define_case("UpperCase", string.upper, native.to_upper_case)

local FORMS = { NFC = true, NFD = true, NFKC = true, NFKD = true }

method(prototype, "normalize", 0, function(this, name)
  local s, form = text_of(this, "normalize"), name == nil and "NFC" or to_string(name)
  if not FORMS[form] then js.throw_range("The normalization form should be one of NFC, NFD, NFKC, NFKD.") end
  return native.normalize(s, form)
end)

local function well_formed(s) return native.from_utf8(native.to_utf8(s)) end

method(prototype, "toWellFormed", 0, function(this) return well_formed(text_of(this, "toWellFormed")) end)

method(prototype, "isWellFormed", 0, function(this)
  local s = text_of(this, "isWellFormed")
  return well_formed(s) == s
end)
