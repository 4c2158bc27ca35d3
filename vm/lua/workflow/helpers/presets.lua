-- Named kinds of file, and named things to review them for.

local globs = require("workflow.helpers.globs")
local js = require("core.js")
local regexp = require("builtins.regexp")

local presets = {}

local EXTENSIONS = {
  code = "ts|tsx|mts|cts|js|jsx|mjs|cjs|py|go|rs|java|kt|scala|cs|c|h|cc|cpp|hpp|swift|rb|php|lua|ex|dart|zig",
  docs = "md|mdx|txt|rst|adoc",
  web = "html|css|scss|vue|svelte",
  config = "json|yaml|yml|toml|ini",
}

local LENSES = {
  code = "logic errors, race conditions, security holes, data loss and unhandled edge cases",
  security = "injection, broken authentication or authorisation, exposed secrets, unsafe deserialisation, "
    .. "server-side request forgery and path traversal",
  prose = "unclear or inaccurate statements, inconsistencies, broken links and poor structure",
}

-- A preset leaves out .pi, whose workflows are not the project's code.
function presets.matching(paths, pattern)
  pattern = js.is_nullish(pattern) and "code" or js.to_string(pattern)
  if EXTENSIONS[pattern] then
    pattern = "^(?!\\.pi/)[^]*\\.(?:" .. EXTENSIONS[pattern] .. ")$"
  elseif globs.is_glob(pattern) then
    pattern = globs.to_regexp(pattern)
  end
  local wanted = regexp.literal(pattern, "")
  return paths:filter(function(_, path)
    return wanted:test(path)
  end)
end

function presets.lens(lens)
  lens = js.is_nullish(lens) and "code" or js.to_string(lens)
  return LENSES[lens] or lens
end

return presets
