-- Time values, which are milliseconds since 1970, and their parts.
--
-- Parts are a list: year, month from 0, day, hour, minute, second, millisecond, weekday from Sunday.

local js = require("core.js")
local support = require("builtins.support")

local floor, is_finite, to_integer = math.floor, support.is_finite, js.to_integer

local DAY = 86400000
local DAYS_IN_400_YEARS = 146097
-- From 1 March of the year 0. Years that start in March have their leap day last.
local DAYS_TO_1970 = 719468

local calendar = {}

calendar.MONTHS = {
  [0] = "January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November",
  "December",
}
calendar.WEEKDAYS = { [0] = "Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday" }

local function days_before_year(year) return year * 365 + floor(year / 4) - floor(year / 100) + floor(year / 400) end
local function days_before_month(from_march) return floor((153 * from_march + 2) / 5) end

function calendar.parts(time)
  local days, ms = floor(time / DAY), time % DAY
  local day = days + DAYS_TO_1970
  local year = floor((day + 1.5) * 400 / DAYS_IN_400_YEARS)
  if days_before_year(year) > day then year = year - 1 end
  day = day - days_before_year(year)
  local from_march = floor((5 * day + 2) / 153)
  return {
    from_march < 10 and year or year + 1, (from_march + 2) % 12, day - days_before_month(from_march) + 1,
    floor(ms / 3600000), floor(ms / 60000) % 60, floor(ms / 1000) % 60, ms % 1000, (days + 4) % 7,
  }
end

-- It leaves what is not finite as it is, and that spoils the sum.
local function whole(part) return is_finite(part) and to_integer(part) or part end

-- Parts may overflow into the next larger one. The result may not be finite.
function calendar.time(parts)
  local months = whole(parts[1]) * 12 + whole(parts[2]) - 2
  if not is_finite(months) or math.abs(months) > 1e8 then return 0 / 0 end
  local days = days_before_year(floor(months / 12)) + days_before_month(months % 12) - DAYS_TO_1970
  local clock = whole(parts[4]) * 3600000 + whole(parts[5]) * 60000 + whole(parts[6]) * 1000 + whole(parts[7])
  return (days + whole(parts[3]) - 1) * DAY + clock
end

function calendar.clip(time)
  return math.abs(time) <= 8.64e15 and to_integer(time) or 0 / 0
end

local function no_offset() return 0 end

calendar.UTC = { offset_at = no_offset, offset_at_local = no_offset }
calendar.LOCAL = require("native").time_zone()

function calendar.parts_in(zone, time)
  return calendar.parts(time + zone.offset_at(time))
end

function calendar.time_in(zone, parts)
  local time = calendar.time(parts)
  return calendar.clip(is_finite(time) and time - zone.offset_at_local(time) or time)
end

return calendar
