-- The locale and options of a formatting call. An option that is not understood is refused, never ignored.

local js = require("core.js")
local native = require("native")
local support = require("builtins.support")

local options = {}

local reported = {}

-- As in any engine that lacks a locale, the default stands in. The check refuses those that it can foresee.
function options.check_locale(locales)
  if js.is_array(locales) then locales = locales[0] end
  local name = locales ~= nil and js.to_string(locales)
  if name and not reported[name] and not native.is_supported_locale(name) then
    reported[name] = true
    local message = "The locale " .. js.describe(name) .. " is not supported in workflows: using en-US"
    js.emit({ event = "log", site = js.site(), message = message })
  end
end

function options.one_of(...)
  local allowed = { ... }
  return function(value, name)
    local text = js.to_string(value)
    for _, choice in ipairs(allowed) do
      if text == choice then return text end
    end
    js.throw_range("The value " .. text .. " for " .. name .. " is not supported in workflows: use "
      .. table.concat(allowed, ", "))
  end
end

function options.between(low, high)
  return function(value, name)
    local number = js.to_number(value)
    if not (number >= low and number <= high) then js.throw_range(name .. " value is out of range.") end
    return math.floor(number)
  end
end

function options.refused(_, name)
  support.unsupported("The formatting option " .. name)
end

-- The options that were given, each converted by its function in `readers`, a list of names and functions.
function options.read(locales, given, readers)
  options.check_locale(locales)
  local read = {}
  if given == nil then return read end
  for index = 1, #readers, 2 do
    local name = readers[index]
    local value = given[name]
    if value ~= nil then read[name] = readers[index + 1](value, name) end
  end
  return read
end

return options
