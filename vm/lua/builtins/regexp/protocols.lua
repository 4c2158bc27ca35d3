-- What `match`, `matchAll`, `replace`, `search` and `split` do with a regular expression. Each finds all
-- its matches in one native call, unless a script has replaced `exec`.

local js = require("core.js")
local exec = require("builtins.regexp.exec")
local program = require("builtins.regexp.program")
local support = require("builtins.support")
local text = require("builtins.string.text")

local null, push, to_string = js.null, js.push, js.to_string
local byte_range, find, sub = program.byte_range, string.find, string.sub

local ALL, BATCH = 2 ^ 32, 32

local protocols = {}

local function has_flag(flags, letters) return find(flags, letters) ~= nil end

local function index_after(subject, index, flags)
  local is_pair = has_flag(flags, "[uv]") and index < js.string_length(subject)
    and text.is_pair(subject, js.byte_offset(subject, index) + 1)
  return index + (is_pair and 2 or 1)
end

-- The next result of a global search, and its text. An empty match moves the search on.
local function next_result(regexp, subject, flags)
  local result = exec.run(regexp, subject)
  if result == null then return nil end
  local matched = to_string(result[0])
  if matched == "" then regexp.lastIndex = index_after(subject, js.to_length(regexp.lastIndex), flags) end
  return result, matched
end

local function each_result(regexp, subject, flags)
  regexp.lastIndex = 0
  return function() return next_result(regexp, subject, flags) end
end

local function search_all(regexp, compiled, subject)
  regexp.lastIndex = 0
  return compiled.search(subject, 0, ALL)
end

local function copy_of(regexp, extra_flag)
  local class = support.species_constructor(regexp, require("builtins.regexp").RegExp)
  local flags = to_string(regexp.flags)
  return js.construct(class, class, regexp, has_flag(flags, extra_flag) and flags or flags .. extra_flag), flags
end

function protocols.match(regexp, subject)
  local compiled = exec.unchanged(regexp)
  local flags = compiled and compiled.flags or to_string(regexp.flags)
  if not find(flags, "g", 1, true) then return exec.run(regexp, subject) end
  local matches = js.new_array()
  if compiled then
    local packed = search_all(regexp, compiled, subject) or ""
    for at = 0, #packed - 1, compiled.match_size do push(matches, program.capture(subject, packed, at, 0)) end
  else
    for _, matched in each_result(regexp, subject, flags) do push(matches, matched) end
  end
  return matches.length > 0 and matches or null
end

local _, make_iterator = js.iterator_kind("RegExp String Iterator")

local function next_match(search)
  local result = not search.is_done and next_result(search.regexp, search.subject, search.flags)
  search.is_done = not (result and search.is_global)
  return result and true or false, result
end

