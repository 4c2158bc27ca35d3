local js = require("core.js")
local native = require("native")
local support = require("builtins.support")

local method, to_number, to_int32 = js.method, js.to_number, js.to_int32
local abs, huge, select = math.abs, math.huge, select
local band, lshift, rshift, tobit = bit.band, bit.lshift, bit.rshift, bit.tobit

-- On arm64 LuaJIT rounds to an integer, which has no -0.
local function signed(rounded, x) return rounded == 0 and x * 0 or rounded end
local function ceil(x) return signed(math.ceil(x), x) end
local function floor(x) return signed(math.floor(x), x) end

local Math = support.tagged_object("Math")

js.constant(Math, "E", 2.718281828459045)
js.constant(Math, "LN10", 2.302585092994046)
js.constant(Math, "LN2", 0.6931471805599453)
js.constant(Math, "LOG10E", 0.4342944819032518)
js.constant(Math, "LOG2E", 1.4426950408889634)
js.constant(Math, "PI", math.pi)
js.constant(Math, "SQRT1_2", 0.7071067811865476)
js.constant(Math, "SQRT2", 1.4142135623730951)

for position, name in ipairs(native.math_names) do
  method(Math, name, 1, function(_, x) return (native.unary_math(position, to_number(x))) end)
end

method(Math, "abs", 1, function(_, x) return abs(to_number(x)) end)
method(Math, "ceil", 1, function(_, x) return ceil(to_number(x)) end)
method(Math, "floor", 1, function(_, x) return floor(to_number(x)) end)
method(Math, "sqrt", 1, function(_, x) return math.sqrt(to_number(x)) end)
method(Math, "atan2", 2, function(_, y, x) return native.atan2(to_number(y), to_number(x)) end)
method(Math, "pow", 2, function(_, x, y) return js.power(to_number(x), to_number(y)) end)
method(Math, "random", 0, function() return js.random() end)

method(Math, "trunc", 1, function(_, value)
  local x = to_number(value)
  return x < 0 and ceil(x) or floor(x)
end)

method(Math, "round", 1, function(_, value)
  local x = to_number(value)
  local above = ceil(x)
  return above - 0.5 > x and above - 1 or above
end)

method(Math, "sign", 1, function(_, value)
  local x = to_number(value)
  return x > 0 and 1 or x < 0 and -1 or x
end)

method(Math, "clz32", 1, function(_, x)
  return 32 - select(2, math.frexp(js.to_uint32(x)))
end)

method(Math, "imul", 2, function(_, x, y)
  local a, b = to_int32(x), to_int32(y)
  -- Each half of `b` keeps its product within a double's 53 bits.
  return tobit(a * band(b, 0xFFFF) + lshift(a * rshift(b, 16), 16))
end)

local function larger(a, b)
  if a == 0 and b == 0 then return 1 / a > 0 and a or b end
  return (b > a or b ~= b) and b or a
end

local function smaller(a, b)
  if a == 0 and b == 0 then return 1 / a < 0 and a or b end
  return (b < a or b ~= b) and b or a
end

local function define_extreme(name, choose, start)
  local function of_list(_, list, count)
    local best = start
    for index = 1, count do best = choose(best, to_number(list[index])) end
    return best
  end
  method(Math, name, 2, js.variadic(function(_, ...)
    local count = select("#", ...)
    if count ~= 2 and count ~= 3 then return of_list(nil, js.pack(...)) end
    local a, b, c = ...
    local best = choose(to_number(a), to_number(b))
    return count == 2 and best or choose(best, to_number(c))
  end, of_list))
end

define_extreme("max", larger, -huge)
define_extreme("min", smaller, huge)

method(Math, "hypot", 2, support.listed(function(_, list, count)
  local sizes, largest, is_infinite = {}, 0, false
  for index = 1, count do
    sizes[index] = abs(to_number(list[index]))
    largest, is_infinite = larger(largest, sizes[index]), is_infinite or sizes[index] == huge
  end
  if is_infinite then return huge end
  if largest == 0 then return 0 end
  -- Scaled against overflow, and summed with Kahan's compensation.
  local sum, lost = 0, 0
  for index = 1, count do
    local scaled = sizes[index] / largest
    local term = scaled * scaled - lost
    local total = sum + term
    sum, lost = total, (total - sum) - term
  end
  return math.sqrt(sum) * largest
end))

return { Math = Math }
