-- `console`, which writes to the run's log.

local js = require("core.js")
local text = require("workflow.text")

local shown = text.shown

local console = js.new_object()

local function define(names, body)
  for _, name in ipairs(names) do
    js.set(console, name, js.fn(name, 0, function(_, ...) body(...) end))
  end
end

local function numeric(convert)
  return function(value) return js.to_string(js.is_symbol(value) and 0 / 0 or convert(value)) end
end

local function parsed_by(name)
  return numeric(function(value) return require("builtins.number")[name](nil, value) end)
end

local FORMATS = {
  s = shown,
  o = shown,
  O = shown,
  j = function(value) return js.to_string(require("builtins.json").JSON:stringify(value)) end,
  d = numeric(js.to_number),
  i = parsed_by("parseInt"),
  f = parsed_by("parseFloat"),
  c = function() return "" end,
}

local function formatted(...)
  local values, count, used = { ... }, select("#", ...), 1
  if count == 0 then return "" end
  local parts = { shown(values[1]) }
  if type(values[1]) == "string" and count > 1 then
    parts[1] = string.gsub(values[1], "%%(.)", function(letter)
      if letter == "%" then return "%" end
      if not FORMATS[letter] or used == count then return nil end
      used = used + 1
      return FORMATS[letter](values[used])
    end)
  end
  for at = used + 1, count do parts[#parts + 1] = shown(values[at]) end
  return table.concat(parts, " ")
end

define({ "log", "info", "debug", "warn", "error", "trace" }, function(...) text.log(formatted(...)) end)
define({ "dir", "table" }, function(value) text.log(value) end)
define({ "groupEnd", "clear" }, function() end)

define({ "group", "groupCollapsed" }, function(...)
  if select("#", ...) > 0 then text.log(formatted(...)) end
end)

define({ "assert" }, function(holds, ...)
  if js.truthy(holds) then return end
  text.log("Assertion failed" .. (select("#", ...) > 0 and ": " .. formatted(...) or ""))
end)

local counts, starts = {}, {}

local function define_labelled(name, body)
  define({ name }, function(label) body(label == nil and "default" or js.to_string(label)) end)
end

define_labelled("count", function(label)
  counts[label] = (counts[label] or 0) + 1
  text.log(label .. ": " .. js.to_string(counts[label]))
end)

define_labelled("countReset", function(label) counts[label] = nil end)

local function log_time(label)
  local start = starts[label]
  text.log(start and label .. ": " .. js.to_string(js.now() - start) .. "ms" or "No such label '" .. label .. "'")
end

define_labelled("time", function(label) starts[label] = starts[label] or js.now() end)
define_labelled("timeLog", log_time)

define_labelled("timeEnd", function(label)
  log_time(label)
  starts[label] = nil
end)

return { console = console }
