-- The methods that make a changed copy of a string.

local js = require("core.js")
local native = require("native")
local support = require("builtins.support")
local text = require("builtins.string.text")

local check_string_size, cut, finish_buffer, new_buffer = js.check_string_size, js.cut, js.finish_buffer, js.new_buffer
local string_length, to_integer, to_length = js.string_length, js.to_integer, js.to_length
local method, text_of, to_string = js.method, text.of, js.to_string
local rep = string.rep

local prototype = js.prototypes.String

method(prototype, "concat", 1, support.listed(function(this, pieces, count)
  local buffer = new_buffer():put(text_of(this, "concat"))
  for index = 1, count do check_string_size(#buffer:put(to_string(pieces[index]))) end
  return finish_buffer(buffer)
end))

method(prototype, "repeat", 1, function(this, times)
  local s, count = text_of(this, "repeat"), to_integer(times)
  if count < 0 or count == math.huge then js.throw_range("Invalid count value: " .. js.describe(times)) end
  check_string_size(#s * count)
  return s == "" and s or rep(s, count)
end)

local function padded(s, length, filler, is_at_start)
  local missing = to_length(length) - string_length(s)
  if missing <= 0 then return s end
  filler = filler == nil and " " or to_string(filler)
  if filler == "" then return s end
  local size = #filler == 1 and 1 or string_length(filler)
  check_string_size(missing / size * #filler)
  local times, rest = math.floor(missing / size), size == 1 and "" or js.substring(filler, 0, missing % size)
  -- In one step, so that compiled code makes no string of the padding.
  if is_at_start then return rep(filler, times) .. rest .. s end
  return s .. rep(filler, times) .. rest
end

method(prototype, "padStart", 1, function(this, length, filler)
  return (padded(text_of(this, "padStart"), length, filler, true))
end)

method(prototype, "padEnd", 1, function(this, length, filler)
  return (padded(text_of(this, "padEnd"), length, filler, false))
end)

-- Trimming

method(prototype, "trim", 0, function(this)
  local s = text_of(this, "trim")
  return (cut(s, native.leading_space(s), #s - native.trailing_space(s)))
end)

method(prototype, "trimStart", 0, function(this)
  local s = text_of(this, "trimStart")
  return (cut(s, native.leading_space(s), #s))
end)

method(prototype, "trimEnd", 0, function(this)
  local s = text_of(this, "trimEnd")
  return (cut(s, 0, #s - native.trailing_space(s)))
end)

js.hidden(prototype, "trimLeft", prototype.trimStart)
js.hidden(prototype, "trimRight", prototype.trimEnd)

-- Unicode

local function define_case(case, convert)
  local name, locale_name = "to" .. case, "toLocale" .. case
  method(prototype, name, 0, function(this) return (convert(text_of(this, name))) end)
  method(prototype, locale_name, 0, function(this, locales)
    local s = text_of(this, locale_name)
    require("builtins.intl.options").check_locale(locales)
    return convert(s)
  end)
end

define_case("LowerCase", native.to_lower_case)
define_case("UpperCase", native.to_upper_case)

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
