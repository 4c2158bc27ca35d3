-- Compiled patterns, and the matches that the native half packs into a string.

local js = require("core.js")
local native = require("native")

local byte, find, sub = string.byte, string.find, string.sub
local bor, lshift = bit.bor, bit.lshift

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

local function compile(source, flags)
  local compiled = { source = source, flags = "" }
  for _, flag in ipairs(program.FLAGS) do
    compiled[flag[2]] = find(flags, flag[1], 1, true) ~= nil
    if compiled[flag[2]] then compiled.flags = compiled.flags .. flag[1] end
  end
  if #compiled.flags ~= #flags or (compiled.unicode and compiled.unicodeSets) then
    js.throw_error("SyntaxError", "Invalid flags supplied to RegExp constructor '" .. flags .. "'")
  end
  local search, group_count, names, address = native.compile_regex(source, flags)
  if not search then complain(source, compiled.flags, group_count) end
  compiled.search = native.searcher(search, address)
  compiled.group_count, compiled.names = group_count, next(names) and names or false
  compiled.match_size = 8 * (group_count + 2)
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

-- A match is the packed string and the offset `at` of its record there.

local function word(packed, at)
  local a, b, c, d = byte(packed, at + 1, at + 4)
  return bor(a, lshift(b, 8), lshift(c, 16), lshift(d, 24))
end

-- Where the match starts and ends, in code units.
function program.unit_range(packed, at)
  return word(packed, at), word(packed, at + 4)
end

-- Where a group starts and ends, in bytes from 0; negative if it took no part.
function program.byte_range(packed, at, group)
  return word(packed, at + 8 * group + 8), word(packed, at + 8 * group + 12)
end

function program.capture(subject, packed, at, group)
  local from, to = program.byte_range(packed, at, group)
  return from >= 0 and sub(subject, from + 1, to) or nil
end

-- Fills `captures` from index 0, the whole match.
function program.captures(compiled, subject, packed, at, captures)
  captures[0] = program.capture(subject, packed, at, 0)
  for group = 1, compiled.group_count do captures[group] = program.capture(subject, packed, at, group) end
  return captures
end

-- The `groups` object for values that are listed by group number.
function program.named(compiled, values)
  if not compiled.names then return nil end
  local groups = js.create(js.null)
  for group = 1, compiled.group_count do
    local name = compiled.names[group]
    if name and groups[name] == nil then js.create_property(groups, name, rawget(values, group)) end
  end
  return groups
end

return program
