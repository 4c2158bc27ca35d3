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

js.EMPTY_LIST = host.empty_list

-- Replaces each JavaScript object in plain Lua data by its JSON.
local function export(value)
  if not js.is_object(value) or value == js.EMPTY_LIST then return value end
  if type(value) == "function" or getmetatable(value) then
    local text = require("builtins.json").stringify(value)
    return text and { [host.JSON] = text }
  end
  local plain = {}
  for key, field in pairs(value) do plain[key] = export(field) end
  return plain
end
js.export = export

function js.emit(event)
  host.emit(export(event))
end
