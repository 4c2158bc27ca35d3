local js = require("core.js")
local support = require("builtins.support")

local method, to_string = js.method, js.to_string

local prototype = js.prototypes.String

js.constant(prototype, "length", 0)

local function convert(...)
  return select("#", ...) == 0 and "" or to_string((...))
end

local String = js.constructor({
  name = "String", length = 1, prototype = prototype,
  call = function(_, ...)
    if js.is_symbol((...)) then return js.describe((...)) end
    return convert(...)
  end,
  construct = function(new_target, ...)
    return js.wrap_primitive(convert(...), support.prototype_for(new_target, prototype))
  end,
})

local function define_builder(name, piece_for)
  local function of_list(_, codes, count)
    local pieces = {}
    for index = 1, count do pieces[index] = piece_for(codes[index]) end
    return table.concat(pieces)
  end
  method(String, name, 1, js.variadic(function(_, ...)
    local count = select("#", ...)
    return count == 1 and piece_for(...) or of_list(nil, js.pack(...))
  end, of_list))
end

define_builder("fromCharCode", function(code) return js.from_unit(bit.band(js.to_int32(code), 0xFFFF)) end)

define_builder("fromCodePoint", function(value)
  local code = js.to_number(value)
  if not (code >= 0 and code <= 0x10FFFF and code % 1 == 0) then
    js.throw_range("Invalid code point " .. js.describe(value))
  end
  return js.from_code_point(code)
end)

method(String, "raw", 1, support.listed(function(_, arguments, count)
  local literals = js.to_object(js.to_object(arguments[1]).raw)
  local buffer = js.new_buffer()
  for index = 1, js.length_of(literals) do
    js.poll()
    if index > 1 and index <= count then buffer:put(to_string(arguments[index])) end
    js.check_string_size(#buffer:put(to_string(literals[index - 1])))
  end
  return js.finish_buffer(buffer)
end))

for _, name in ipairs({ "toString", "valueOf" }) do
  method(prototype, name, 0, function(this) return support.this_primitive(this, "string", "String", name) end)
end

require("builtins.string.reading")
require("builtins.string.searching")
require("builtins.string.patterns")
require("builtins.string.shaping")

return { String = String }
