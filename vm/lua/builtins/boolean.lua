local js = require("core.js")
local support = require("builtins.support")

local truthy = js.truthy

local prototype = js.prototypes.Boolean

local Boolean = js.constructor({
  name = "Boolean", length = 1, prototype = prototype,
  call = function(_, value) return truthy(value) end,
  construct = function(new_target, value)
    return js.wrap_primitive(truthy(value), support.prototype_for(new_target, prototype))
  end,
})

js.method(prototype, "toString", 0, function(this)
  return tostring(support.this_primitive(this, "boolean", "Boolean", "toString"))
end)

js.method(prototype, "valueOf", 0, function(this)
  return support.this_primitive(this, "boolean", "Boolean", "valueOf")
end)

return { Boolean = Boolean }
