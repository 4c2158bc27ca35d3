-- Gives a function that writes a time value in American English, for a locale and options. `wanted` is
-- "Date", "Time" or "" as in the name of `toLocale...String`, or nil for `Intl.DateTimeFormat`.

local js = require("core.js")
local calendar = require("builtins.date.calendar")
local native = require("native")
local options = require("builtins.intl.options")
local support = require("builtins.support")
local zone_names = require("builtins.date.zone_names")

local concat, format, sub = table.concat, string.format, string.sub

local function read_zone(value)
  local name = js.to_string(value)
  return native.time_zone(name) or js.throw_range("Invalid time zone specified: " .. name)
end

local NUMERIC, STYLE = options.one_of("numeric", "2-digit"), options.one_of("full", "long", "medium", "short")

local READERS = {
  "calendar", options.one_of("gregory"),
  "numberingSystem", options.one_of("latn"),
  "hour12", js.truthy,
  "hourCycle", options.one_of("h12", "h23", "h24"),
  "timeZone", read_zone,
  "weekday", options.one_of("long", "short", "narrow"),
  "era", options.refused,
  "year", NUMERIC,
  "month", options.one_of("numeric", "2-digit", "long", "short", "narrow"),
  "day", NUMERIC,
  "dayPeriod", options.refused,
  "hour", NUMERIC,
  "minute", NUMERIC,
  "second", NUMERIC,
  "fractionalSecondDigits", options.between(1, 3),
  "timeZoneName", options.one_of("short", "long"),
  "dateStyle", STYLE,
  "timeStyle", STYLE,
}

local NAME_WIDTHS = { long = -1, short = 3, narrow = 1 }

local DATE_STYLES = {
  full = { weekday = "long", year = "numeric", month = "long", day = "numeric" },
  long = { year = "numeric", month = "long", day = "numeric" },
  medium = { year = "numeric", month = "short", day = "numeric" },
  short = { year = "2-digit", month = "numeric", day = "numeric" },
  usual = { year = "numeric", month = "numeric", day = "numeric" },
}

local TIME_STYLES = {
  full = { hour = "numeric", minute = "numeric", second = "numeric", timeZoneName = "long" },
  long = { hour = "numeric", minute = "numeric", second = "numeric", timeZoneName = "short" },
  medium = { hour = "numeric", minute = "numeric", second = "numeric" },
  short = { hour = "numeric", minute = "numeric" },
}

local function has_date(fields) return fields.weekday or fields.year or fields.month or fields.day end
local function has_time(fields)
  return fields.hour or fields.minute or fields.second or fields.fractionalSecondDigits
end

local function add(fields, style)
  for name, width in pairs(style or {}) do fields[name] = width end
end

local function complete(fields, wanted)
  if fields.dateStyle or fields.timeStyle then
    if has_date(fields) or has_time(fields) or fields.timeZoneName
      or (wanted == "Date" and fields.timeStyle) or (wanted == "Time" and fields.dateStyle) then
      js.throw_type("Invalid option : " .. (fields.timeStyle and "timeStyle" or "dateStyle"))
    end
    add(fields, DATE_STYLES[fields.dateStyle])
    add(fields, TIME_STYLES[fields.timeStyle])
  elseif not (wanted ~= "Time" and has_date(fields) or wanted ~= "Date" and has_time(fields)) then
    add(fields, wanted ~= "Time" and DATE_STYLES.usual)
    add(fields, (wanted == "Time" or wanted == "") and TIME_STYLES.medium)
  end
end

-- English has no pattern for fields that skip one between them.
local function has_gap(fields)
  local has_day = fields.month and fields.day
  return (fields.year and fields.day and not fields.month)
    or (fields.weekday and (fields.year or fields.month or fields.day) and not has_day)
    or (fields.hour and fields.second and not fields.minute)
    or (fields.fractionalSecondDigits and not fields.second)
end

local function number_text(number, width) return width == "2-digit" and format("%02d", number % 100) or number .. "" end

local function join(separator, ...)
  local present = {}
  for index = 1, select("#", ...) do present[#present + 1] = select(index, ...) or nil end
  return present[1] and concat(present, separator)
end

local function date_text(fields, parts)
  local weekday = fields.weekday and sub(calendar.WEEKDAYS[parts[8]], 1, NAME_WIDTHS[fields.weekday])
  local year = fields.year and number_text(parts[1] > 0 and parts[1] or 1 - parts[1], fields.year)
  local day = fields.day and number_text(parts[3], fields.day)
  if not NAME_WIDTHS[fields.month] then
    return join(", ", weekday, join("/", fields.month and number_text(parts[2] + 1, fields.month), day, year))
  end
  local month = sub(calendar.MONTHS[parts[2]], 1, NAME_WIDTHS[fields.month])
  return day and join(", ", weekday, month .. " " .. day, year) or join(" ", month, year)
end

-- The hour, and AM or PM if that is shown.
local function hour_text(fields, hour)
  local cycle = fields.hourCycle or "h12"
  if fields.hour12 ~= nil then cycle = fields.hour12 and "h12" or "h24" end
  if cycle == "h12" then return number_text((hour + 11) % 12 + 1, fields.hour), hour < 12 and "AM" or "PM" end
  return format("%02d", hour == 0 and cycle == "h24" and 24 or hour)
end

local function time_text(fields, parts)
  local hour, period
  if fields.hour then hour, period = hour_text(fields, parts[4]) end
  local minute = fields.minute and number_text(parts[5], (hour or fields.second) and "2-digit")
  local second = fields.second and number_text(parts[6], minute and "2-digit")
  local fraction = fields.fractionalSecondDigits and sub(format("%03d", parts[7]), 1, fields.fractionalSecondDigits)
  return join(" ", join(":", hour, minute, join(".", second, fraction)), period)
end

return function(locales, given, wanted)
  local fields = options.read(locales, given, READERS)
  complete(fields, wanted)
  if has_gap(fields) then support.unsupported("This combination of date and time options") end
  local zone = fields.timeZone or calendar.LOCAL
  local separator = fields.month == "long" and " at " or ", "
  if fields.weekday and not fields.day and has_time(fields) then separator = " " end
  return function(time)
    local parts = calendar.parts_in(zone, time)
    local zone_name = fields.timeZoneName and zone_names[fields.timeZoneName](zone, time)
    return join(separator, date_text(fields, parts), join(" ", time_text(fields, parts), zone_name))
  end
end
