-- Running a regular expression once.

local js = require("core.js")
local program = require("builtins.regexp.program")
local support = require("builtins.support")

local REGEXP = require("builtins.slots").REGEXP
local table_new = require("table.new")

local exec = {}

local function result_shape()
  local example = js.new_array()
  for _, name in ipairs({ "index", "input", "groups" }) do js.create_property(example, name, true) end
  return js.template(example)
end

local RESULT = result_shape()

-- The first match from a position in code units, as `program.find` gives it.
function exec.find_from(compiled, subject, index)
  if index > 0 and index > js.string_length(subject) then return nil end
  return program.find(compiled, subject, js.byte_offset(subject, index))
end

-- Searches from `lastIndex` and updates it.
function exec.search(regexp, compiled, subject)
  local index = js.to_length(regexp.lastIndex)
  if not (compiled.global or compiled.sticky) then return program.find(compiled, subject, 0) end
  local from, to = exec.find_from(compiled, subject, index)
  regexp.lastIndex = from and js.unit_index(subject, to) or 0
  return from, to
end

local function indices(compiled, subject)
  local ranges = js.new_array()
  for group = 0, compiled.group_count do
    local from, to = program.byte_range(compiled, group)
    js.push(ranges, to >= 0 and support.pair(js.unit_index(subject, from), js.unit_index(subject, to)) or nil)
  end
  js.create_property(ranges, "groups", program.named(compiled, ranges))
  return ranges
end

-- The array that scripts get for the latest match, which starts at the byte `from`.
function exec.result(compiled, subject, from)
  local result = table_new(compiled.group_count + 1, 4)
  result.length, result.input, result.index = compiled.group_count + 1, subject, js.unit_index(subject, from)
  result.groups = program.named(compiled, program.captures(compiled, subject, result))
  setmetatable(result, RESULT)
  if compiled.hasIndices then js.create_property(result, "indices", indices(compiled, subject)) end
  return result
end

function exec.builtin(this, value)
  local compiled = js.get_slot(this, REGEXP) or support.incompatible("RegExp.prototype.exec", this)
  local subject = js.to_string(value)
  local from = exec.search(this, compiled, subject)
  return from and exec.result(compiled, subject, from) or js.null
end

-- The program of `regexp`, unless a script has replaced its `exec`.
function exec.unchanged(regexp)
  local compiled = js.get_slot(regexp, REGEXP)
  return compiled and regexp.exec == exec.builtin and compiled
end

-- Runs whichever `exec` the object has.
function exec.run(regexp, subject)
  js.poll()
  local run = regexp.exec
  if type(run) ~= "function" then run = exec.builtin end
  local result = run(regexp, subject)
  if result ~= js.null and not js.is_object(result) then
    js.throw_type(js.describe(result) .. " is not an object or null")
  end
  return result
end

return exec
