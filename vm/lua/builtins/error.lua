local js = require("core.js")
local support = require("builtins.support")

local errors = {}

local function create(new_target, prototype, message, options)
  if new_target then prototype = support.prototype_for(new_target, prototype) end
  if message ~= nil then message = js.to_string(message) end
  local instance = js.new_error(prototype, message)
  if js.is_object(options) and js.has(options, "cause") then js.hidden(instance, "cause", options.cause) end
  return instance
end

local function create_aggregate(new_target, prototype, causes, message, options)
  local instance, list = create(new_target, prototype, message, options), js.new_array()
  js.for_each(causes, function(cause) js.push(list, cause) end)
  js.hidden(instance, "errors", list)
  return instance
end

local function define(name, length, make)
  local prototype = js.prototypes[name]
  errors[name] = js.constructor({
    name = name, length = length, prototype = prototype,
    call = function(_, ...) return make(nil, prototype, ...) end,
    construct = function(new_target, ...) return make(new_target, prototype, ...) end,
  })
  if name ~= "Error" then js.set_prototype(errors[name], errors.Error) end
  js.hidden(prototype, "name", name)
  js.hidden(prototype, "message", "")
end

local KINDS = { "Error", "EvalError", "RangeError", "ReferenceError", "SyntaxError", "TypeError", "URIError" }
for _, name in ipairs(KINDS) do define(name, 1, create) end
define("AggregateError", 2, create_aggregate)

local function text_or(value, default) return value == nil and default or js.to_string(value) end

js.method(js.prototypes.Error, "toString", 0, function(this)
  if not js.is_object(this) then support.incompatible("Error.prototype.toString", this) end
  local name = text_or(this.name, "Error")
  local message = text_or(this.message, "")
  return name .. ((name == "" or message == "") and "" or ": ") .. message
end)

js.method(errors.Error, "captureStackTrace", 2, function(_, object)
  if not js.is_object(object) then js.throw_type("Invalid argument " .. js.describe(object)) end
  js.capture_stack(object)
end)

errors.Error.stackTraceLimit = 10

js.method(errors.Error, "isError", 1, function(_, value) return js.is_error(value) end)

return errors
