-- A valid time value as text, by the name of the method that gives it.

local calendar = require("builtins.date.calendar")
local zone_names = require("builtins.date.zone_names")

local LOCAL, MONTHS, WEEKDAYS, format = calendar.LOCAL, calendar.MONTHS, calendar.WEEKDAYS, string.format

local AFTER_YEAR = "-%02d-%02dT%02d:%02d:%02d.%03dZ"

local formats = {}

local function year_text(year) return format(year < 0 and "%05d" or "%04d", year) end
local function clock_text(parts) return format("%02d:%02d:%02d", parts[4], parts[5], parts[6]) end

function formats.toISOString(time)
  local parts = calendar.parts(time)
  local form = (parts[1] < 0 or parts[1] > 9999) and "%+07d" .. AFTER_YEAR or "%04d" .. AFTER_YEAR
  return (format(form, parts[1], parts[2] + 1, parts[3], parts[4], parts[5], parts[6], parts[7]))
end

function formats.toUTCString(time)
  local parts = calendar.parts(time)
  return format("%.3s, %02d %.3s %s %s GMT",
    WEEKDAYS[parts[8]], parts[3], MONTHS[parts[2]], year_text(parts[1]), clock_text(parts))
end

function formats.toDateString(time)
  local parts = calendar.parts_in(LOCAL, time)
  return format("%.3s %.3s %02d %s", WEEKDAYS[parts[8]], MONTHS[parts[2]], parts[3], year_text(parts[1]))
end

function formats.toTimeString(time)
  local offset = format("GMT%s%02d%02d", zone_names.split_offset(LOCAL.offset_at(time)))
  return format("%s %s (%s)", clock_text(calendar.parts_in(LOCAL, time)), offset, zone_names.long(LOCAL, time))
end

function formats.toString(time)
  return formats.toDateString(time) .. " " .. formats.toTimeString(time)
end

return formats
