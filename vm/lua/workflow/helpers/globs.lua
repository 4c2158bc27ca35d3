-- Globs, as regular expressions.

local arguments = require("workflow.arguments")

local globs = {}

local function has(pattern, ...)
  for _, part in ipairs({ ... }) do
    if string.find(pattern, part) then
      return true
    end
  end
  return false
end

-- A pattern may be either, so this goes by what would make no sense as a regular expression.
function globs.is_glob(pattern)
  if has(pattern, "%*%*", "^%*", "/%*", "%[%[%]", "{[^}]*%a[^}]*}") then
    return not has(pattern, "^%^", "%$$", "\\[%.pPu]")
  end
  return has(pattern, "[%w_%-]%*", "%?%.%a+$") and not has(pattern, "[\\^$()|+]", "%.%*")
end

local function quoted(character)
  return (string.gsub(character, "[\\^$.*+?()%[%]{}|]", "\\%0"))
end

-- Web frameworks name files like `[post-id].tsx`, so the brackets may be meant as they are.
local function one_of(negation, members)
  local literal = quoted("[" .. negation .. members .. "]")
  for low, high in string.gmatch(members, "(.)%-(.)") do
    if low > high then
      return literal
    end
  end
  return "(?:[" .. (negation == "" and "" or "^/") .. quoted(members) .. "]|" .. literal .. ")"
end

-- The expression for what starts at `at`, and how much of the glob that takes.
local function translate(glob, at, braces)
  local rest, character = string.sub(glob, at), string.sub(glob, at, at)
  local negation, members = string.match(rest, "^%[([!^]?)(.[^%]]*)%]")
  if string.find(rest, "^%*%*/") then
    return "(?:[^]*/)?", 3
  elseif string.find(rest, "^%*%*") then
    return "[^]*", 2
  elseif character == "*" then
    return "[^/]*", 1
  elseif character == "?" then
    return "[^/]", 1
  elseif members then
    return one_of(negation, members), #negation + #members + 2
  elseif string.find(rest, "^%b{}") then
    braces.open = braces.open + 1
    return "(?:", 1
  elseif character == "," and braces.open > 0 then
    return "|", 1
  elseif character == "}" and braces.open > 0 then
    braces.open = braces.open - 1
    return ")", 1
  elseif character == "\\" then
    return quoted(string.sub(rest, 2, 2)), 2
  end
  return quoted(character), 1
end

-- A glob without a folder matches in every folder, and one that starts with `!` matches the rest.
function globs.to_regexp(given)
  local negation, glob = string.match(given, "^(!?)(.*)$")
  local parts = { string.find(glob, "/") and "" or "(?:[^]*/)?" }
  glob = string.gsub(string.gsub(glob, "^%.?/", ""), "/$", "/**")
  local at, braces = 1, { open = 0 }
  while at <= #glob do
    local part, length = translate(glob, at, braces)
    parts[#parts + 1], at = part, at + length
  end
  return (negation == "" and "^(?:" or "^(?!") .. table.concat(parts) .. "$)"
end

function globs.escape(path)
  return (string.gsub(arguments.text(path, "kit.asGlob()'s path"), "[*?%[%]{}]", "[%0]"))
end

return globs
