-- What a script can learn of the world outside, and the events that it sends there.
local js = require("core.values")
local host = require("host")

local clock = host.started_at

function js.now()
  return clock
end

function js.advance_clock(time)
  if time > clock then clock = time end
end

js.new_random = host.new_random
js.random = host.new_random("")
js.read_stream = host.read_stream
js.is_isolated = host.is_isolated
js.want_only = host.want_only

js.EMPTY_LIST = {}

-- Writes plain Lua data, and the JavaScript values in it, as JSON. One text is much cheaper for
-- the host to read than tables are.
local function put(buffer, value)
  if type(value) ~= "table" or getmetatable(value) then
    buffer:put(require("builtins.json").stringify(value) or "null")
  elseif value[1] ~= nil or value == js.EMPTY_LIST then
    buffer:put("[")
    for index, item in ipairs(value) do put(buffer:put(index > 1 and "," or ""), item) end
    buffer:put("]")
  else
    local separator = ""
    buffer:put("{")
    for name, field in pairs(value) do
      put(buffer:put(separator, '"', name, '":'), field)
      separator = ","
    end
    buffer:put("}")
  end
  return buffer
end

function js.export(value)
  return (js.finish_buffer(put(js.new_buffer(), value)))
end

function js.emit(event)
  host.emit(js.export(event))
end
