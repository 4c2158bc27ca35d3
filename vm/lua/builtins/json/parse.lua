-- Builds the values of a JSON text from the records that the native half has listed.

local js = require("core.js")
local makers = require("core.makers")
local native = require("native")
local split = require("builtins.string.text").split
local table_new = require("table.new")

local create_property, to_key, type = js.create_property, js.to_key, type

local EMPTY = js.shape_of_keys({})
local MOST_LAYOUTS = 512

-- What is known about the layouts of recent objects.
local known, known_count = {}, 0

local function describe(layout)
  local keys = split(layout, "\255", math.huge)
  local description = { keys = keys, count = keys.length - 1, uses = 0, make = false }
  if description.count <= makers.MAX_KEYS and #layout <= makers.MAX_KEY_BYTES then
    if known_count == MOST_LAYOUTS then known, known_count = {}, 0 end
    known[layout], known_count = description, known_count + 1
  end
  return description
end

local function value_at(_, position) return "list[first + " .. position - 1 .. "]" end

local function build_object(description, list, first)
  local keys, count = description.keys, description.count
  local object = setmetatable(table_new(0, count), EMPTY)
  for index = 0, count - 1 do create_property(object, to_key(keys[index]), list[first + index]) end
  description.uses = description.uses + 1
  local shape = getmetatable(object)
  -- No key may be an index, or come twice.
  if description.uses == makers.WORTHWHILE_USES and shape.count == count and not shape.is_irregular then
    description.make = makers.of_object(js.shape_of_keys(shape.keys), "list, first", value_at)
  end
  return object
end

local function build_array(count, list, first)
  local elements = table_new(count, 1)
  for index = 0, count - 1 do elements[index] = list[first + index] end
  return (js.array(elements, count))
end

-- Puts the container whose record is at `at` in its place, and gives the start of the next record.
local function build(list, at)
  local layout, place, first = list[at], list[at + 1], at + 2
  if type(layout) == "number" then
    list[place] = build_array(layout, list, first)
    return first + layout
  end
  local description = known[layout] or describe(layout)
  local make = description.make
  list[place] = make and make(list, first) or build_object(description, list, first)
  return first + description.count
end

return function(text)
  local list, message = native.scan_json(text)
  if not list then js.throw_error("SyntaxError", message) end
  local last = #list
  -- A loop that ends in its first round cannot be compiled, and many texts are one flat object.
  local at = last > 0 and build(list, 0) or 0
  while at < last do at = build(list, at) end
  return list[last]
end
