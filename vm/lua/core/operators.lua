-- The operators, for operands whose types the code generator does not know.
local js = require("core.values")
local ffi = require("ffi")

local check_string_size, get_method, to_piece = js.check_string_size, js.get_method, js.to_piece
local type, floor, huge = type, math.floor, math.huge
local null, is_object = js.null, js.is_object
local to_number, to_string, to_primitive = js.to_number, js.to_string, js.to_primitive

ffi.cdef("double fmod(double, double);")

local function concat(left, right)
  check_string_size(#left + #right)
  return left .. right
end
js.concat = concat

-- What a value adds to a string under `+`.
local function to_addend(value)
  if type(value) == "string" then return value end
  return (to_string(to_primitive(value)))
end
js.to_addend = to_addend

-- The same, for `..` alone.
function js.to_added_piece(value)
  return (to_piece(to_primitive(value)))
end

local function add_others(left, right)
  left = to_primitive(left)
  right = to_primitive(right)
  if type(left) == "string" or type(right) == "string" then return (concat(to_string(left), to_string(right))) end
  return to_number(left) + to_number(right)
end

function js.add(left, right)
  if type(left) == "number" and type(right) == "number" then return left + right end
  return (add_others(left, right))
end

-- Of two numbers. Lua's `%` floors, and is exact only for integers of moderate size.
function js.remainder(left, right)
  if left > 0 and right > 0 and left < 2 ^ 52 and right < 2 ^ 52 and floor(left) == left and floor(right) == right then
    return left % right
  end
  return (ffi.C.fmod(left, right))
end

-- Of two numbers.
function js.power(base, exponent)
  if exponent == 2 then return base * base end
  if base == 2 and floor(exponent) == exponent and exponent >= 0 then return 2 ^ exponent end
  if exponent ~= exponent or ((base == 1 or base == -1) and (exponent == huge or exponent == -huge)) then
    return 0 / 0
  end
  return (require("native").pow(base, exponent))
end

-- Two numbers or two strings, which Lua's `<` then orders as JavaScript's does.
function js.comparable(left, right)
  local kind = type(left)
  if kind == type(right) and (kind == "number" or kind == "string") then return left, right end
  left = to_primitive(left, "number")
  right = to_primitive(right, "number")
  if type(left) == "string" and type(right) == "string" then return left, right end
  return to_number(left), (to_number(right))
end

local function loose_equal(left, right)
  if left == right then return true end
  if left == nil or left == null then return right == nil or right == null end
  if right == nil or right == null then return false end
  if is_object(left) then return not is_object(right) and loose_equal(to_primitive(left), right) end
  if is_object(right) then return loose_equal(left, to_primitive(right)) end
  if type(left) == type(right) or type(left) == "userdata" or type(right) == "userdata" then return false end
  return to_number(left) == to_number(right)
end
js.loose_equal = loose_equal

local function inherits_from(object, prototype)
  local parent = js.get_prototype(object)
  if parent == prototype then return true end
  return parent ~= null and inherits_from(parent, prototype)
end

function js.ordinary_has_instance(constructor, value)
  if type(constructor) ~= "function" or not is_object(value) then return false end
  local prototype = constructor.prototype
  if not is_object(prototype) then
    js.throw_type("Function has non-object prototype '" .. js.describe(prototype, true) .. "' in instanceof check")
  end
  return (inherits_from(value, prototype))
end

function js.instance_of(value, constructor)
  if not is_object(constructor) then js.throw_type("Right-hand side of 'instanceof' is not an object") end
  local test = get_method(constructor, js.symbols.hasInstance)
  if test then return (js.truthy(test(constructor, value))) end
  if type(constructor) ~= "function" then js.throw_type("Right-hand side of 'instanceof' is not callable") end
  return (js.ordinary_has_instance(constructor, value))
end

function js.is_in(key, object)
  if not is_object(object) then
    js.throw_type(
      "Cannot use 'in' operator to search for '" .. js.describe_key(key) .. "' in " .. js.describe(object, true)
    )
  end
  return (js.has(object, key))
end
