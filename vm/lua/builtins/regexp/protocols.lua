-- What `match`, `matchAll`, `replace`, `search` and `split` do with a regular expression. Each asks the
-- compiled pattern, unless a script has replaced `exec`.

local js = require("core.js")
local exec = require("builtins.regexp.exec")
local native = require("native")
local program = require("builtins.regexp.program")
local support = require("builtins.support")
local templates = require("builtins.string.templates")
local text = require("builtins.string.text")

local byte_offset, check_string_size, finish_buffer = js.byte_offset, js.check_string_size, js.finish_buffer
local new_buffer, poll, string_length, to_integer = js.new_buffer, js.poll, js.string_length, js.to_integer
local to_length, unit_index, builtin, unchanged = js.to_length, js.unit_index, exec.builtin, exec.unchanged
local split_limit, type = text.split_limit, type
local null, push, to_string = js.null, js.push, js.to_string
local find_next, find, sub = program.find_next, string.find, string.sub

local protocols = {}

local function has_flag(flags, letter) return find(flags, letter, 1, true) ~= nil end

local function index_after(subject, index, flags)
  local is_pair = (has_flag(flags, "u") or has_flag(flags, "v")) and index < string_length(subject)
    and text.is_pair(subject, byte_offset(subject, index) + 1)
  return index + (is_pair and 2 or 1)
end

-- The next result of a global search, and its text. An empty match moves the search on.
local function next_result(regexp, subject, flags)
  local result = exec.run(regexp, subject)
  if result == null then return nil end
  local matched = to_string(result[0])
  if matched == "" then regexp.lastIndex = index_after(subject, to_length(regexp.lastIndex), flags) end
  return result, matched
end

local function each_result(regexp, subject, flags)
  regexp.lastIndex = 0
  return function() return next_result(regexp, subject, flags) end
end

local function first_of_all(regexp, compiled, subject)
  regexp.lastIndex = 0
  return program.find(compiled, subject, 0)
end

local function copy_of(regexp, extra_flag)
  local class = support.species_constructor(regexp, require("builtins.regexp").RegExp)
  local flags = to_string(regexp.flags)
  return js.construct(class, class, regexp, has_flag(flags, extra_flag) and flags or flags .. extra_flag), flags
end

local function match_results(regexp, subject)
  local flags = to_string(regexp.flags)
  if not has_flag(flags, "g") then return exec.run(regexp, subject) end
  local matches = js.new_array()
  for _, matched in each_result(regexp, subject, flags) do push(matches, matched) end
  return matches.length > 0 and matches or null
end

function protocols.match(regexp, subject)
  local compiled = unchanged(regexp)
  if not compiled then return match_results(regexp, subject) end
  if not compiled.global then return (builtin(regexp, subject)) end
  regexp.lastIndex = 0
  local matches = native.list_matches(compiled.pattern, subject)
  return matches.length > 0 and matches or null
end

local _, make_iterator = js.iterator_kind("RegExp String Iterator")

local function next_match(search)
  local result = not search.is_done and next_result(search.regexp, search.subject, search.flags)
  search.is_done = not (result and search.is_global)
  return result and true or false, result
end

local function next_compiled_match(search)
  local compiled, subject, from, to = search.compiled, search.subject, search.from, search.to
  if from then
    from, to = find_next(compiled, subject, from, to)
  else
    from, to = exec.find_from(compiled, subject, search.start)
  end
  if not from then return false end
  search.from, search.to = from, to
  return true, (exec.result(compiled, subject, from))
end

local function compiled_matches(compiled, subject, start)
  local search = { compiled = compiled, subject = subject, start = start, from = false, to = false }
  return (make_iterator(next_compiled_match, search))
end

function protocols.matchAll(regexp, subject)
  local compiled = require("builtins.regexp").untouched(regexp)
  if compiled and compiled.global then return (compiled_matches(compiled, subject, to_length(regexp.lastIndex))) end
  local copy, flags = copy_of(regexp, "")
  local start = to_length(regexp.lastIndex)
  compiled = unchanged(copy)
  if compiled and compiled.global and copy ~= regexp then return (compiled_matches(compiled, subject, start)) end
  copy.lastIndex = start
  return make_iterator(next_match, {
    regexp = copy, subject = subject, flags = flags, is_global = has_flag(flags, "g"), is_done = false,
  })
end

function protocols.search(regexp, subject)
  local compiled = require("builtins.regexp").untouched(regexp)
  if compiled then
    local from = program.find(compiled, subject, 0)
    return from and unit_index(subject, from) or -1
  end
  local previous = regexp.lastIndex
  if not js.same_value(previous, 0) then regexp.lastIndex = 0 end
  local result = exec.run(regexp, subject)
  if not js.same_value(regexp.lastIndex, previous) then regexp.lastIndex = previous end
  if result == null then return -1 end
  return result.index
end

-- Replacing

