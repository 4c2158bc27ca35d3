-- kit.files: the files that a workflow's input names, or else those that match its pattern.

local arguments = require("workflow.arguments")
local globs = require("workflow.helpers.globs")
local js = require("core.js")
local presets = require("workflow.helpers.presets")
local requests = require("workflow.requests")
local text = require("workflow.text")

local input_files = {}

local MOST_LISTED = 500000

local function ask(call, site)
  return js.await((requests.send(call, { site = site })))
end

local function as_list(array)
  return (js.list_from(array))
end

-- What one entry of `files` stands for: a file, a folder or a glob.
local function expand(entry, listed, is_listed, site)
  local path = string.gsub(entry, "^%./", "")
  if is_listed[path] then
    return { path }
  end
  local glob = globs.is_glob(path) and path or globs.escape((string.gsub(path, "/$", ""))) .. "/**"
  local found = as_list(presets.matching(listed, glob))
  -- An ignored file is not listed, and neither is one given by its absolute path.
  if #found == 0 and js.try(ask, { kind = "readFile", path = entry, asText = false }, site) then
    return { entry }
  end
  return found
end

local function existing(entries, listed, site)
  local is_listed, is_found, found, missing = {}, {}, {}, {}
  for _, path in ipairs(as_list(listed)) do
    is_listed[path] = true
  end
  for _, entry in ipairs(as_list(entries)) do
    local paths = expand(arguments.text(entry, "An entry of files"), listed, is_listed, site)
    if #paths == 0 then
      missing[#missing + 1] = entry
    end
    for _, path in ipairs(paths) do
      if not is_found[path] then
        is_found[path], found[#found + 1] = true, path
      end
    end
  end
  if #missing > 0 then
    text.log("These files are not in the project: " .. table.concat(missing, ", "))
  end
  return js.array_from_list(found), missing
end

local choose = js.async(function(input, most, site)
  local options = js.object_of("gitignore", true, "ranked", true, "maxFiles", MOST_LISTED)
  local listed = ask({ kind = "listFiles", dir = ".", options = options }, site)
  local is_given = js.is_array(input.files) and input.files.length > 0
  local found, missing
  if is_given then
    found, missing = existing(input.files, listed, site)
  else
    found, missing = presets.matching(listed, input.pattern), {}
  end
  local files = found:slice(0, most)
  if files.length < found.length then
    local order = is_given and "" or ", which are those most worth reading"
    text.log("Keeping the first " .. files.length .. " of " .. found.length .. " files" .. order)
  end
  -- By name, so that a change of rank alone changes no prompt.
  files = is_given and files or files:sort()
  return js.object_of("files", files, "leftOut", found.length - files.length, "missing", js.array_from_list(missing))
end)

function input_files.choose(input, most)
  if type(most) ~= "number" or most ~= most or most < 0 then
    arguments.refuse("kit.files()'s max", "a number that is not negative", most)
  end
  return choose(input, most, js.site())
end

return input_files
