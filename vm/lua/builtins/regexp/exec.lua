-- Running a regular expression once.

local js = require("core.js")
local program = require("builtins.regexp.program")
local support = require("builtins.support")

local byte_offset, get_slot, is_object, pair, poll = js.byte_offset, js.get_slot, js.is_object, js.pair, js.poll
local string_length, to_length, unit_index = js.string_length, js.to_length, js.unit_index
local find, type = program.find, type
local REGEXP = require("builtins.slots").REGEXP

local exec = {}

-- The first match from a position in code units, as `program.find` gives it.
function exec.find_from(compiled, subject, index)
  if index > 0 and index > string_length(subject) then return nil end
  return find(compiled, subject, byte_offset(subject, index))
end

-- Searches from `lastIndex` and updates it.
function exec.search(regexp, compiled, subject)
  local index = to_length(regexp.lastIndex)
  if not (compiled.global or compiled.sticky) then return find(compiled, subject, 0) end
  local from, to = exec.find_from(compiled, subject, index)
  regexp.lastIndex = from and unit_index(subject, to) or 0
  return from, to
end

local function indices(compiled, subject)
  local ranges = js.new_array()
  for group = 0, compiled.group_count do
    local from, to = program.byte_range(compiled, group)
    js.push(ranges, to >= 0 and pair(unit_index(subject, from), unit_index(subject, to)) or nil)
  end
  js.create_property(ranges, "groups", compiled.new_groups and compiled.new_groups(ranges) or nil)
  return ranges
end

-- The array that scripts get for the latest match, which starts at the byte `from`.
function exec.result(compiled, subject, from)
  local result = program.result(compiled, subject, unit_index(subject, from))
  if compiled.hasIndices then js.create_property(result, "indices", indices(compiled, subject)) end
  return result
end

function exec.builtin(this, value)
  local compiled = get_slot(this, REGEXP) or support.incompatible("RegExp.prototype.exec", this)
  local subject = js.to_string(value)
  local from = exec.search(this, compiled, subject)
  return from and exec.result(compiled, subject, from) or js.null
end

-- The program of `regexp`, unless a script has replaced its `exec`.
function exec.unchanged(regexp)
  local compiled = get_slot(regexp, REGEXP)
  return compiled and regexp.exec == exec.builtin and compiled
end

-- Runs whichever `exec` the object has.
function exec.run(regexp, subject)
  poll()
  local run = regexp.exec
  if type(run) ~= "function" then run = exec.builtin end
  local result = run(regexp, subject)
  if result ~= js.null and not is_object(result) then
    js.throw_type(js.describe(result) .. " is not an object or null")
  end
  return result
end

return exec
