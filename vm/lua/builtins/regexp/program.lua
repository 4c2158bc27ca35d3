-- Compiled patterns, and their matches.

local js = require("core.js")
local ffi = require("ffi")
local makers = require("core.makers")
local native = require("native")
local text = require("builtins.string.text")

local find_match, rawset, setmetatable = native.find_match, rawset, setmetatable
local find, sub = string.find, string.sub

local MOST_CACHED = 512

local program = { MOST_PASSED = 16 }

-- In the order in which `flags` lists them.
program.FLAGS = {
  { "d", "hasIndices" }, { "g", "global" }, { "i", "ignoreCase" }, { "m", "multiline" }, { "s", "dotAll" },
  { "u", "unicode" }, { "v", "unicodeSets" }, { "y", "sticky" },
}

local NODE_WORDING = {
  ["Unbalanced bracket"] = "Unterminated character class",
  ["Invalid atom character"] = "Nothing to repeat",
  ["Incomplete escape"] = "\\ at end of pattern",
  ["Invalid quantifier"] = "numbers out of order in {} quantifier",
  ["Range values reversed, start char code is greater than end char code."] = "Range out of order in character class",
  ["Invalid character range"] = "Range out of order in character class",
}

local function complain(source, flags, message)
  if message == "Unbalanced parenthesis" then
    local _, opened = string.gsub(source, "%(", "")
    local _, closed = string.gsub(source, "%)", "")
    message = closed > opened and "Unmatched ')'" or "Unterminated group"
  end
  js.throw_error("SyntaxError",
    "Invalid regular expression: /" .. source .. "/" .. flags .. ": " .. (NODE_WORDING[message] or message))
end

local function result_shape()
  local example = js.new_array()
  for _, name in ipairs({ "index", "input", "groups" }) do js.create_property(example, name, true) end
  return js.template(example)
end

local RESULT = result_shape()

local function captured(subject, slots, group)
  local from, to = slots[2 * group], slots[2 * group + 1]
  if to < 0 then return nil end
  return (sub(subject, from + 1, to))
end

local READERS = [[{
  new_result = function(subject, slots, index)
    return (setmetatable({ [0] = %s, length = %d, index = index, input = subject, groups = nil }, RESULT))
  end,
  call = function(subject, slots, index, replacer) return (replacer(nil, %s, index, subject)) end,
}]]

-- By the number of groups, functions that use them all without a loop, which would end the caller's trace.
local readers = setmetatable({}, {
  __index = function(known, count)
    local parts = { "cut(subject, slots[0], slots[1])" }
    for group = 1, count do parts[group + 1] = "captured(subject, slots, " .. group .. ")" end
    local passed = table.concat(parts, ", ", 1, math.min(count, program.MOST_PASSED) + 1)
    local source = string.format(READERS, table.concat(parts, ", "), count + 1, passed)
    local made = makers.compile(source, "captured, cut, RESULT", captured, js.cut, RESULT)
    known[count] = made
    return made
  end,
})

-- Gives a function that makes `groups` from values that are listed by group number.
local function groups_maker(names, count)
  local example = js.create(js.null)
  for group = 1, count do
    -- Groups in different alternatives may have the same name.
    local name = names[group]
    if name then js.create_property(example, name, (example[name] or "nil") .. " or values[" .. group .. "]") end
  end
  return (makers.of_object(js.template(example), "values", function(name) return example[name] end))
end

local function compile(source, flags)
  local compiled = { source = source, flags = "" }
  for _, flag in ipairs(program.FLAGS) do
    compiled[flag[2]] = find(flags, flag[1], 1, true) ~= nil
    if compiled[flag[2]] then compiled.flags = compiled.flags .. flag[1] end
  end
  if #compiled.flags ~= #flags or (compiled.unicode and compiled.unicodeSets) then
    js.throw_error("SyntaxError", "Invalid flags supplied to RegExp constructor '" .. flags .. "'")
  end
  local pattern, message = native.new_pattern(source, flags)
  if not pattern then complain(source, compiled.flags, message) end
  compiled.pattern, compiled.slots = pattern, ffi.cast("const int32_t *", pattern.slots)
  compiled.group_count, compiled.readers = pattern.group_count, readers[pattern.group_count]
  compiled.new_groups = next(pattern.names) and groups_maker(pattern.names, pattern.group_count) or false
  return compiled
end

local cache, cached_count = {}, 0

function program.get(source, flags)
  local compiled = cache[flags] and cache[flags][source]
  if compiled then return compiled end
  compiled = compile(source, flags)
  if cached_count == MOST_CACHED then cache, cached_count = {}, 0 end
  cache[flags], cached_count = cache[flags] or {}, cached_count + 1
  cache[flags][source] = compiled
  return compiled
end

-- Searches from the byte offset `start`, and gives where a match starts and ends, in bytes, or nil.
-- The functions below read the latest match, so no script code may run in between.
function program.find(compiled, subject, start)
  if not find_match(compiled.pattern, subject, start) then return nil end
  return compiled.slots[0], compiled.slots[1]
end

-- The match after the one from `from` to `to`. An empty one moves the search on by a character.
function program.find_next(compiled, subject, from, to)
  if to > from then return program.find(compiled, subject, to) end
  if to == #subject then return nil end
  local is_pair = (compiled.unicode or compiled.unicodeSets) and text.is_pair(subject, to + 1)
  return program.find(compiled, subject, to + (is_pair and 6 or text.unit_size(subject, to + 1)))
end

-- Where a group starts and ends, in bytes. The end is negative if it took no part.
function program.byte_range(compiled, group)
  return compiled.slots[2 * group], compiled.slots[2 * group + 1]
end

-- What `replacer` gives for a match at `index`, if the pattern has no names and at most `MOST_PASSED` groups.
function program.call(compiled, subject, index, replacer)
  return (compiled.readers.call(subject, compiled.slots, index, replacer))
end

-- The array that scripts get, for a match at `index`.
function program.result(compiled, subject, index)
  local result = compiled.readers.new_result(subject, compiled.slots, index)
  if compiled.new_groups then rawset(result, "groups", compiled.new_groups(result)) end
  return result
end

return program
