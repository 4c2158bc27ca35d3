-- [[Get]] and [[Set]]. Lua reads and writes raw fields by itself, and comes here for the rest.
local js = require("core.values")
local shapes = require("core.shapes")
local properties = require("core.properties")

local type, rawget, rawset, getmetatable = type, rawget, rawset, getmetatable
local null, to_key, string_length = js.null, js.to_key, js.string_length
local holder_of, shadows = shapes.holder_of, shapes.shadows
local read, guarded, has_element = properties.read, properties.guarded, properties.has_element

local function get_named(holder, key, receiver)
  local shape = getmetatable(holder)
  if shape.positions[key] then return (read(holder, shape, key, receiver)) end
  local parent = shape.parent
  if not parent then return nil end
  local value = rawget(parent, key)
  if value ~= nil then return value end
  return get_named(parent, key, receiver)
end

local function get_element(holder, index, receiver)
  local shape = getmetatable(holder)
  if shape.positions[index] then return (read(holder, shape, index, receiver)) end
  local indexed = shape.indexed
  if has_element(holder, shape, index) then
    if indexed then return (indexed.get(holder, index)) end
    return (rawget(holder, index))
  end
  if not shape.parent or (indexed and indexed.set) then return nil end
  return get_element(shape.parent, index, receiver)
end

local function get(holder, key, receiver)
  if type(key) == "number" then return (get_element(holder, key, receiver)) end
  return (get_named(holder, key, receiver))
end

function js.get_from(object, key, receiver)
  return get(holder_of(object), key, receiver)
end

local function refuse_read_only(key, receiver)
  js.throw_type(
    "Cannot assign to read only property '" .. js.describe_key(key) .. "' of " .. js.typeof(receiver)
      .. " '" .. js.describe(receiver, true) .. "'"
  )
end

-- Assigns to an accessor or a read-only property.
local function set_special(descriptor, key, value, receiver)
  if descriptor.set then return descriptor.set(receiver, value) end
  if not descriptor.is_accessor then refuse_read_only(key, receiver) end
  js.throw_type(
    "Cannot set property " .. js.describe_key(key) .. " of " .. js.describe(receiver) .. " which has only a getter"
  )
end

-- The accessor or read-only property that an assignment to `key` meets, from `holder` upwards.
local function find_special(holder, key)
  if not holder then return nil end
  local attributes = properties.attributes_of(holder, key)
  if attributes then return not attributes.writable and attributes end
  return find_special(getmetatable(holder).parent, key)
end

local function set_length(array, value)
  local length = js.to_array_length(value)
  if rawget(array, "length") == nil then refuse_read_only("length", array) end
  if not js.resize(array, length) then
    js.throw_type("Cannot delete property '" .. (array.length - 1) .. "' of [object Array]")
  end
end

local function put(holder, key, value, receiver, is_computed)
  local shape = getmetatable(holder)
  if shape.positions[key] then
    local descriptor = shape.descriptors and shape.descriptors[key]
    if descriptor and not descriptor.writable then return set_special(descriptor, key, value, receiver) end
    if key == "length" and shape.is_array then return set_length(holder, value) end
    return properties.store(holder, key, value)
  end
  local is_index = type(key) == "number"
  if is_index then
    if shape.is_dense and key < holder.length then
      rawset(holder, key, value)
      return
    end
    if shape.indexed and shape.indexed.set then return shape.indexed.set(holder, key, value) end
    if has_element(holder, shape, key) then refuse_read_only(key, receiver) end
  elseif shape.indexed and shape.indexed.set and type(key) == "string" and js.to_string(js.to_number(key)) == key then
    -- A byte array drops writes to numbers that are not indices.
    return
  end
  local inherited = guarded[is_index and 0 or key] and find_special(shape.parent, key)
  if inherited then return set_special(inherited, key, value, receiver) end
  if not properties.may_add(holder, shape, key) then
    js.throw_type("Cannot add property " .. js.describe_key(key) .. ", object is not extensible")
  end
  properties.add(holder, shape, key, value, is_computed)
end

-- [[Set]] that starts at one object and lands on another, as `super.key = value` does.
function js.set_from(object, key, value, receiver)
  local special = find_special(holder_of(object), key)
  if special then return set_special(special, key, value, receiver) end
  if not js.is_object(receiver) then
    js.throw_type(
      "Cannot create property '" .. js.describe_key(key) .. "' on " .. js.typeof(receiver)
        .. " '" .. js.describe(receiver, true) .. "'"
    )
  end
  local existing = js.get_own(receiver, key)
  if not existing then return js.create_property(receiver, key, value) end
  if not existing.writable then refuse_read_only(key, receiver) end
  js.define_or_throw(receiver, key, { has_value = true, value = value })
end

function js.set(object, key, value)
  if type(key) == "number" or type(object) ~= "table" or (key ~= "length" and rawget(object, key) ~= nil) then
    object[key] = value
  else
    put(object, to_key(key), value, object, true)
  end
end

local function call(value)
  js.throw_type(js.name_in_source(value, 3) .. " is not a function")
end

local metamethods = shapes.metamethods
metamethods.call = call

function metamethods.index(object, key)
  -- Most reads that come here are of a method on the nearest prototype.
  local shape = getmetatable(object)
  if type(key) ~= "number" and not shape.positions[key] and shape.parent then
    local value = rawget(shape.parent, key)
    if value ~= nil then return value end
  end
  return (get(object, to_key(key), object))
end

function metamethods.newindex(object, key, value)
  put(object, to_key(key), value, object, false)
end

local INHERITED_BY_FUNCTIONS = { call = true, apply = true, bind = true }

debug.setmetatable(call, {
  __index = function(callee, key)
    local holder = shadows[callee] or holder_of(INHERITED_BY_FUNCTIONS[key] and js.prototypes.Function or callee)
    local value = rawget(holder, key)
    if value ~= nil then return value end
    return (get(holder, to_key(key), callee))
  end,
  __newindex = function(callee, key, value)
    put(holder_of(callee), to_key(key), value, callee, false)
  end,
})

local function nullish_index(value, key)
  local hint = value == null and js.null_hint and js.null_hint(key) or ""
  js.throw_type(
    "Cannot read properties of " .. js.describe(value) .. " (reading '" .. js.describe_key(key) .. "')" .. hint
  )
end

local function nullish_newindex(value, key)
  js.throw_type("Cannot set properties of " .. js.describe(value) .. " (setting '" .. js.describe_key(key) .. "')")
end

for _, value in ipairs({ { nil }, { null } }) do
  debug.setmetatable(value[1], { __index = nullish_index, __newindex = nullish_newindex, __call = call })
end

-- Lets the primitives that share `metatable` inherit from `prototype`.
function js.inherit_primitives(metatable, prototype)
  metatable.__call = call
  function metatable.__index(primitive, key)
    local value = rawget(prototype, key)
    if value ~= nil then return value end
    return (get(prototype, to_key(key), primitive))
  end
  function metatable.__newindex(primitive, key, value)
    js.set_from(js.to_object(primitive), to_key(key), value, primitive)
  end
  return metatable
end

function js.inherit_strings(prototype)
  local metatable = js.inherit_primitives({}, prototype)
  function metatable.__index(text, key)
    if key == "length" then return (string_length(text)) end
    if type(key) == "string" then
      local value = rawget(prototype, key)
      if value ~= nil then return value end
    end
    key = to_key(key)
    if key == "length" then return (string_length(text)) end
    return type(key) == "number" and js.character_at(text, key) or get(prototype, key, text)
  end
  return metatable
end