-- `match` is as `templates.fill` takes it, with `index` in code units.
local function put_replacement(buffer, replacement, match)
  if type(replacement) ~= "function" then return templates.fill(buffer, replacement, match) end
  local captures, count = match.captures, match.count
  local arguments = {}
  for group = 0, count do arguments[group + 1] = captures[group] end
  arguments[count + 2], arguments[count + 3], arguments[count + 4] = match.index, match.subject, match.groups
  buffer:put(to_string((js.apply(replacement, nil, arguments, count + (match.groups == nil and 3 or 4)))))
end

-- Each of these writes the replacement for the latest match, which starts at the byte `from`.

local function put_any(buffer, replacement, compiled, subject, from)
  local result = program.result(compiled, subject, unit_index(subject, from))
  put_replacement(buffer, replacement, {
    subject = subject, captures = result, count = compiled.group_count, groups = result.groups,
    from = from, index = result.index,
  })
end

local function put_call(buffer, replacer, compiled, subject, from)
  buffer:put(to_string(program.call(compiled, subject, unit_index(subject, from), replacer)))
end

local function replace_compiled(regexp, compiled, subject, replacement)
  local from, to = (compiled.global and first_of_all or exec.search)(regexp, compiled, subject)
  if not from then return subject end
  local is_simple = type(replacement) == "function" and compiled.group_count <= program.MOST_PASSED
    and not compiled.new_groups
  local buffer, put = new_buffer(), is_simple and put_call or put_any
  -- The first match is often the only one, and a loop that ends in its first round cannot be compiled.
  put(buffer:put(sub(subject, 1, from)), replacement, compiled, subject, from)
  local copied = to
  if compiled.global then from, to = find_next(compiled, subject, from, to) else from = nil end
  while from do
    check_string_size(#buffer)
    put(buffer:put(sub(subject, copied + 1, from)), replacement, compiled, subject, from)
    copied = to
    from, to = find_next(compiled, subject, from, to)
  end
  check_string_size(#buffer)
  return (finish_buffer(buffer:put(sub(subject, copied + 1))))
end

local function match_from_result(result, subject)
  local match = { subject = subject, count = math.max(js.length_of(result) - 1, 0) }
  match.captures = { [0] = to_string(result[0]) }
  match.index = support.clamp(to_integer(result.index), string_length(subject))
  match.from = byte_offset(subject, match.index)
  for group = 1, match.count do
    poll()
    local value = result[group]
    if value ~= nil then match.captures[group] = to_string(value) end
  end
  match.groups = result.groups
  return match
end

local function replace_results(regexp, subject, replacement)
  local flags, results = to_string(regexp.flags), {}
  if has_flag(flags, "g") then
    for result in each_result(regexp, subject, flags) do results[#results + 1] = result end
  else
    results[1] = exec.run(regexp, subject)
  end
  if results[1] == null then return subject end
  local buffer, copied, length = new_buffer(), 0, string_length(subject)
  for _, result in ipairs(results) do
    local match, piece = match_from_result(result, subject), new_buffer()
    put_replacement(piece, replacement, match)
    if match.index >= copied then
      check_string_size(#buffer:put(js.substring(subject, copied, match.index), piece))
      copied = math.min(match.index + string_length(match.captures[0]), length)
    end
  end
  return finish_buffer(buffer:put(js.substring(subject, copied, length)))
end

function protocols.replace(regexp, subject, replacement)
  if type(replacement) ~= "function" then replacement = to_string(replacement) end
  local compiled = unchanged(regexp)
  if not compiled then return replace_results(regexp, subject, replacement) end
  if type(replacement) == "function" or compiled.sticky or regexp.lastIndex ~= 0 then
    return (replace_compiled(regexp, compiled, subject, replacement))
  end
  if compiled.global then regexp.lastIndex = 0 end
  return (native.replace_matches(compiled.pattern, subject, replacement, compiled.global))
end

-- Splitting

local function split_results(splitter, flags, subject, limit)
  local pieces, length, copied, index = js.new_array(), string_length(subject), 0, 0
  if length == 0 and exec.run(splitter, subject) ~= null then return pieces end
  while index < length and pieces.length < limit do
    splitter.lastIndex = index
    local result = exec.run(splitter, subject)
    local stop = result == null and copied or math.min(to_length(splitter.lastIndex), length)
    if stop == copied then
      index = index_after(subject, index, flags)
    else
      push(pieces, js.substring(subject, copied, index))
      for group = 1, math.min(js.length_of(result) - 1, limit) do push(pieces, result[group]) end
      copied, index = stop, stop
    end
  end
  push(pieces, js.substring(subject, copied, length))
  return pieces
end

function protocols.split(regexp, subject, most)
  local compiled = unchanged(regexp)
  if compiled and not compiled.sticky then
    return (native.split_at_matches(compiled.pattern, subject, split_limit(most)))
  end
  local splitter, flags = copy_of(regexp, "y")
  local limit = split_limit(most)
  local pieces = split_results(splitter, flags, subject, limit)
  if pieces.length > limit then js.set(pieces, "length", limit) end
  return pieces
end

return protocols
