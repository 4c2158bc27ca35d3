-- The methods of strings that take a pattern: a regular expression does the work itself.

local js = require("core.js")
local table_new = require("table.new")
local templates = require("builtins.string.templates")
local text = require("builtins.string.text")

local method, push, symbols, to_string = js.method, js.push, js.symbols, js.to_string
local find, sub = string.find, string.sub

local USUAL_PIECES = 8

local prototype = js.prototypes.String

-- The method with which `pattern` takes over, if it has one.
local function delegate(this, name, pattern, symbol)
  text.require_coercible(this, name)
  if not js.is_object(pattern) then return nil end
  if (name == "matchAll" or name == "replaceAll") and text.is_regexp(pattern) then
    if not find(to_string(pattern.flags), "g", 1, true) then
      js.throw_type(name == "replaceAll" and "replaceAll must be called with a global RegExp"
        or "String.prototype.matchAll called with a non-global RegExp argument")
    end
  end
  return (js.get_method(pattern, symbol))
end

local function define_matcher(name, flags)
  local symbol = symbols[name]
  method(prototype, name, 1, function(this, pattern)
    local take_over = delegate(this, name, pattern, symbol)
    if take_over then return (take_over(pattern, this)) end
    local s = to_string(this)
    local regexp = require("builtins.regexp").literal(pattern == nil and "" or to_string(pattern), flags)
    return regexp[symbol](regexp, s)
  end)
end

define_matcher("match", "")
define_matcher("matchAll", "g")
define_matcher("search", "")

local function replace(s, wanted, replacement, limit)
  local is_function = type(replacement) == "function"
  if not is_function then replacement = to_string(replacement) end
  local at = find(s, wanted, 1, true)
  if not at then return s end
  local buffer, copied = js.new_buffer(), 0
  local pieces = not is_function and find(replacement, "$", 1, true) and templates.parse(replacement, 0, false)
  while at and limit > 0 do
    buffer:put(sub(s, copied + 1, at - 1))
    if is_function then
      buffer:put(to_string((replacement(nil, wanted, js.unit_index(s, at - 1), s))))
    elseif pieces then
      templates.fill(buffer, pieces, { subject = s, captures = { [0] = wanted }, from = at - 1 })
    else
      buffer:put(replacement)
    end
    js.check_string_size(#buffer)
    copied, limit = at - 1 + #wanted, limit - 1
    at = limit > 0 and at <= #s and find(s, wanted, at + math.max(#wanted, text.unit_size(s, at)), true)
  end
  return js.finish_buffer(buffer:put(sub(s, copied + 1)))
end

-- A pattern's own way of replacing could keep the callback.
local function replaces_as_usual(pattern)
  return type(pattern) == "string" or require("builtins.regexp").replaces_as_usual(pattern)
end

local function define_replacer(name, limit)
  method(prototype, name, 2, function(this, pattern, replacement)
    local take_over = delegate(this, name, pattern, symbols.replace)
    if take_over then return (take_over(pattern, this, replacement)) end
    return replace(to_string(this), to_string(pattern), replacement, limit)
  end)
  js.borrows_second(prototype[name], replaces_as_usual)
end

define_replacer("replace", 1)
define_replacer("replaceAll", math.huge)

local function split_units(s, limit)
  local units, at = js.array(table_new(math.min(#s, limit), 1), 0), 1
  while at <= #s and units.length < limit do
    local unit = js.character_from(s, at - 1)
    push(units, unit)
    at = at + #unit
  end
  return units
end

local function split(s, separator, limit)
  local pieces, count, from = table_new(USUAL_PIECES, 1), 0, 1
  while count < limit do
    local at = find(s, separator, from, true)
    pieces[count] = sub(s, from, at and at - 1 or #s)
    count = count + 1
    if not at then break end
    from = at + #separator
  end
  return (js.array(pieces, count))
end

method(prototype, "split", 2, function(this, pattern, most)
  local take_over = delegate(this, "split", pattern, symbols.split)
  if take_over then return (take_over(pattern, this, most)) end
  local s, limit, separator = to_string(this), text.split_limit(most), to_string(pattern)
  if pattern == nil and limit > 0 then return js.array_of(s) end
  return separator == "" and split_units(s, limit) or split(s, separator, limit)
end)
