local js = require("core.js")
local calendar = require("builtins.date.calendar")
local formats = require("builtins.date.formats")
local native = require("native")
local support = require("builtins.support")

local DATE = require("builtins.slots").DATE
local LOCAL, UTC, method, to_number = calendar.LOCAL, calendar.UTC, js.method, js.to_number

local prototype = js.new_object()

local function parse(text)
  local read, has_offset = native.parse_date(text)
  if not read then return 0 / 0 end
  local parts = { read[0], read[1] - 1, read[2], read[3], read[4] - read[7], read[5], read[6] }
  return (calendar.time_in(has_offset and UTC or LOCAL, parts))
end

-- Replaces up to `most` parts, from `first` on, with the arguments. The first is always replaced.
local function overwrite(parts, first, most, ...)
  local given, count = js.pack(...)
  for index = 1, math.max(math.min(count, most), 1) do parts[first + index - 1] = to_number(given[index]) end
  return parts
end

local function time_from_arguments(zone, ...)
  local parts = overwrite({ 0, 0, 1, 0, 0, 0, 0 }, 1, 7, ...)
  local year = js.to_integer(parts[1])
  if parts[1] == parts[1] and year >= 0 and year <= 99 then parts[1] = 1900 + year end
  return calendar.time_in(zone, parts)
end

local function time_from_value(value)
  local primitive = js.get_slot(value, DATE) or js.to_primitive(value, "default")
  return type(primitive) == "string" and parse(primitive) or calendar.clip(to_number(primitive))
end

local Date = js.constructor({
  name = "Date", length = 7, prototype = prototype,
  call = function() return formats.toString(js.now()) end,
  construct = function(new_target, ...)
    local count = select("#", ...)
    local time = count == 0 and js.now() or count == 1 and time_from_value(...) or time_from_arguments(LOCAL, ...)
    return support.instance(new_target, prototype, DATE, time)
  end,
})

method(Date, "now", 0, function() return js.now() end)
method(Date, "parse", 1, function(_, text) return parse(js.to_string(text)) end)
method(Date, "UTC", 7, function(_, ...) return time_from_arguments(UTC, ...) end)

local define = support.members(prototype, "Date", DATE)

local function store(date, time)
  rawset(date, DATE, time)
  return time
end

define("getTime", 0, function(time) return time end)
define("valueOf", 0, function(time) return time end)
define("setTime", 1, function(_, this, time) return store(this, calendar.clip(to_number(time))) end)
define("getTimezoneOffset", 0, function(time)
  return time ~= time and time or js.to_integer(-LOCAL.offset_at(time) / 60000)
end)
define("getYear", 0, function(time) return time ~= time and time or calendar.parts_in(LOCAL, time)[1] - 1900 end)

-- Each part's name, and how many parts its setter takes.
local PARTS = {
  { "FullYear", 3 }, { "Month", 2 }, { "Date", 1 }, { "Hours", 4 }, { "Minutes", 3 }, { "Seconds", 2 },
  { "Milliseconds", 1 }, { "Day" },
}

local function define_part(name, zone, index, most)
  define("get" .. name, 0, function(time) return time ~= time and time or calendar.parts_in(zone, time)[index] end)
  if not most then return end
  define("set" .. name, most, function(time, this, ...)
    local is_valid = time == time
    local parts = overwrite(is_valid and calendar.parts_in(zone, time) or calendar.parts(0), index, most, ...)
    -- Only setting the year mends an invalid date.
    return (is_valid or index == 1) and store(this, calendar.time_in(zone, parts)) or time
  end)
end

for index, part in ipairs(PARTS) do
  define_part(part[1], LOCAL, index, part[2])
  define_part("UTC" .. part[1], UTC, index, part[2])
end

for _, name in ipairs({ "toString", "toDateString", "toTimeString", "toUTCString" }) do
  define(name, 0, function(time) return time ~= time and "Invalid Date" or formats[name](time) end)
end
js.hidden(prototype, "toGMTString", prototype.toUTCString)

define("toISOString", 0, function(time)
  if time ~= time then js.throw_range("Invalid time value") end
  return formats.toISOString(time)
end)

for _, wanted in ipairs({ "", "Date", "Time" }) do
  define("toLocale" .. wanted .. "String", 0, function(time, _, locales, options)
    return time ~= time and "Invalid Date" or require("builtins.intl.date_format")(locales, options, wanted)(time)
  end)
end

method(prototype, "toJSON", 1, function(this)
  local object = js.to_object(this)
  local time = js.to_primitive(object, "number")
  if type(time) == "number" and not support.is_finite(time) then return js.null end
  return object:toISOString()
end)

local HINTS = { default = "string", string = "string", number = "number" }

js.read_only(prototype, js.symbols.toPrimitive, js.fn("[Symbol.toPrimitive]", 1, function(this, hint)
  if not js.is_object(this) then support.incompatible("Date.prototype[Symbol.toPrimitive]", this) end
  return js.ordinary_to_primitive(this, HINTS[hint] or js.throw_type("Invalid hint: " .. js.describe(hint, true)))
end))

return { Date = Date }
