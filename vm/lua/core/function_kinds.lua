-- The prototypes of async functions and generator functions.
local js = require("core.js")

local function refuse(name)
  return function() js.throw_error("EvalError", "The " .. name .. " constructor is not supported in workflows") end
end

-- `instances` is the prototype of what such functions give, if they are generators.
local function new_kind(name, instances)
  local prototype = js.create(js.prototypes.Function)
  local constructor = js.constructor({ name = name, length = 1, call = refuse(name), construct = refuse(name) })
  js.set_prototype(constructor, js.prototypes.Function.constructor)
  js.constant(constructor, "prototype", prototype)
  if instances then
    js.read_only(prototype, "prototype", instances)
    js.read_only(instances, "constructor", prototype)
  end
  js.read_only(prototype, "constructor", constructor)
  js.tag(prototype, name)
  return { prototype = prototype, instances = instances }
end

return { new = new_kind, async = new_kind("AsyncFunction") }
