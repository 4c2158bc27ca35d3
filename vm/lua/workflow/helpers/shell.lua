-- Words for a command, whether a check passed, and the end of what it said.

local arguments = require("workflow.arguments")
local js = require("core.js")
local text = require("workflow.text")

local shell = {}

local EVIDENCE_LENGTH = 6000

-- Builds and tests say what went wrong at the end.
local function tail(stream)
  local dropped = js.string_length(stream) - EVIDENCE_LENGTH / 2
  if dropped <= 0 then
    return stream
  end
  text.log("Cut the first " .. dropped .. " of " .. js.string_length(stream) .. " characters of a command's output")
  return "[" .. dropped .. " earlier characters cut]\n" .. stream:slice(dropped)
end

function shell.quote(word)
  if type(word) ~= "string" then
    arguments.refuse("kit.quote()'s word", "a string", word)
  end
  return "'" .. string.gsub(word, "'", "'\\''") .. "'"
end

function shell.outcome(result)
  local status = result.killed and "killed before it finished" or "exit code " .. result.code
  local evidence = status .. "\n" .. tail(result.stdout) .. tail(result.stderr)
  return js.object_of("green", result.ok, "evidence", evidence:trim())
end

return shell
