local js = require("core.js")
local support = require("builtins.support")

local CODES = {
  InvalidCharacterError = 5, NotFoundError = 8, NotSupportedError = 9, InvalidStateError = 11, SyntaxError = 12,
  TypeMismatchError = 17, NetworkError = 19, AbortError = 20, QuotaExceededError = 22, TimeoutError = 23,
  DataCloneError = 25,
}

local prototype = js.create(js.prototypes.Error)
js.tag(prototype, "DOMException")

local function new(message, name, parent)
  local exception = js.new_error(parent or prototype, message)
  js.hidden(exception, "name", name)
  js.hidden(exception, "code", CODES[name] or 0)
  return exception
end

local DOMException = js.constructor({
  name = "DOMException", length = 0, prototype = prototype,
  construct = function(new_target, message, name)
    if js.is_object(name) then name = name.name end
    return new(message == nil and "" or js.to_string(message), name == nil and "Error" or js.to_string(name),
      support.prototype_for(new_target, prototype))
  end,
})

return { DOMException = DOMException, new = new }
