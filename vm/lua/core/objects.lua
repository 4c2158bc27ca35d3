-- Making objects, and the operations on an object as a whole.
local js = require("core.values")
local shapes = require("core.shapes")
local properties = require("core.properties")
local table_new = require("table.new")

local type, rawget, rawset, getmetatable, setmetatable = type, rawget, rawset, getmetatable, setmetatable
local null, is_object, to_key = js.null, js.is_object, js.to_key
local holder_of, root, attributes_of = shapes.holder_of, shapes.root, properties.attributes_of

local EMPTY = root(js.prototypes.Object)
-- Growing a table costs far more than starting it with room for this many fields.
local USUAL_FIELDS = 4

function js.new_object()
  return (setmetatable({}, EMPTY))
end

function js.create(prototype)
  return (setmetatable({}, root(prototype)))
end

function js.create_for(new_target, default_prototype)
  local prototype = new_target and new_target.prototype
  return (setmetatable(table_new(0, USUAL_FIELDS), root(is_object(prototype) and prototype or default_prototype)))
end

function js.object_of(...)
  local object, pairs, count = js.new_object(), js.pack(...)
  for at = 1, count, 2 do js.create_property(object, pairs[at], pairs[at + 1]) end
  return object
end

function js.get_prototype(object)
  return getmetatable(holder_of(object)).prototype
end

function js.set_prototype(object, prototype)
  local holder = holder_of(object)
  local shape = getmetatable(holder)
  if shape.prototype == prototype then return true end
  if not shape.is_extensible or object == js.prototypes.Object then return false end
  local ancestor = prototype
  while ancestor ~= null do
    if ancestor == object then return false end
    ancestor = js.get_prototype(ancestor)
  end
  shape = shapes.own(holder)
  shape.prototype, shape.parent = prototype, prototype ~= null and holder_of(prototype)
  return true
end

function js.is_extensible(object)
  return getmetatable(holder_of(object)).is_extensible
end

function js.prevent_extensions(object)
  local holder = holder_of(object)
  if getmetatable(holder).is_array then js.make_sparse(holder, true) end
  shapes.own(holder).is_extensible = false
  return true
end

function js.has_own(object, key)
  return (properties.has(holder_of(object), key))
end

local function inherits_key(holder, key)
  if properties.has(holder, key) then return true end
  local parent = getmetatable(holder).parent
  return parent and inherits_key(parent, key)
end

function js.has(object, key)
  return (inherits_key(holder_of(object), to_key(key)))
end

function js.is_enumerable(object, key)
  local attributes = attributes_of(holder_of(object), key)
  return attributes ~= nil and attributes.enumerable
end

function js.delete(value, key)
  local holder = holder_of(js.to_object(value))
  key = to_key(key)
  local attributes = attributes_of(holder, key)
  if not attributes then return true end
  local shape = getmetatable(holder)
  if not attributes.configurable or (shape.indexed and not shape.positions[key]) then
    js.throw_type("Cannot delete property '" .. js.describe_key(key) .. "' of " .. js.describe(value))
  end
  if shape.is_dense and type(key) == "number" then js.make_sparse(holder) end
  shapes.remove_key(holder, key)
  properties.store(holder, key, nil)
  return true
end

local function append_keys(list, shape, kind)
  local keys, count = shape.keys, #list
  for position = 1, shape.count do
    local key = keys[position]
    if type(key) == kind then
      count = count + 1
      list[count] = key
    end
  end
  return list
end

local function sort_indices(list)
  for at = 2, #list do
    if list[at] < list[at - 1] then return table.sort(list) end
  end
end

local function own_keys(object)
  local holder = holder_of(object)
  local shape = getmetatable(holder)
  local elements = shape.is_dense and holder.length or shape.indexed and shape.indexed.count(holder) or 0
  if elements == 0 and not shape.is_irregular then
    if not shape.is_owned and shape.deleted == 0 then return shape.keys end
    return append_keys({}, shape, "string")
  end
  local list = {}
  for index = 0, elements - 1 do list[index + 1] = index end
  sort_indices(append_keys(list, shape, "number"))
  return append_keys(append_keys(list, shape, "string"), shape, "userdata")
end
js.own_keys = own_keys

function js.enumerable_keys(object)
  local keys, shape = own_keys(object), getmetatable(holder_of(object))
  local descriptors = shape.descriptors
  if not (descriptors or shape.is_irregular) then return keys end
  local list, count = {}, 0
  for at = 1, #keys do
    local key = keys[at]
    local descriptor = descriptors and descriptors[key]
    if type(key) ~= "userdata" and (not descriptor or descriptor.enumerable) then
      count = count + 1
      list[count] = key
    end
  end
  return list
end

-- Whether a fresh plain object can take on this shape, or a copy of it.
local function is_adoptable(shape)
  return shape.parent == EMPTY.parent and shape.is_extensible and not (shape.descriptors or shape.indexed)
end

-- `excluded` is a set of keys.
function js.copy_properties(target, source, excluded)
  if source == nil or source == null then return target end
  source = js.to_object(source)
  local shape = getmetatable(holder_of(source))
  if not excluded and getmetatable(target) == EMPTY and is_adoptable(shape) then
    if shape.is_owned then shape = shapes.owned_copy(shape) end
    local keys = shape.keys
    for position = 1, shape.count do
      local key = keys[position]
      rawset(target, key, source[key])
    end
    return (setmetatable(target, shape))
  end
  local keys = own_keys(source)
  for at = 1, #keys do
    local key = keys[at]
    if not (excluded and rawget(excluded, key)) and js.is_enumerable(source, key) then
      js.create_property(target, key, source[key], shape.is_owned)
    end
  end
  return target
end
