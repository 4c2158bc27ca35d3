-- Values as text: compact, log, phase and verdict.

local branches = require("workflow.branches")
local js = require("core.js")

local text = {}

local DEFAULT_LENGTH = 24000
local ROOM_FOR_MARK = 120

local function JSON()
  return require("builtins.json").JSON
end

-- A replacer that cuts cycles only. `holder` is the object being written, so what lies above it
-- on the path has been left.
local function cycle_cutter()
  local path, on_path = {}, {}
  return function(holder, _, value)
    if type(value) ~= "table" then
      return value
    end
    while #path > 0 and path[#path] ~= holder do
      on_path[table.remove(path)] = nil
    end
    if on_path[value] then
      return "[Circular]"
    end
    path[#path + 1], on_path[value] = value, true
    return value
  end
end

-- A replacer is slow, so it is only for what plain JSON refuses.
function text.json(value)
  local ok, json = js.try(JSON().stringify, nil, value, nil, 2)
  if not ok then
    json = JSON().stringify(nil, value, cycle_cutter(), 2)
  end
  return json or js.to_string(js.is_symbol(value) and js.describe(value) or value)
end

function text.compact(value, most)
  local whole = type(value) == "string" and value or text.json(value)
  most = type(most) == "number" and most == most and math.floor(most) or DEFAULT_LENGTH
  local length = js.string_length(whole)
  if length <= most then
    return whole
  end
  local kept = math.max(0, most - ROOM_FOR_MARK)
  return js.substring(whole, 0, kept) .. "\n\n...[truncated " .. (length - kept) .. " chars]"
end

-- An error has no enumerable fields, so its JSON would say nothing.
local function shown(value)
  if type(value) == "string" then
    return value
  elseif type(value) == "number" or js.is_error(value) then
    return js.to_string(value)
  end
  return text.compact(value)
end
text.shown = shown

local function as_details(value)
  if js.is_error(value) or type(value) == "function" or js.is_symbol(value) then
    return shown(value)
  end
  return value ~= nil and JSON().parse(nil, text.json(value)) or nil
end

function text.log(message, details)
  js.emit({ event = "log", site = js.site(), message = shown(message), details = as_details(details) })
  return js.promise_resolve(nil)
end

-- Text and promises are truthy whatever they hold, so only `true` passes.
function text.verdict(_, passed, reason)
  if js.truthy(passed) and passed ~= true then
    js.throw_type("verdict() takes true or false first, not " .. js.describe(passed))
  end
  if not branches.is_cancelled(branches.current()) then
    reason = js.is_nullish(reason) and "" or shown(reason)
    js.emit({ event = "verdict", site = js.site(), passed = passed == true, reason = reason })
  end
end

function text.phase(_, label)
  label = js.is_nullish(label) and "" or js.to_string(label):trim()
  if label ~= "" then
    branches.current().phase = label
    js.emit({ event = "phase", site = js.site(), label = label })
  end
end

return text
