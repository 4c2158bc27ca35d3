local js = require("core.js")
local slots = require("builtins.slots")
local support = require("builtins.support")
local views = require("builtins.bytes.views")

local BYTES = slots.BYTES
local array_methods = js.prototypes.Array

local prototype = js.new_object()

local function from_elements(source)
  local view = views.allocate(js.length_of(source))
  for index = 0, view.length - 1 do views.set(view, index, source[index]) end
  return view
end

local function from_items(items, map, receiver)
  if js.get_slot(items, BYTES) and map == nil then return views.copy(views.of(items)) end
  return from_elements(require("builtins.array").Array:from(items, map, receiver))
end

local function part_of_buffer(whole, offset, length)
  local from = views.to_index(offset, "Invalid typed array offset: ")
  if from > whole.length then js.throw_range("Start offset " .. from .. " is outside the bounds of the buffer") end
  local count = length == nil and whole.length - from or views.to_index(length, "Invalid typed array length: ")
  if from + count > whole.length then js.throw_range("Invalid typed array length: " .. count) end
  return views.part(whole, from, from + count)
end

local function view_for(source, offset, length)
  if js.get_slot(source, slots.ARRAY_BUFFER) then return part_of_buffer(views.of(source), offset, length) end
  if js.is_object(source) then return from_items(source) end
  return views.allocate(views.to_index(source, "Invalid typed array length: "))
end

local Uint8Array = js.constructor({
  name = "Uint8Array", length = 3, prototype = prototype,
  construct = function(new_target, ...)
    return views.wrap(view_for(...), support.prototype_for(new_target, prototype))
  end,
})

js.constant(Uint8Array, "BYTES_PER_ELEMENT", 1)
js.constant(prototype, "BYTES_PER_ELEMENT", 1)

js.method(Uint8Array, "from", 1, function(this, items, map, receiver)
  return views.wrap(from_items(items, map, receiver), support.prototype_for(this, prototype))
end)

js.method(Uint8Array, "of", 0, support.listed(function(this, list, count)
  return views.wrap(from_elements(js.array_from_list(list, count)), support.prototype_for(this, prototype))
end))

local define, define_getter = support.members(prototype, "Uint8Array", BYTES)

js.getter(prototype, js.symbols.toStringTag, function(this) return js.get_slot(this, BYTES) and "Uint8Array" end)
define_getter("length", function(view) return view.length end)
define_getter("byteLength", function(view) return view.length end)
define_getter("byteOffset", function(view) return view.offset end)
define_getter("buffer", function(view) return require("builtins.bytes.array_buffer").buffer_of(view) end)

-- These work on anything that has a length.
for _, name in ipairs({
  "at", "copyWithin", "entries", "every", "fill", "find", "findIndex", "findLast", "findLastIndex", "forEach",
  "includes", "indexOf", "join", "keys", "lastIndexOf", "reduce", "reduceRight", "reverse", "some", "toLocaleString",
  "toString", "values", js.symbols.iterator,
}) do
  js.hidden(prototype, name, array_methods[name])
end

local function like(original, view) return views.wrap(view, js.get_prototype(original)) end

for _, name in ipairs({ "filter", "map", "toReversed", "with" }) do
  local make_array = array_methods[name]
  define(name, make_array.length, function(_, this, ...) return like(this, from_elements(make_array(this, ...))) end)
end

local function by_value(_, a, b) return a - b end

for _, name in ipairs({ "sort", "toSorted" }) do
  local sort = array_methods[name]
  define(name, 1, function(_, this, compare)
    local sorted = sort(this, compare == nil and by_value or compare)
    return sorted == this and this or like(this, from_elements(sorted))
  end)
end

define("subarray", 2, function(view, this, from, to)
  return like(this, views.part(view, support.relative_range(from, to, view.length)))
end)

define("slice", 2, function(view, this, from, to)
  return like(this, views.copy(views.part(view, support.relative_range(from, to, view.length))))
end)

define("set", 1, function(view, _, source, position)
  local offset = js.to_integer(position)
  local added = js.get_slot(source, BYTES) or from_elements(js.to_object(source))
  if offset < 0 or offset + added.length > view.length then js.throw_range("offset is out of bounds") end
  views.write(views.part(view, offset, view.length), views.to_string(added))
end)

return { Uint8Array = Uint8Array, prototype = prototype, view_for = view_for }
