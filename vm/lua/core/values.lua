-- The kinds of values, and the tests on them.
local host = require("host")

local type, rawget = type, rawget

local js = {}
local null = host.null
js.null = null

function js.is_object(value)
  local kind = type(value)
  return kind == "table" or kind == "function"
end

function js.is_nullish(value)
  return value == nil or value == null
end

function js.is_symbol(value)
  return type(value) == "userdata" and value ~= null
end

function js.truthy(value)
  if not value then return false end
  return value == true or (value ~= 0 and value ~= "" and value ~= null and value == value)
end

local TYPE_NAMES = {
  ["nil"] = "undefined",
  boolean = "boolean",
  number = "number",
  string = "string",
  table = "object",
  ["function"] = "function",
  userdata = "symbol",
}

function js.typeof(value)
  if value == null then return "object" end
  return TYPE_NAMES[type(value)]
end

function js.same_value_zero(a, b)
  return a == b or (a ~= a and b ~= b)
end

function js.same_value(a, b)
  if a == 0 and b == 0 then return 1 / a == 1 / b end
  return a == b or (a ~= a and b ~= b)
end

-- No JavaScript string holds the byte 255, so no script can name a slot.
function js.slot(name)
  return "\255" .. name
end

function js.get_slot(value, slot)
  if type(value) == "table" then return (rawget(value, slot)) end
  return nil
end

js.PRIMITIVE = js.slot("primitive")

-- Every symbol shares this one's metatable.
js.symbol_template = newproxy(true)
local descriptions = setmetatable({}, { __mode = "k" })

function js.new_symbol(description)
  local symbol = newproxy(js.symbol_template)
  descriptions[symbol] = description
  return symbol
end

function js.symbol_description(symbol)
  return descriptions[symbol]
end

js.symbols = {}
for _, name in ipairs({
  "asyncIterator", "hasInstance", "isConcatSpreadable", "iterator", "match", "matchAll", "replace",
  "search", "species", "split", "toPrimitive", "toStringTag", "unscopables",
}) do
  js.symbols[name] = js.new_symbol("Symbol." .. name)
end

return js
