-- Gives a function that writes a number in American English, for a locale and options.
--
-- It rounds the shortest decimal form, as ICU does: a `digits` string with a point after `point` of them.

local js = require("core.js")
local native = require("native")
local options = require("builtins.intl.options")

local max, min, rep, sub = math.max, math.min, string.rep, string.sub

-- Symbol and decimal places.
local CURRENCIES = {
  USD = { "$", 2 }, EUR = { "€", 2 }, GBP = { "£", 2 }, JPY = { "¥", 0 }, INR = { "₹", 2 }, CNY = { "CN¥", 2 },
  CAD = { "CA$", 2 }, AUD = { "A$", 2 }, BRL = { "R$", 2 }, MXN = { "MX$", 2 }, KRW = { "₩", 0 },
}

local SUFFIXES = {
  short = { [0] = "", "K", "M", "B", "T" },
  long = { [0] = "", " thousand", " million", " billion", " trillion" },
}

local function read_currency(value)
  return CURRENCIES[string.upper(js.to_string(value))] or options.refused(value, "currency: " .. js.describe(value))
end

local function read_grouping(value, name)
  if type(value) == "string" then return options.one_of("always", "auto", "min2")(value, name) end
  return js.truthy(value) and "always"
end

local READERS = {
  "style", options.one_of("decimal", "percent", "currency"),
  "currency", read_currency,
  "currencyDisplay", options.one_of("symbol"),
  "currencySign", options.one_of("standard"),
  "notation", options.one_of("standard", "compact"),
  "compactDisplay", options.one_of("short", "long"),
  "minimumIntegerDigits", options.between(1, 21),
  "minimumFractionDigits", options.between(0, 100),
  "maximumFractionDigits", options.between(0, 100),
  "minimumSignificantDigits", options.between(1, 21),
  "maximumSignificantDigits", options.between(1, 21),
  "useGrouping", read_grouping,
  "signDisplay", options.one_of("auto", "always", "never", "exceptZero", "negative"),
  "numberingSystem", options.one_of("latn"),
  "roundingMode", options.one_of("halfExpand"),
  "roundingPriority", options.one_of("auto"),
  "roundingIncrement", options.refused,
  "trailingZeroDisplay", options.one_of("auto"),
}

local function without_zeros(digits)
  return sub(digits, -1) == "0" and without_zeros(sub(digits, 1, -2)) or digits
end

local function with_commas(digits)
  return #digits > 3 and with_commas(sub(digits, 1, -4)) .. "," .. sub(digits, -3) or digits
end

-- Keeps `count` digits, rounding a half up, and drops trailing zeros.
local function round(digits, point, count)
  if count < 0 then return "", point end
  local kept = sub(digits, 1, count)
  if sub(digits, count + 1, count + 1) < "5" then return without_zeros(kept), point end
  local head, last = string.match(kept, "^(.*)([0-8])9*$")
  if not head then return "1", point + 1 end
  return head .. (tonumber(last) + 1), point
end

-- Gives functions of `point`: how many digits to keep, and how many decimal places to show at least.
local function precision(read)
  local least, most = read.minimumSignificantDigits, read.maximumSignificantDigits
  if least or most then
    if (least or 1) > (most or 21) then js.throw_range("maximumSignificantDigits value is out of range.") end
    return function() return most or 21 end, function(point) return (least or 1) - point end
  end
  least, most = read.minimumFractionDigits, read.maximumFractionDigits
  if read.notation == "compact" and not (least or most) then
    return function(point) return max(point, 2) end, function() return 0 end
  end
  local usual = read.style == "currency" and read.currency[2] or 0
  least = least or min(usual, most or usual)
  most = most or max(least, (read.style or "decimal") == "decimal" and 3 or usual)
  if least > most then js.throw_range("maximumFractionDigits value is out of range.") end
  return function(point) return point + most end, function() return least end
end

local function group(whole, read)
  local grouping = read.useGrouping
  if grouping == nil or grouping == "auto" then grouping = read.notation == "compact" and "min2" or "always" end
  if not grouping or (grouping == "min2" and #whole < 5) then return whole end
  return (with_commas(whole))
end

local function write_digits(digits, point, places, read)
  local whole = point > 0 and sub(digits, 1, point) .. rep("0", point - #digits) or ""
  local fraction = rep("0", -point) .. sub(digits, max(point, 0) + 1)
  fraction = fraction .. rep("0", places - #fraction)
  whole = group(rep("0", (read.minimumIntegerDigits or 1) - #whole) .. whole, read)
  return fraction == "" and whole or whole .. "." .. fraction
end

local function thousands(point, read)
  return read.notation == "compact" and max(min(math.floor((point - 1) / 3), 4), 0) or 0
end

-- The text of a finite number without its sign, and whether that is zero.
local function write_size(x, read, kept_count, least_places)
  local digits, exponent = native.decimal_digits(x)
  local point = exponent + (read.style == "percent" and 3 or 1)
  digits, point = round(digits, point, kept_count(point - 3 * thousands(point, read)))
  if digits == "" then point = 1 end
  local shown_point = point - 3 * thousands(point, read)
  local suffix = SUFFIXES[read.compactDisplay or "short"][thousands(point, read)]
  return write_digits(digits, shown_point, least_places(shown_point), read) .. suffix, digits == ""
end

local function sign_for(x, is_zero, display)
  if display == "never" or (is_zero and (display == "exceptZero" or display == "negative")) then return "" end
  if x < 0 or 1 / x < 0 then return "-" end
  return (display == "always" or display == "exceptZero") and "+" or ""
end

return function(locales, given)
  local read = options.read(locales, given, READERS)
  if read.style == "currency" and not read.currency then
    js.throw_type("Currency code is required with currency style.")
  end
  if read.style == "currency" then read.compactDisplay = "short" end
  local prefix, suffix = read.style == "currency" and read.currency[1] or "", read.style == "percent" and "%" or ""
  local kept_count, least_places = precision(read)
  return function(x)
    local size, is_zero = x ~= x and "NaN" or "∞", x ~= x
    if x - x == 0 then size, is_zero = write_size(x, read, kept_count, least_places) end
    return sign_for(x, is_zero, read.signDisplay) .. prefix .. size .. suffix
  end
end
