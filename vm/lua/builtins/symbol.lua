local js = require("core.js")
local support = require("builtins.support")

local prototype = js.prototypes.Symbol

local Symbol = js.constructor({
  name = "Symbol", length = 0, prototype = prototype,
  call = function(_, description)
    if description ~= nil then description = js.to_string(description) end
    return js.new_symbol(description)
  end,
  construct = function() js.throw_type("Symbol is not a constructor") end,
})

for name, symbol in pairs(js.symbols) do js.constant(Symbol, name, symbol) end

local registry = {}

local function key_for(symbol)
  local key = js.symbol_description(symbol)
  if registry[key] == symbol then return key end
end

js.method(Symbol, "for", 1, function(_, value)
  local key = js.to_string(value)
  registry[key] = registry[key] or js.new_symbol(key)
  return registry[key]
end)

js.method(Symbol, "keyFor", 1, function(_, symbol)
  if not js.is_symbol(symbol) then js.throw_type(js.describe(symbol) .. " is not a symbol") end
  return (key_for(symbol))
end)

local function this_symbol(this, name) return support.this_primitive(this, "symbol", "Symbol", name) end

js.method(prototype, "toString", 0, function(this) return js.describe(this_symbol(this, "toString")) end)
js.method(prototype, "valueOf", 0, function(this) return this_symbol(this, "valueOf") end)
js.getter(prototype, "description", function(this) return js.symbol_description(this_symbol(this, "description")) end)
js.read_only(prototype, js.symbols.toPrimitive, js.fn("[Symbol.toPrimitive]", 1, function(this)
  return this_symbol(this, "valueOf")
end))
js.tag(prototype, "Symbol")

return { Symbol = Symbol, key_for = key_for }