-- Matches are found a batch at a time, since a loop over them may stop early.
local function next_packed_match(search)
  local compiled, subject = search.compiled, search.subject
  if search.at == #search.packed then
    search.packed, search.at = compiled.search(subject, search.start, BATCH), 0
    if not search.packed then return false end
    local from, to = program.unit_range(search.packed, #search.packed - compiled.match_size)
    search.start = to > from and to or index_after(subject, to, compiled.flags)
  end
  search.at = search.at + compiled.match_size
  return true, (exec.result(compiled, subject, search.packed, search.at - compiled.match_size))
end

function protocols.matchAll(regexp, subject)
  local copy, flags = copy_of(regexp, "")
  local start, compiled = js.to_length(regexp.lastIndex), exec.unchanged(copy)
  if compiled and compiled.global and copy ~= regexp then
    return make_iterator(next_packed_match, {
      compiled = compiled, subject = subject, start = start, packed = "", at = 0,
    })
  end
  copy.lastIndex = start
  return make_iterator(next_match, {
    regexp = copy, subject = subject, flags = flags, is_global = has_flag(flags, "g"), is_done = false,
  })
end

function protocols.search(regexp, subject)
  local previous = regexp.lastIndex
  if not js.same_value(previous, 0) then regexp.lastIndex = 0 end
  local result = exec.run(regexp, subject)
  if not js.same_value(regexp.lastIndex, previous) then regexp.lastIndex = previous end
  if result == null then return -1 end
  return result.index
end

-- Replacing

-- `match` is as `text.substitute` takes it, with `index` in code units.
local function put_replacement(buffer, replacement, match)
  if type(replacement) ~= "function" then return text.substitute(buffer, replacement, match) end
  local captures, count = match.captures, match.count
  if count == 0 and match.groups == nil then
    return buffer:put(to_string((replacement(nil, captures[0], match.index, match.subject))))
  end
  local arguments = {}
  for group = 0, count do arguments[group + 1] = captures[group] end
  arguments[count + 2], arguments[count + 3], arguments[count + 4] = match.index, match.subject, match.groups
  buffer:put(to_string((js.apply(replacement, nil, arguments, count + (match.groups == nil and 3 or 4)))))
end

local function replace_packed(compiled, subject, packed, replacement)
  local is_literal = type(replacement) == "string" and not find(replacement, "$", 1, true)
  local match = { subject = subject, captures = {}, count = compiled.group_count, from = 0, index = 0 }
  local buffer, copied = js.new_buffer(), 0
  for at = 0, #packed - 1, compiled.match_size do
    local from, to = byte_range(packed, at, 0)
    buffer:put(sub(subject, copied + 1, from))
    if is_literal then
      buffer:put(replacement)
    else
      match.from, match.index = from, program.unit_range(packed, at)
      match.groups = program.named(compiled, program.captures(compiled, subject, packed, at, match.captures))
      put_replacement(buffer, replacement, match)
    end
    js.check_string_size(#buffer)
    copied = to
  end
  return js.finish_buffer(buffer:put(sub(subject, copied + 1)))
end

local function match_from_result(result, subject)
  local match = { subject = subject, count = math.max(js.length_of(result) - 1, 0) }
  match.captures = { [0] = to_string(result[0]) }
  match.index = support.clamp(js.to_integer(result.index), js.string_length(subject))
  match.from = js.byte_offset(subject, match.index)
  for group = 1, match.count do
    js.poll()
    local capture = result[group]
    if capture ~= nil then match.captures[group] = to_string(capture) end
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
  local buffer, copied, length = js.new_buffer(), 0, js.string_length(subject)
  for _, result in ipairs(results) do
    local match, piece = match_from_result(result, subject), js.new_buffer()
    put_replacement(piece, replacement, match)
    if match.index >= copied then
      js.check_string_size(#buffer:put(js.substring(subject, copied, match.index), piece))
      copied = math.min(match.index + js.string_length(match.captures[0]), length)
    end
  end
  return js.finish_buffer(buffer:put(js.substring(subject, copied, length)))
end

function protocols.replace(regexp, subject, replacement)
  if type(replacement) ~= "function" then replacement = to_string(replacement) end
  local compiled = exec.unchanged(regexp)
  if not compiled then return replace_results(regexp, subject, replacement) end
  local packed = (compiled.global and search_all or exec.search)(regexp, compiled, subject)
  return packed and replace_packed(compiled, subject, packed, replacement) or subject
end

-- Splitting

local function split_packed(compiled, subject, limit)
  local pieces, copied = js.new_array(), 0
  local packed = compiled.search(subject, 0, math.min(2 * limit + 2, ALL))
  if subject == "" and packed then return pieces end
  for at = 0, #(packed or "") - 1, compiled.match_size do
    local from, to = byte_range(packed, at, 0)
    if to > copied and from < #subject then
      push(pieces, sub(subject, copied + 1, from))
      for group = 1, compiled.group_count do push(pieces, program.capture(subject, packed, at, group)) end
      copied = to
    end
  end
  push(pieces, sub(subject, copied + 1))
  return pieces
end

local function split_results(splitter, flags, subject, limit)
  local pieces, length, copied, index = js.new_array(), js.string_length(subject), 0, 0
  if length == 0 and exec.run(splitter, subject) ~= null then return pieces end
  while index < length and pieces.length < limit do
    splitter.lastIndex = index
    local result = exec.run(splitter, subject)
    local stop = result == null and copied or math.min(js.to_length(splitter.lastIndex), length)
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
  local compiled = exec.unchanged(regexp)
  local limit, pieces
  if compiled and not compiled.sticky then
    limit = text.split_limit(most)
    pieces = split_packed(compiled, subject, limit)
  else
    local splitter, flags = copy_of(regexp, "y")
    limit = text.split_limit(most)
    pieces = split_results(splitter, flags, subject, limit)
  end
  if pieces.length > limit then js.set(pieces, "length", limit) end
  return pieces
end

return protocols
