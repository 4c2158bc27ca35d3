-- The methods of arrays that find an element, or turn them all into text.

local js = require("core.js")
local elements = require("builtins.array.elements")
local support = require("builtins.support")

local check_string_size, finish_buffer, is_nullish = js.check_string_size, js.finish_buffer, js.is_nullish
local is_object, new_buffer, to_integer, type, select = js.is_object, js.new_buffer, js.to_integer, type, select
local method, open, poll, read, to_string = js.method, elements.open, js.poll, elements.read, js.to_string

local prototype = js.prototypes.Array

method(prototype, "at", 1, function(this, position)
  local object, length = open(this, "at")
  local index = support.index_at(position, length)
  return index and object[index]
end)

local function index_of(object, wanted, first, last, direction)
  for index = first, last, direction do
    local found, value = read(object, index)
    if found and value == wanted then return index end
  end
  return -1
end

method(prototype, "indexOf", 1, function(this, wanted, from)
  local object, length = open(this, "indexOf")
  if length == 0 then return -1 end
  return index_of(object, wanted, support.relative_index(from, length, 0), length - 1, 1)
end)

method(prototype, "lastIndexOf", 1, function(this, wanted, ...)
  local object, length = open(this, "lastIndexOf")
  if length == 0 then return -1 end
  local from = select("#", ...) > 0 and to_integer((...)) or length - 1
  return index_of(object, wanted, from < 0 and length + from or math.min(from, length - 1), 0, -1)
end)

method(prototype, "includes", 1, function(this, wanted, from)
  local object, length = open(this, "includes")
  if length == 0 then return false end
  for index = support.relative_index(from, length, 0), length - 1 do
    local _, value = read(object, index)
    if value == wanted or (wanted ~= wanted and value ~= value) then return true end
  end
  return false
end)

-- The arrays being joined further up the stack. One that contains itself joins as empty there.
local joining = {}

local function nested_text(object, convert, value, locales, options)
  joining[object] = true
  local ok, text = js.try(convert, value, locales, options)
  joining[object] = nil
  if not ok then js.throw(text) end
  return text
end

local function join(object, length, separator, convert, locales, options)
  if joining[object] then return "" end
  check_string_size(#separator * (length - 1))
  local buffer = new_buffer()
  for index = 0, length - 1 do
    if index > 0 then buffer:put(separator) end
    local value = object[index]
    if is_object(value) then
      buffer:put(nested_text(object, convert, value, locales, options))
    elseif is_nullish(value) then
      poll()
    else
      buffer:put(convert(value, locales, options))
    end
    check_string_size(#buffer)
  end
  return (finish_buffer(buffer))
end

method(prototype, "join", 1, function(this, separator)
  local object, length = open(this, "join")
  return join(object, length, separator == nil and "," or to_string(separator), js.to_piece)
end)

local function to_locale_string(value, locales, options) return to_string((value:toLocaleString(locales, options))) end

method(prototype, "toLocaleString", 0, function(this, locales, options)
  local object, length = open(this, "toLocaleString")
  return join(object, length, ",", to_locale_string, locales, options)
end)

method(prototype, "toString", 0, function(this)
  local object = js.to_object(this)
  local convert = object.join
  if type(convert) ~= "function" then convert = require("builtins.object").to_string end
  return convert(object)
end)
