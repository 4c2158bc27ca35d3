-- The methods of strings that take a pattern: a regular expression does the work itself.

local js = require("core.js")
local native = require("native")
local table_new = require("table.new")
local text = require("builtins.string.text")

local check_string_size, finish_buffer, get_method = js.check_string_size, js.finish_buffer, js.get_method
local is_object, new_buffer, unit_index = js.is_object, js.new_buffer, js.unit_index
local require_coercible, split_limit, type = text.require_coercible, text.split_limit, type
local method, push, symbols, to_string = js.method, js.push, js.symbols, js.to_string
local find, sub = string.find, string.sub

local prototype = js.prototypes.String

-- The method with which `pattern` takes over, if it has one.
local function delegate(this, name, pattern, symbol)
  require_coercible(this, name)
  if not is_object(pattern) then return nil end
  if (name == "matchAll" or name == "replaceAll") and text.is_regexp(pattern) then
    local compiled = require("builtins.regexp").untouched(pattern)
    if not (compiled and compiled.global or find(to_string(pattern.flags), "g", 1, true)) then
      js.throw_type(name == "replaceAll" and "replaceAll must be called with a global RegExp"
        or "String.prototype.matchAll called with a non-global RegExp argument")
    end
  end
  return (get_method(pattern, symbol))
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

local function replace(s, wanted, replacement, is_global)
  if type(replacement) ~= "function" then return (native.replace_text(s, wanted, to_string(replacement), is_global)) end
  local at = find(s, wanted, 1, true)
  if not at then return s end
  local buffer, copied = new_buffer(), 0
  while at do
    buffer:put(sub(s, copied + 1, at - 1))
    check_string_size(#buffer:put(to_string((replacement(nil, wanted, unit_index(s, at - 1), s)))))
    copied = at - 1 + #wanted
    at = is_global and at <= #s and find(s, wanted, at + math.max(#wanted, text.unit_size(s, at)), true)
  end
  return finish_buffer(buffer:put(sub(s, copied + 1)))
end

-- A pattern's own way of replacing could keep the callback.
local function replaces_as_usual(pattern)
  return type(pattern) == "string" or require("builtins.regexp").replaces_as_usual(pattern)
end

local function define_replacer(name, is_global)
  method(prototype, name, 2, function(this, pattern, replacement)
    local take_over = delegate(this, name, pattern, symbols.replace)
    if take_over then return (take_over(pattern, this, replacement)) end
    return (replace(to_string(this), to_string(pattern), replacement, is_global))
  end)
  js.borrows_second(prototype[name], replaces_as_usual)
end

define_replacer("replace", false)
define_replacer("replaceAll", true)

local function split_units(s, limit)
  local units, at = js.array(table_new(math.min(#s, limit), 1), 0), 1
  while at <= #s and units.length < limit do
    local unit = js.character_from(s, at - 1)
    push(units, unit)
    at = at + #unit
  end
  return units
end

method(prototype, "split", 2, function(this, pattern, most)
  local take_over = delegate(this, "split", pattern, symbols.split)
  if take_over then return (take_over(pattern, this, most)) end
  local s, limit, separator = to_string(this), split_limit(most), to_string(pattern)
  if pattern == nil and limit > 0 then return js.array_of(s) end
  return separator == "" and split_units(s, limit) or text.split(s, separator, limit)
end)
