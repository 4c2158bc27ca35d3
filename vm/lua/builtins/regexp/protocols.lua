-- What `match`, `matchAll`, `replace`, `search` and `split` do with a regular expression. Each asks the
-- compiled pattern for its matches, unless a script has replaced `exec`.

local js = require("core.js")
local exec = require("builtins.regexp.exec")
local program = require("builtins.regexp.program")
local support = require("builtins.support")
local table_new = require("table.new")
local templates = require("builtins.string.templates")
local text = require("builtins.string.text")

local null, push, to_string = js.null, js.push, js.to_string
local capture, find_next, find, sub = program.capture, program.find_next, string.find, string.sub

local protocols = {}

local function has_flag(flags, letter) return find(flags, letter, 1, true) ~= nil end

local function index_after(subject, index, flags)
  local is_pair = (has_flag(flags, "u") or has_flag(flags, "v")) and index < js.string_length(subject)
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
  local compiled = exec.unchanged(regexp)
  if not compiled then return match_results(regexp, subject) end
  if not compiled.global then return (exec.builtin(regexp, subject)) end
  local from, to = first_of_all(regexp, compiled, subject)
  if not from then return null end
  local matches = js.new_array()
  repeat
    push(matches, sub(subject, from + 1, to))
    from, to = find_next(compiled, subject, from, to)
  until not from
  return matches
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

function protocols.matchAll(regexp, subject)
  local copy, flags = copy_of(regexp, "")
  local start, compiled = js.to_length(regexp.lastIndex), exec.unchanged(copy)
  if compiled and compiled.global and copy ~= regexp then
    return make_iterator(next_compiled_match, {
      compiled = compiled, subject = subject, start = start, from = false, to = false,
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

-- `match` is as `templates.fill` takes it, with `index` in code units.
local function put_replacement(buffer, replacement, match)
  if type(replacement) ~= "function" then
    return templates.fill(buffer, templates.parse(replacement, match.count, match.groups ~= nil), match)
  end
  local captures, count = match.captures, match.count
  local arguments = {}
  for group = 0, count do arguments[group + 1] = captures[group] end
  arguments[count + 2], arguments[count + 3], arguments[count + 4] = match.index, match.subject, match.groups
  buffer:put(to_string((js.apply(replacement, nil, arguments, count + (match.groups == nil and 3 or 4)))))
end

-- Each of these writes the replacement for the latest match, which starts at the byte `from`.

local function put_literal(buffer, replacement) buffer:put(replacement) end

-- It makes no string of a group.
local function put_pieces(buffer, pieces, compiled, subject)
  for index = 1, #pieces do
    local piece = pieces[index]
    if type(piece) == "string" then
      buffer:put(piece)
    else
      local from, to = program.byte_range(compiled, piece)
      if to >= 0 then js.check_string_size(#buffer:put(sub(subject, from + 1, to))) end
    end
  end
end

local function put_any(buffer, replacement, compiled, subject, from)
  local captures = program.captures(compiled, subject, table_new(compiled.group_count + 1, 0))
  put_replacement(buffer, replacement, {
    subject = subject, captures = captures, count = compiled.group_count, groups = program.named(compiled, captures),
    from = from, index = js.unit_index(subject, from),
  })
end

-- For up to two groups without names, this needs no list.
local function put_call(buffer, replacer, compiled, subject, from)
  local matched, index = capture(compiled, subject, 0), js.unit_index(subject, from)
  local result
  if compiled.group_count == 0 then
    result = replacer(nil, matched, index, subject)
  elseif compiled.group_count == 1 then
    result = replacer(nil, matched, capture(compiled, subject, 1), index, subject)
  else
    result = replacer(nil, matched, capture(compiled, subject, 1), capture(compiled, subject, 2), index, subject)
  end
  buffer:put(to_string(result))
end

-- Gives a writer, and the replacement as it takes it.
local function writer_for(compiled, replacement)
  if type(replacement) == "function" then
    return compiled.group_count <= 2 and not compiled.names and put_call or put_any, replacement
  end
  if not find(replacement, "$", 1, true) then return put_literal, replacement end
  if not (compiled.pieces and compiled.pieces.template == replacement) then
    compiled.pieces = templates.parse(replacement, compiled.group_count, compiled.names)
  end
  if compiled.pieces.needs_match then return put_any, replacement end
  return put_pieces, compiled.pieces
end

local function replace_compiled(regexp, compiled, subject, given)
  local from, to = (compiled.global and first_of_all or exec.search)(regexp, compiled, subject)
  if not from then return subject end
  local buffer, put, replacement = js.new_buffer(), writer_for(compiled, given)
  -- The first match is often the only one, and a loop that ends in its first round cannot be compiled.
  put(buffer:put(sub(subject, 1, from)), replacement, compiled, subject, from)
  local copied = to
  if compiled.global then from, to = find_next(compiled, subject, from, to) else from = nil end
  while from do
    js.check_string_size(#buffer)
    put(buffer:put(sub(subject, copied + 1, from)), replacement, compiled, subject, from)
    copied = to
    from, to = find_next(compiled, subject, from, to)
  end
  js.check_string_size(#buffer)
  return (js.finish_buffer(buffer:put(sub(subject, copied + 1))))
end

local function match_from_result(result, subject)
  local match = { subject = subject, count = math.max(js.length_of(result) - 1, 0) }
  match.captures = { [0] = to_string(result[0]) }
  match.index = support.clamp(js.to_integer(result.index), js.string_length(subject))
  match.from = js.byte_offset(subject, match.index)
  for group = 1, match.count do
    js.poll()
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
  return (replace_compiled(regexp, compiled, subject, replacement))
end

-- Splitting

local function split_compiled(compiled, subject, limit)
  local pieces, copied = js.new_array(), 0
  local from, to = program.find(compiled, subject, 0)
  if subject == "" and from then return pieces end
  while from and from < #subject and pieces.length < limit do
    if to > copied then
      push(pieces, sub(subject, copied + 1, from))
      for group = 1, compiled.group_count do push(pieces, capture(compiled, subject, group)) end
      copied = to
    end
    from, to = find_next(compiled, subject, from, to)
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
    pieces = split_compiled(compiled, subject, limit)
  else
    local splitter, flags = copy_of(regexp, "y")
    limit = text.split_limit(most)
    pieces = split_results(splitter, flags, subject, limit)
  end
  if pieces.length > limit then js.set(pieces, "length", limit) end
  return pieces
end

return protocols
