local js = require("core.js")
local makers = require("core.makers")
local native = require("native")
local table_new = require("table.new")

local check_string_size, finish_buffer, get_slot = js.check_string_size, js.finish_buffer, js.get_slot
local is_array, new_buffer, poll, string_length = js.is_array, js.new_buffer, js.poll, js.string_length
local to_integer, to_number, to_piece, getmetatable = js.to_integer, js.to_number, js.to_piece, getmetatable
local is_object, null, to_string, type = js.is_object, js.null, js.to_string, type
local put_quoted = native.put_json_string

local USUAL_DEPTH = 4

local function quote(text)
  local buffer = new_buffer()
  put_quoted(buffer, text)
  return (finish_buffer(buffer))
end

local function number_text(number) return number - number == 0 and to_string(number) or "null" end

local function unwrap(object)
  local primitive = get_slot(object, js.PRIMITIVE)
  if type(primitive) == "number" then return to_number(object) end
  if type(primitive) == "string" then return to_string(object) end
  if type(primitive) == "boolean" then return primitive end
  return object
end

-- What is written for `holder[key]`: nil if nothing is.
local function prepare(writer, holder, key)
  local value = holder[key]
  if is_object(value) then
    local to_json = value.toJSON
    if type(to_json) == "function" then value = to_json(value, js.key_to_value(key)) end
  end
  if writer.replacer then value = writer.replacer(holder, js.key_to_value(key), value) end
  if type(value) == "table" then return unwrap(value) end
  if type(value) == "function" or js.is_symbol(value) then return nil end
  return value
end

local function describe_key(key)
  return type(key) == "number" and "index " .. key or "property '" .. key .. "'"
end

local function describe_holder(object)
  local constructor = object.constructor
  local name = is_object(constructor) and constructor.name
  return "object with constructor '" .. (type(name) == "string" and name or "Object") .. "'"
end

-- `path[depth]` is an object being written, and `keys[depth]` the key that led to it.
local function refuse_cycle(writer, start, depth)
  local lines = { "Converting circular structure to JSON", "--> starting at " .. describe_holder(writer.path[start]) }
  for level = start + 1, depth - 1 do
    if level <= start + 2 or level == depth - 1 then
      lines[#lines + 1] = "|     " .. describe_key(writer.keys[level]) .. " -> " .. describe_holder(writer.path[level])
    elseif level == start + 3 then
      lines[#lines + 1] = "|     ..."
    end
  end
  lines[#lines + 1] = "--- " .. describe_key(writer.keys[depth]) .. " closes the circle"
  js.throw_type(table.concat(lines, "\n    "))
end

local function line_break(writer, depth)
  local breaks = writer.breaks
  if not breaks then return "" end
  if not breaks[depth] then breaks[depth] = "\n" .. string.rep(writer.gap, depth) end
  return breaks[depth]
end

local put_value

local function put_array(writer, array, depth)
  local buffer, length, indent = writer.buffer, array.length, line_break(writer, depth)
  if length == 0 then return buffer:put("[]") end
  for index = 0, length - 1 do
    buffer:put(index == 0 and "[" or ",", indent)
    put_value(writer, prepare(writer, array, index), index, depth)
  end
  buffer:put(line_break(writer, depth - 1), "]")
end

-- Writes a member after `opener`, unless it is left out, and gives the next one's opener. `label` is its quoted key.
local function put_member(writer, object, depth, opener, key, label)
  local value = prepare(writer, object, key)
  if value == nil then return opener end
  local buffer = writer.buffer:put(opener, line_break(writer, depth))
  if label then buffer:put(label) else put_quoted(buffer, js.key_to_value(key)) end
  buffer:put(writer.colon)
  put_value(writer, value, key, depth)
  return ","
end

local function put_members(writer, object, depth, opener)
  local keys = writer.allowed or js.enumerable_keys(object)
  for index = 1, #keys do opener = put_member(writer, object, depth, opener, keys[index]) end
  return opener
end

local function member_source(key)
  return string.format("opener = put_member(writer, object, depth, opener, %q, %q)", key, quote(key))
end

-- `put_members` for one shape.
local function unrolled(shape)
  local source = "function(writer, object, depth, opener) %s return opener end"
  return (makers.compile(string.format(source, makers.for_keys(shape, member_source, " ")), "put_member", put_member))
end

local function put_object(writer, object, depth)
  local buffer, shape = writer.buffer, getmetatable(object)
  local put = not writer.allowed and makers.if_often("json_writers", unrolled, shape, shape) or put_members
  local opener = put(writer, object, depth, "{")
  if opener == "{" then buffer:put("{}") else buffer:put(line_break(writer, depth - 1), "}") end
end

-- It returns before the members are written, since each frame of a level lowers how deep data may nest.
local function enter(writer, container, key, depth)
  local path = writer.path
  path[depth], writer.keys[depth] = container, key
  for level = 1, depth - 1 do
    if path[level] == container then refuse_cycle(writer, level, depth) end
  end
  poll()
end

function put_value(writer, value, key, depth)
  local buffer, kind = writer.buffer, type(value)
  if kind == "string" then
    put_quoted(buffer, value)
  elseif kind == "number" then
    buffer:put(value - value == 0 and to_piece(value) or "null")
  elseif value == nil or value == null then
    buffer:put("null")
  elseif kind == "boolean" then
    buffer:put(value and "true" or "false")
  else
    depth = depth + 1
    enter(writer, value, key, depth)
    if is_array(value) then put_array(writer, value, depth) else put_object(writer, value, depth) end
  end
  check_string_size(#buffer)
end

local function allowed_keys(list)
  local keys, seen = {}, {}
  for index = 0, list.length - 1 do
    local item = list[index]
    local kind = type(get_slot(item, js.PRIMITIVE) or item)
    local key = (kind == "string" or kind == "number") and js.to_key(to_string(item))
    if key and not seen[key] then keys[#keys + 1], seen[key] = key, true end
  end
  return keys
end

local function gap_for(space)
  if type(space) == "table" then space = unwrap(space) end
  if type(space) == "number" then return string.rep(" ", math.max(math.min(to_integer(space), 10), 0)) end
  return type(space) == "string" and js.substring(space, 0, math.min(string_length(space), 10)) or ""
end

return function(value, replacer, space)
  if replacer == nil and space == nil then
    if type(value) == "string" then return quote(value) end
    if type(value) == "number" then return number_text(value) end
  end
  local writer = {
    replacer = type(replacer) == "function" and replacer,
    allowed = is_array(replacer) and allowed_keys(replacer),
    gap = gap_for(space), colon = ":",
    buffer = new_buffer(), path = table_new(USUAL_DEPTH, 0), keys = table_new(USUAL_DEPTH, 0), breaks = false,
  }
  if writer.gap ~= "" then writer.colon, writer.breaks = ": ", table_new(USUAL_DEPTH, 0) end
  value = prepare(writer, writer.replacer and js.object_of("", value) or { [""] = value }, "")
  if value == nil then return nil end
  put_value(writer, value, "", 0)
  return finish_buffer(writer.buffer)
end
