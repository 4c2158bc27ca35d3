-- English names for time zones. A zone that is not listed is named by its offset.

local zone_names = {}

local HOUR = 3600000

-- By abbreviation and offset in hours, since some abbreviations stand for several zones.
local AMERICAN = {
  ["UTC 0"] = "Coordinated Universal Time",
  ["EST -5"] = "Eastern Standard Time", ["EDT -4"] = "Eastern Daylight Time",
  ["CST -6"] = "Central Standard Time", ["CDT -5"] = "Central Daylight Time",
  ["MST -7"] = "Mountain Standard Time", ["MDT -6"] = "Mountain Daylight Time",
  ["PST -8"] = "Pacific Standard Time", ["PDT -7"] = "Pacific Daylight Time",
  ["AKST -9"] = "Alaska Standard Time", ["AKDT -8"] = "Alaska Daylight Time",
  ["AST -4"] = "Atlantic Standard Time", ["ADT -3"] = "Atlantic Daylight Time",
  ["HST -10"] = "Hawaii-Aleutian Standard Time",
}

-- American English has no short form for these.
local OTHERS = {
  ["GMT 0"] = "Greenwich Mean Time", ["BST 1"] = "British Summer Time",
  ["WET 0"] = "Western European Standard Time", ["WEST 1"] = "Western European Summer Time",
  ["CET 1"] = "Central European Standard Time", ["CEST 2"] = "Central European Summer Time",
  ["EET 2"] = "Eastern European Standard Time", ["EEST 3"] = "Eastern European Summer Time",
  ["MSK 3"] = "Moscow Standard Time", ["IST 5.5"] = "India Standard Time", ["CST 8"] = "China Standard Time",
  ["JST 9"] = "Japan Standard Time", ["KST 9"] = "Korean Standard Time",
  ["AEST 10"] = "Australian Eastern Standard Time", ["AEDT 11"] = "Australian Eastern Daylight Time",
  ["NZST 12"] = "New Zealand Standard Time", ["NZDT 13"] = "New Zealand Daylight Time",
}

-- The sign, hours and minutes of an offset.
function zone_names.split_offset(offset)
  local minutes = math.floor(math.abs(offset) / 60000)
  return offset < 0 and "-" or "+", math.floor(minutes / 60), minutes % 60
end

local function identify(zone, time)
  local abbreviation, offset = zone.abbreviation_at(time), zone.offset_at(time)
  return abbreviation .. " " .. offset / HOUR, offset, abbreviation
end

function zone_names.long(zone, time)
  local key, offset = identify(zone, time)
  return AMERICAN[key] or OTHERS[key] or string.format("GMT%s%02d:%02d", zone_names.split_offset(offset))
end

function zone_names.short(zone, time)
  local key, offset, abbreviation = identify(zone, time)
  if AMERICAN[key] then return abbreviation end
  if offset == 0 then return "GMT" end
  return (string.gsub(string.format("GMT%s%d:%02d", zone_names.split_offset(offset)), ":00$", ""))
end

return zone_names
