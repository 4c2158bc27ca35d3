-- Reading the arguments of primitives.

local host = require("host")
local js = require("core.js")

local arguments = {}

-- A primitive never throws: a mistake in its arguments rejects its promise.
function arguments.primitive(name, length, body)
  return js.fn(name, length, function(_, ...)
    local ok, result = js.try(body, ...)
    if ok then
      return result
    end
    local promise = js.new_promise()
    js.reject(promise, result)
    return promise
  end)
end

function arguments.refuse(what, wanted, value)
  js.throw_type(what .. " must be " .. wanted .. ", not " .. js.describe(value))
end

function arguments.text(value, what)
  if type(value) ~= "string" then
    arguments.refuse(what, "a string", value)
  end
  return value
end

function arguments.optional_text(value, what)
  if not js.is_nullish(value) then
    return arguments.text(value, what)
  end
end

-- A list from 1, and its length.
function arguments.list(value, what)
  if not js.is_array(value) then
    arguments.refuse(what, "an array", value)
  end
  return js.list_from(value)
end

function arguments.is_options(value)
  return js.typeof(value) == "object" and value ~= js.null and not js.is_array(value) and not js.is_promise(value)
end

-- A copy of an options object without its signal, and the signal.
function arguments.options(value, primitive)
  local copy = js.new_object()
  if js.is_nullish(value) then
    return copy
  elseif not arguments.is_options(value) then
    arguments.refuse(primitive .. "()'s options", "an object", value)
  end
  js.copy_properties(copy, value)
  return copy, arguments.take(copy, "signal")
end

function arguments.take(options, name)
  local value = options[name]
  if value ~= nil then
    js.set(options, name, nil)
  end
  return value
end

-- How many items may run at once: `wanted`, within 1 and the run's concurrency.
-- It is a function, since the run's concurrency can be changed while a fan-out is under way.
function arguments.width(wanted, concurrency)
  if type(wanted) ~= "number" or wanted ~= wanted then
    wanted = math.huge
  end
  return function()
    return math.max(1, math.min(math.floor(wanted), host.changed_concurrency() or concurrency))
  end
end

return arguments
