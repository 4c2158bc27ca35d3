-- The text that replaces a match, with its `$` references.
--
-- A match has `subject`, `from` (a byte offset), `captures` (from 0, the whole match), their `count`, and `groups`.

local js = require("core.js")

local byte, find, sub = string.byte, string.find, string.sub

local templates = {}

local function digit_at(s, at)
  local code = byte(s, at)
  return code and code >= 0x30 and code <= 0x39 and code - 0x30
end

-- The text for the `$` at byte `at`, and how many bytes follow it.
local function reference(template, at, match)
  local mark = sub(template, at + 1, at + 1)
  if mark == "$" then return "$", 1 end
  if mark == "&" then return match.captures[0], 1 end
  if mark == "`" then return sub(match.subject, 1, match.from), 1 end
  if mark == "'" then return sub(match.subject, match.from + #match.captures[0] + 1), 1 end
  if mark == "<" and match.groups ~= nil then
    local close = find(template, ">", at, true)
    if not close then return "$", 0 end
    local value = match.groups[sub(template, at + 2, close - 1)]
    return value == nil and "" or js.to_string(value), close - at
  end
  local group, second = digit_at(template, at + 1), digit_at(template, at + 2)
  local size = 1
  if group and second and 10 * group + second <= match.count then group, size = 10 * group + second, 2 end
  if not group or group < 1 or group > match.count then return "$", 0 end
  return match.captures[group] or "", size
end

function templates.fill(buffer, template, match)
  local position, at = 1, find(template, "$", 1, true)
  while at do
    local text, size = reference(template, at, match)
    js.check_string_size(#buffer:put(sub(template, position, at - 1), text))
    position = at + size + 1
    at = find(template, "$", position, true)
  end
  js.check_string_size(#buffer:put(sub(template, position)))
end

return templates
