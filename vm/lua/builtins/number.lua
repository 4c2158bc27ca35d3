local js = require("core.js")
local native = require("native")
local support = require("builtins.support")

local to_integer, type, select = js.to_integer, type, select
local is_finite, method, to_number, to_string = support.is_finite, js.method, js.to_number, js.to_string
local rep, sub = string.rep, string.sub

local prototype = js.prototypes.Number

local function convert(_, ...)
  return select("#", ...) == 0 and 0 or to_number((...))
end

local Number = js.constructor({
  name = "Number", length = 1, prototype = prototype, call = convert,
  construct = function(new_target, ...)
    return js.wrap_primitive(convert(nil, ...), support.prototype_for(new_target, prototype))
  end,
})

js.constant(Number, "MAX_VALUE", 1.7976931348623157e308)
js.constant(Number, "MIN_VALUE", 5e-324)
js.constant(Number, "NaN", 0 / 0)
js.constant(Number, "NEGATIVE_INFINITY", -math.huge)
js.constant(Number, "POSITIVE_INFINITY", math.huge)
js.constant(Number, "MAX_SAFE_INTEGER", support.MAX_SAFE_INTEGER)
js.constant(Number, "MIN_SAFE_INTEGER", -support.MAX_SAFE_INTEGER)
js.constant(Number, "EPSILON", 2 ^ -52)

local function is_integer(value)
  return type(value) == "number" and is_finite(value) and math.floor(value) == value
end

method(Number, "isFinite", 1, function(_, value) return type(value) == "number" and is_finite(value) end)
method(Number, "isInteger", 1, function(_, value) return is_integer(value) end)
method(Number, "isNaN", 1, function(_, value) return value ~= value end)
method(Number, "isSafeInteger", 1, function(_, value)
  return is_integer(value) and math.abs(value) <= support.MAX_SAFE_INTEGER
end)

method(Number, "parseFloat", 1, function(_, text) return native.parse_float(to_string(text)) end)
method(Number, "parseInt", 2, function(_, text, radix)
  return native.parse_int(to_string(text), js.to_int32(radix))
end)

local function define(name, length, f)
  method(prototype, name, length, function(this, first, second)
    if type(this) ~= "number" then this = support.this_primitive(this, "number", "Number", name) end
    return (f(this, first, second))
  end)
end

local function check_range(value, low, high, what)
  if value < low or value > high then js.throw_range(what .. " argument must be between " .. low .. " and " .. high) end
end

local function sign_of(x) return x < 0 and "-" or "" end

local function with_point(digits, whole_count)
  if #digits <= whole_count then return digits end
  return sub(digits, 1, whole_count) .. "." .. sub(digits, whole_count + 1)
end

local function exponential(digits, exponent)
  return with_point(digits, 1) .. (exponent < 0 and "e" or "e+") .. exponent
end

define("valueOf", 0, function(x) return x end)

define("toString", 1, function(x, base)
  local radix = base == nil and 10 or to_integer(base)
  check_range(radix, 2, 36, "toString() radix")
  if radix == 10 or not is_finite(x) then return to_string(x) end
  return native.to_radix(x, radix)
end)

define("toFixed", 1, function(x, fraction_digits)
  local places = to_integer(fraction_digits)
  check_range(places, 0, 100, "toFixed() digits")
  return native.to_fixed(x, places)
end)

define("toExponential", 1, function(x, fraction_digits)
  local places = to_integer(fraction_digits)
  if not is_finite(x) then return to_string(x) end
  check_range(places, 0, 100, "toExponential()")
  return sign_of(x) .. exponential(native.decimal_digits(x, fraction_digits ~= nil and places + 1 or nil))
end)

define("toPrecision", 1, function(x, precision)
  local count = to_integer(precision)
  if precision == nil or not is_finite(x) then return to_string(x) end
  check_range(count, 1, 100, "toPrecision()")
  local digits, exponent = native.decimal_digits(x, count)
  if exponent < -6 or exponent >= count then return sign_of(x) .. exponential(digits, exponent) end
  if exponent < 0 then return sign_of(x) .. "0." .. rep("0", -exponent - 1) .. digits end
  return sign_of(x) .. with_point(digits, exponent + 1)
end)

local format_plainly

define("toLocaleString", 0, function(x, locales, options)
  if options ~= nil or (locales ~= nil and locales ~= "en-US") then
    return require("builtins.intl.number_format")(locales, options)(x)
  end
  format_plainly = format_plainly or require("builtins.intl.number_format")()
  return (format_plainly(x))
end)

return {
  Number = Number,
  parseFloat = Number.parseFloat,
  parseInt = Number.parseInt,
  isFinite = js.fn("isFinite", 1, function(_, value) return is_finite(to_number(value)) end),
  isNaN = js.fn("isNaN", 1, function(_, value)
    local number = to_number(value)
    return number ~= number
  end),
}
