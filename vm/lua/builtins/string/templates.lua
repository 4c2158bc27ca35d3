-- The text that replaces a match, with its `$` references.
--
-- A match has `subject`, `from` (a byte offset), `captures` (from 0, the whole match), their `count`, and `groups`.

local js = require("core.js")

local byte, find, sub, type = string.byte, string.find, string.sub, type

local templates = {}

local MARKS = {
  ["$"] = "$",
  ["&"] = 0,
  ["`"] = function(match) return sub(match.subject, 1, match.from) end,
  ["'"] = function(match) return sub(match.subject, match.from + #match.captures[0] + 1) end,
}

local function named(name)
  return function(match)
    local value = match.groups[name]
    return value == nil and "" or js.to_string(value)
  end
end

local function digit_at(s, at)
  local code = byte(s, at)
  return code and code >= 0x30 and code <= 0x39 and code - 0x30
end

-- The piece for the `$` at byte `at`, and how many bytes follow it.
local function reference(template, at, group_count, has_names)
  local mark = sub(template, at + 1, at + 1)
  if MARKS[mark] then return MARKS[mark], 1 end
  if mark == "<" and has_names then
    local close = find(template, ">", at, true)
    if not close then return "$", 0 end
    return named(sub(template, at + 2, close - 1)), close - at
  end
  local group, second = digit_at(template, at + 1), digit_at(template, at + 2)
  local size = 1
  if group and second and 10 * group + second <= group_count then group, size = 10 * group + second, 2 end
  if not group or group < 1 or group > group_count then return "$", 0 end
  return group, size
end

-- A list of pieces: each is text, the number of a group, or a function of the match.
function templates.parse(template, group_count, has_names)
  local pieces, position = {}, 1
  local at = find(template, "$", 1, true)
  while at do
    local piece, size = reference(template, at, group_count, has_names)
    if at > position then pieces[#pieces + 1] = sub(template, position, at - 1) end
    pieces[#pieces + 1] = piece
    position = at + size + 1
    at = find(template, "$", position, true)
  end
  if position <= #template then pieces[#pieces + 1] = sub(template, position) end
  return pieces
end

function templates.fill(buffer, pieces, match)
  for index = 1, #pieces do
    local piece = pieces[index]
    if type(piece) == "number" then piece = match.captures[piece] or "" end
    js.check_string_size(#buffer:put(type(piece) == "function" and piece(match) or piece))
  end
end

return templates
