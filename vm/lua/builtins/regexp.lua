local js = require("core.js")
local exec = require("builtins.regexp.exec")
local program = require("builtins.regexp.program")
local protocols = require("builtins.regexp.protocols")
local support = require("builtins.support")
local text = require("builtins.string.text")

local get_slot, is_object, unchanged, rawget = js.get_slot, js.is_object, exec.unchanged, rawget
local getmetatable, setmetatable = getmetatable, setmetatable
local holder_of = require("core.shapes").holder_of
local REGEXP = require("builtins.slots").REGEXP
local gsub, to_string = string.gsub, js.to_string

local prototype = js.new_object()

local example = js.create(prototype)
js.permanent(example, "lastIndex", 0)
local INSTANCE = js.template(example)

local function new_regexp(compiled)
  return (setmetatable({ lastIndex = 0, [REGEXP] = compiled }, INSTANCE))
end
js.compile_pattern, js.new_regexp = program.get, new_regexp

local function literal(source, flags) return (new_regexp(program.get(source, flags))) end

local RegExp

local function construct(new_target, pattern, flags)
  local is_regexp, compiled = text.is_regexp(pattern), get_slot(pattern, REGEXP)
  if not new_target and is_regexp and flags == nil and pattern.constructor == RegExp then return pattern end
  local source = pattern
  if compiled or is_regexp then
    local original = compiled or pattern
    source = original.source
    if flags == nil then flags = original.flags end
  end
  local parent = support.prototype_for(new_target or RegExp, prototype)
  local regexp = literal(source == nil and "" or to_string(source), flags == nil and "" or to_string(flags))
  if parent ~= prototype then js.set_prototype(regexp, parent) end
  return regexp
end

RegExp = js.constructor({
  name = "RegExp", length = 2, prototype = prototype, construct = construct,
  call = function(_, pattern, flags) return construct(nil, pattern, flags) end,
})

support.species_is_self(RegExp)

for _, name in ipairs({
  "$1", "$2", "$3", "$4", "$5", "$6", "$7", "$8", "$9", "$&", "$_", "$+", "$`", "$'",
  "input", "lastMatch", "lastParen", "leftContext", "rightContext",
}) do
  js.getter(RegExp, name, function() support.unsupported("RegExp." .. name) end)
end

local function require_object(this, name)
  if not is_object(this) then support.incompatible("RegExp.prototype." .. name, this) end
  return this
end

local function define_getter(name, read, on_prototype)
  js.getter(prototype, name, function(this)
    local compiled = get_slot(this, REGEXP)
    if compiled then return (read(compiled)) end
    if this ~= prototype then support.incompatible("RegExp.prototype." .. name, this) end
    return on_prototype
  end)
end

for _, flag in ipairs(program.FLAGS) do
  define_getter(flag[2], function(compiled) return compiled[flag[2]] end)
end

local LINE_BREAKS = { ["\n"] = "\\n", ["\r"] = "\\r", ["\u{2028}"] = "\\u2028", ["\u{2029}"] = "\\u2029" }

-- The source as it would be written between slashes.
local function escaped_source(compiled)
  if compiled.source == "" then return "(?:)" end
  local in_class = false
  return (gsub(compiled.source, "(\\?)(.[\128-\191]*)", function(backslash, character)
    if backslash == "" then
      if character == "/" and not in_class then return "\\/" end
      in_class = character == "[" or (in_class and character ~= "]")
    end
    return LINE_BREAKS[character]
  end))
end

define_getter("source", escaped_source, "(?:)")

local function letter(regexp, name, flag) return js.truthy(regexp[name]) and flag or "" end

-- Spelt out, since a loop would end the trace of each `matchAll`.
js.getter(prototype, "flags", function(this)
  require_object(this, "flags")
  return letter(this, "hasIndices", "d") .. letter(this, "global", "g") .. letter(this, "ignoreCase", "i")
    .. letter(this, "multiline", "m") .. letter(this, "dotAll", "s") .. letter(this, "unicode", "u")
    .. letter(this, "unicodeSets", "v") .. letter(this, "sticky", "y")
end)

js.method(prototype, "exec", 1, exec.builtin)

js.method(prototype, "test", 1, function(this, value)
  local regexp, subject = require_object(this, "test"), to_string(value)
  local compiled = unchanged(regexp)
  if compiled then return exec.search(regexp, compiled, subject) ~= nil end
  return exec.run(regexp, subject) ~= js.null
end)

js.method(prototype, "toString", 0, function(this)
  return "/" .. to_string(require_object(this, "toString").source) .. "/" .. to_string(this.flags)
end)

for _, name in ipairs({ "match", "matchAll", "replace", "search", "split" }) do
  local perform, length = protocols[name], (name == "replace" or name == "split") and 2 or 1
  local shown = "@@" .. name
  js.method(prototype, js.symbols[name], length, function(this, subject, argument)
    return (perform(require_object(this, shown), to_string(subject), argument))
  end)
end

local usual_replace = prototype[js.symbols.replace]

local function replaces_as_usual(value)
  return getmetatable(value) == INSTANCE and rawget(prototype, js.symbols.replace) == usual_replace
end

local function descriptors_of(object) return getmetatable(holder_of(object)).descriptors end

local getters, usual = descriptors_of(prototype), {}
for key, descriptor in pairs(getters) do usual[key] = descriptor end
local statics = descriptors_of(RegExp)
local usual_species, usual_match = statics[js.symbols.species], prototype[js.symbols.match]

-- The program of `value`, if no script could tell whether its flags are read or a copy of it is made.
local function untouched(value)
  return getmetatable(value) == INSTANCE and rawget(prototype, "exec") == exec.builtin
    and rawget(prototype, "constructor") == RegExp and rawget(prototype, js.symbols.match) == usual_match
    and statics[js.symbols.species] == usual_species and getters.flags == usual.flags
    and getters.hasIndices == usual.hasIndices and getters.global == usual.global
    and getters.ignoreCase == usual.ignoreCase and getters.multiline == usual.multiline
    and getters.dotAll == usual.dotAll and getters.unicode == usual.unicode
    and getters.unicodeSets == usual.unicodeSets and getters.sticky == usual.sticky and value[REGEXP]
end

return { RegExp = RegExp, literal = literal, replaces_as_usual = replaces_as_usual, untouched = untouched }
