-- Reading the input, and caps that say when they bite.

local arguments = require("workflow.arguments")
local globs = require("workflow.helpers.globs")
local input_files = require("workflow.helpers.input_files")
local js = require("core.js")
local panel = require("workflow.helpers.panel")
local presets = require("workflow.helpers.presets")
local shell = require("workflow.helpers.shell")
local text = require("workflow.text")

local kit = {}

local function first_text(input, ...)
  for _, name in ipairs({ ... }) do
    local value = input[name]
    if type(value) ~= "string" and not js.is_nullish(value) then
      return text.json(value)
    elseif type(value) == "string" and value:trim() ~= "" then
      return value
    end
  end
end

local function needed_text(input, name, ...)
  local value = first_text(input, name, ...)
  if not value then
    local aliases = ... and " (or " .. table.concat({ ... }, ", ") .. ")" or ""
    js.throw_error("Error", "The input needs " .. name .. aliases .. '. Usage: {"' .. name .. '": "..."}')
  end
  return value
end

local function whole_number(input, name, fallback, least, most)
  local given = input[name]
  local number = type(given) == "string" and given:trim() ~= "" and js.to_number(given) or given
  if type(number) ~= "number" or number - number ~= 0 then
    if not js.is_nullish(given) then
      text.log(name .. " is " .. js.describe(given) .. ", which is no number: using " .. js.to_string(fallback))
    end
    return fallback
  end
  local clamped = math.max(least or -math.huge, math.min(math.floor(number), most or math.huge))
  if clamped ~= math.floor(number) then
    text.log(name .. " is " .. js.to_string(number) .. ", which is out of range: using " .. js.to_string(clamped))
  end
  return clamped
end

local function take(items, most, what)
  if items.length > most then
    text.log("Keeping the first " .. most .. " of " .. items.length .. " " .. js.to_string(what))
  end
  return items:slice(0, most)
end

local function warn_of_limit(count, limit)
  if count > limit then
    text.log("This may need up to " .. count .. " agents, and the limit is " .. limit
      .. ". Pass --max-agents " .. count .. ", or resume the run when it stops")
  end
end

function kit.make(input, global, is_nested)
  local made, limits = js.new_object(), global.limits
  local function define(name, body, first)
    js.method(made, name, 1, function(_, ...)
      if first then
        return body(first(), ...)
      end
      return body(...)
    end)
  end

  define("text", first_text, input)
  define("need", needed_text, input)
  define("number", whole_number, input)
  define("take", function(items, ...)
    arguments.list(items, "kit.take()'s items")
    return take(items, ...)
  end)
  define("needsAgents", function(count)
    warn_of_limit(js.to_number(count), limits.maxAgents)
  end)
  define("clip", panel.clip)
  define("panel", panel.sum_up)
  define("matching", presets.matching)
  js.hidden(made, "files", arguments.primitive("files", 1, function(most)
    return input_files.choose(input(), most)
  end))
  define("asGlob", globs.escape)
  define("giveUp", function(reason)
    text.verdict(nil, false, reason)
    return reason
  end)
  js.constant(made, "isNested", is_nested)
  define("lens", presets.lens)
  define("quote", shell.quote)
  define("outcome", shell.outcome)
  return made
end

return kit
