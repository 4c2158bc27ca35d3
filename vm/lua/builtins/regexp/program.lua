-- Compiled patterns, and their matches.

local js = require("core.js")
local ffi = require("ffi")
local native = require("native")
local table_new = require("table.new")
local text = require("builtins.string.text")

local find, sub = string.find, string.sub

local MOST_CACHED = 512

local program = {}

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

local function shape_of_groups(compiled)
  local example = js.create(js.null)
  for group = 1, compiled.group_count do
    if compiled.names[group] then js.create_property(example, compiled.names[group], true) end
  end
  return js.template(example)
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
  compiled.group_count, compiled.names = pattern.group_count, next(pattern.names) and pattern.names or false
  compiled.groups_shape = compiled.names and shape_of_groups(compiled)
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
  if not native.find_match(compiled.pattern, subject, start) then return nil end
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
local function byte_range(compiled, group)
  return compiled.slots[2 * group], compiled.slots[2 * group + 1]
end
program.byte_range = byte_range

local function capture(compiled, subject, group)
  local from, to = byte_range(compiled, group)
  if to < 0 then return nil end
  return (sub(subject, from + 1, to))
end
program.capture = capture

-- Fills `captures` from index 0, the whole match.
function program.captures(compiled, subject, captures)
  local count = compiled.group_count
  captures[0] = capture(compiled, subject, 0)
  -- Most patterns have few groups, and a loop would end the caller's trace.
  if count >= 1 then captures[1] = capture(compiled, subject, 1) end
  if count >= 2 then captures[2] = capture(compiled, subject, 2) end
  if count >= 3 then captures[3] = capture(compiled, subject, 3) end
  for group = 4, count do captures[group] = capture(compiled, subject, group) end
  return captures
end

-- The `groups` object for values that are listed by group number.
function program.named(compiled, values)
  local names = compiled.names
  if not names then return nil end
  local groups = table_new(0, compiled.group_count)
  for group = 1, compiled.group_count do
    local value = rawget(values, group)
    if names[group] and value ~= nil then groups[names[group]] = value end
  end
  return (setmetatable(groups, compiled.groups_shape))
end

return program
