-- Property descriptors, between the objects that scripts see and the core's tables.

local js = require("core.js")
local table_new = require("table.new")

local descriptors = {}

local function read_flag(object, name)
  if js.has(object, name) then return js.truthy(object[name]) end
end

local function read_accessor(object, name, role)
  if not js.has(object, name) then return nil, nil end
  local accessor = object[name]
  if accessor ~= nil and type(accessor) ~= "function" then
    js.throw_type(role .. " must be a function: " .. js.describe(accessor))
  end
  return true, accessor
end

function descriptors.from_object(object)
  if not js.is_object(object) then
    js.throw_type("Property description must be an object: " .. js.describe(object))
  end
  local descriptor = {}
  descriptor.enumerable = read_flag(object, "enumerable")
  descriptor.configurable = read_flag(object, "configurable")
  if js.has(object, "value") then descriptor.has_value, descriptor.value = true, object.value end
  descriptor.writable = read_flag(object, "writable")
  descriptor.has_get, descriptor.get = read_accessor(object, "get", "Getter")
  descriptor.has_set, descriptor.set = read_accessor(object, "set", "Setter")
  if (descriptor.has_get or descriptor.has_set) and (descriptor.has_value or descriptor.writable ~= nil) then
    js.throw_type("Invalid property descriptor. Cannot both specify accessors and a value or writable attribute")
  end
  return descriptor
end

function descriptors.to_object(own)
  if own == nil then return nil end
  local object = own.has_value and js.object_of("value", own.value, "writable", own.writable == true)
    or js.object_of("get", own.get, "set", own.set)
  js.create_property(object, "enumerable", own.enumerable == true)
  js.create_property(object, "configurable", own.configurable == true)
  return object
end

-- Those of `keys` that pass `wanted`, as an array of strings and symbols.
function descriptors.key_array(keys, wanted)
  local values = js.array(table_new(#keys, 1), 0)
  for index = 1, #keys do
    if wanted == nil or wanted(keys[index]) then js.push(values, js.key_to_value(keys[index])) end
  end
  return values
end

return descriptors
