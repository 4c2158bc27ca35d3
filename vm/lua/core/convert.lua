-- JavaScript's conversions between types.
local js = require("core.values")
local ffi = require("ffi")
local host = require("host")

local byte, tostring, type = string.byte, tostring, type
local floor, ceil, tobit = math.floor, math.ceil, bit.tobit
local null, is_object = js.null, js.is_object

local NAN = 0 / 0
local MAX_INDEX = 2 ^ 32 - 2
local MAX_LENGTH = 2 ^ 53 - 1
local NO_PRIMITIVE = "Cannot convert object to primitive value"

function js.get_method(value, key)
  local method = value[key]
  if method == nil or method == null then return nil end
  if type(method) ~= "function" then js.throw_type(js.describe(method) .. " is not a function") end
  return method
end

function js.ordinary_to_primitive(object, hint)
  for _, name in ipairs(hint == "string" and { "toString", "valueOf" } or { "valueOf", "toString" }) do
    local method = object[name]
    if type(method) == "function" then
      local result = method(object)
      if not is_object(result) then return result end
    end
  end
  js.throw_type(NO_PRIMITIVE)
end

local function to_primitive(value, hint)
  if not is_object(value) then return value end
  local convert = js.get_method(value, js.symbols.toPrimitive)
  if not convert then return js.ordinary_to_primitive(value, hint) end
  local result = convert(value, hint or "default")
  if is_object(result) then js.throw_type(NO_PRIMITIVE) end
  return result
end
js.to_primitive = to_primitive

local function other_to_number(value)
  value = to_primitive(value, "number")
  local kind = type(value)
  if kind == "number" then return value end
  if kind == "string" then return (require("native").string_to_number(value)) end
  if value == nil then return NAN end
  if value == true then return 1 end
  if value == false or value == null then return 0 end
  js.throw_type("Cannot convert a Symbol value to a number")
end

local function to_number(value)
  if type(value) == "number" then return value end
  return (other_to_number(value))
end
js.to_number = to_number

local function number_to_string(number)
  local integer = tobit(number)
  -- Compiled code prints what it knows to be an integer several times as fast.
  if integer == number then return (tostring(integer)) end
  -- Lua prints 14 digits, so it agrees with JavaScript on these.
  if floor(number) == number and number < 1e14 and number > -1e14 then return (tostring(number)) end
  return (require("native").number_to_string(number))
end

local function other_to_string(value)
  value = to_primitive(value, "string")
  local kind = type(value)
  if kind == "string" then return value end
  if kind == "number" then return (number_to_string(value)) end
  if value == nil then return "undefined" end
  if value == null then return "null" end
  if kind == "boolean" then return value and "true" or "false" end
  js.throw_type("Cannot convert a Symbol value to a string")
end

local function to_string(value)
  local kind = type(value)
  if kind == "string" then return value end
  if kind == "number" then return (number_to_string(value)) end
  return (other_to_string(value))
end
js.to_string = to_string

-- As `to_string`, but it may leave a small integer for `..` or a buffer to print, which saves making its string.
function js.to_piece(value)
  if type(value) == "number" and tobit(value) == value then return (tobit(value)) end
  return (to_string(value))
end

local function to_integer(value)
  local number = to_number(value)
  if number > 0 then return (floor(number)) end
  if number <= -1 then return (ceil(number)) end
  return 0
end
js.to_integer = to_integer

local function to_length(value)
  local length = to_integer(value)
  if length < 0 then return 0 end
  return length < MAX_LENGTH and length or MAX_LENGTH
end
js.to_length = to_length

function js.length_of(object)
  return (to_length(object.length))
end

local function to_int32(value)
  local number = to_number(value)
  -- `tobit` rounds, and wraps only below 2^51.
  if floor(number) == number and number < 2 ^ 51 and number > -2 ^ 51 then return (tobit(number)) end
  if number - number ~= 0 then return 0 end
  return (tobit(to_integer(number) % 2 ^ 32))
end
js.to_int32 = to_int32

function js.to_uint32(value)
  return to_int32(value) % 2 ^ 32
end

local array_index = ffi.cast("double (*)(const char *, int32_t)", host.array_index)

local function digits_to_key(text)
  local index = array_index(text, #text)
  return index >= 0 and index or text
end

local function string_to_key(text)
  local first = byte(text)
  if first and first <= 57 and first >= 48 then return (digits_to_key(text)) end
  return text
end

function js.to_key(value)
  local kind = type(value)
  if kind == "string" then return (string_to_key(value)) end
  -- Adding zero turns -0 into 0.
  if kind == "number" and value >= 0 and value <= MAX_INDEX and floor(value) == value then return value + 0 end
  value = to_primitive(value, "string")
  if js.is_symbol(value) then return value end
  return (string_to_key(to_string(value)))
end

function js.key_to_value(key)
  if type(key) == "number" then return (number_to_string(key)) end
  return key
end

function js.to_object(value)
  if is_object(value) then return value end
  if value == nil or value == null then js.throw_type("Cannot convert undefined or null to object") end
  return js.wrap_primitive(value)
end
