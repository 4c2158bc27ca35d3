local js = require("core.js")
local elements = require("builtins.array.elements")
local support = require("builtins.support")

local method, put = js.method, elements.put

local prototype = js.prototypes.Array

local function construct(new_target, list, count)
  local parent = new_target and support.prototype_for(new_target, prototype) or prototype
  if count == 1 and type(list[1]) == "number" then
    if js.to_uint32(list[1]) ~= list[1] then js.throw_range("Invalid array length") end
    return js.sparse_array(list[1] + 0, parent)
  end
  local array = js.array_from_list(list, count)
  js.set_prototype(array, parent)
  return array
end

local Array = js.constructor({
  name = "Array", length = 1, prototype = prototype,
  call = function(_, ...) return construct(nil, js.pack(...)) end,
  construct = support.listed(construct),
})

elements.Array = Array
support.species_is_self(Array)

-- An empty array for `Array.from` and its kin, which a subclass inherits.
local function new_for(class, ...)
  if class ~= Array and js.is_constructor(class) then return js.construct(class, class, ...) end
  return elements.new_array(... or 0)
end

method(Array, "isArray", 1, function(_, value) return js.is_array(value) end)

method(Array, "of", 0, support.listed(function(this, list, count)
  local array = new_for(this, count)
  for index = 1, count do put(array, index - 1, list[index]) end
  return elements.with_length(array, count)
end))

local function add_mapped(item, target)
  local count, map = target.count, target.map
  if map then item = map(target.receiver, item, count) end
  put(target.array, count, item)
  target.count = count + 1
end

method(Array, "from", 1, function(this, items, map, receiver)
  if map ~= nil then support.callable(map) end
  if js.is_nullish(items) then js.throw_type(js.describe(items) .. " is not iterable") end
  local target = { array = false, count = 0, map = map or false, receiver = receiver }
  if js.get_method(items, js.symbols.iterator) then
    target.array = new_for(this)
    js.for_each(items, add_mapped, target)
  else
    local source = js.to_object(items)
    local length = js.length_of(source)
    target.array = new_for(this, length)
    for index = 0, length - 1 do add_mapped(source[index], target) end
  end
  return elements.with_length(target.array, target.count)
end)

local function for_each_awaited(iterator, visit)
  local result = js.await(iterator:next())
  while not js.truthy(result.done) do
    local ok, thrown = js.try(visit, result.value)
    if not ok then
      js.try(function() js.await(iterator["return"](iterator)) end)
      js.throw(thrown)
    end
    result = js.await(iterator:next())
  end
end

local function from_async(this, items, map, receiver)
  if map ~= nil then support.callable(map) end
  local array, count = new_for(this), 0
  local function add(item)
    if map then item = js.await(map(receiver, item, count)) end
    put(array, count, item)
    count = count + 1
  end
  local iterate = js.get_method(items, js.symbols.asyncIterator)
  if iterate then
    for_each_awaited(iterate(items), add)
  else
    if not js.get_method(items, js.symbols.iterator) then items = js.array_iterator(js.to_object(items), "values") end
    js.for_each(items, function(item) add(js.await(item)) end)
  end
  return elements.with_length(array, count)
end

method(Array, "fromAsync", 1, js.async(from_async))

method(prototype, "keys", 0, function(this) return js.array_iterator(js.to_object(this), "keys") end)
method(prototype, "entries", 0, function(this) return js.array_iterator(js.to_object(this), "entries") end)
js.hidden(prototype, "values", js.array_values)
js.hidden(prototype, js.symbols.iterator, js.array_values)

require("builtins.array.copying")
require("builtins.array.mutating")
require("builtins.array.searching")
require("builtins.array.visiting")

js.borrows_second(Array.from)
for _, name in ipairs({
  "every", "filter", "find", "findIndex", "findLast", "findLastIndex", "flatMap", "forEach", "map", "reduce",
  "reduceRight", "some", "sort", "toSorted",
}) do
  js.borrows_first(prototype[name])
end

return { Array = Array }
