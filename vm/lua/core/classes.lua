-- Classes, methods and private names.
local js = require("core.js")
local shapes = require("core.shapes")

local rawget, rawset, getmetatable = rawget, rawset, getmetatable
local holder_of, is_object = shapes.holder_of, js.is_object

local CLASS = js.slot("class")

-- A private name is a table, used as a raw key. A method's or accessor's functions are kept in it.
local PrivateName = {}
local UNDEFINED = {}

function js.new_private_name(name)
  return setmetatable({ name = "#" .. string.gsub(name, "^#", ""), is_method = false }, PrivateName)
end

local function add_private(object, private, value)
  local holder = holder_of(object)
  if rawget(holder, private) ~= nil then
    js.throw_type("Cannot initialize " .. private.name .. " twice on the same object")
  end
  if value == nil then value = UNDEFINED end
  rawset(holder, private, value)
end

local function stored_private(object, private, action)
  local value
  if is_object(object) then value = rawget(holder_of(object), private) end
  if value == nil then
    js.throw_type(string.format(action, private.name) .. " an object whose class did not declare it")
  end
  return value
end

-- The value, or the rope that stands for it.
function js.peek_private(object, private)
  local value = stored_private(object, private, "Cannot read private member %s from")
  if value ~= UNDEFINED then return value end
  if not private.is_method then return nil end
  if private.method then return private.method end
  if not private.get then js.throw_type("'" .. private.name .. "' was defined without a getter") end
  return (private.get(object))
end

function js.get_private(object, private)
  return (js.flat(js.peek_private(object, private)))
end

function js.set_private(object, private, value)
  stored_private(object, private, "Cannot write private member %s to")
  if private.is_method then
    if private.method then js.throw_type("Private method '" .. private.name .. "' is not writable") end
    if not private.set then js.throw_type("'" .. private.name .. "' was defined without a setter") end
    return private.set(object, js.flat(value))
  end
  if value == nil then value = UNDEFINED end
  rawset(holder_of(object), private, value)
end

function js.has_private(private, object)
  if not is_object(object) then js.is_in(private.name, object) end
  return rawget(holder_of(object), private) ~= nil
end

local function is_private(key)
  return getmetatable(key) == PrivateName
end

-- Names a function that was made under a computed key. A class may have a `name` of its own.
function js.name_function(callee, key, prefix)
  local own = js.get_own(callee, "name")
  if own and own.value == "" and not own.writable then
    js.read_only(callee, "name", (prefix or "") .. js.name_for_key(key))
  end
end

local function class_of(constructor)
  return rawget(holder_of(constructor), CLASS)
end

-- `role` is "method", "get" or "set". `constructor` is given for the members of a class.
function js.define_method(home, key, role, callee, constructor)
  if not is_private(key) then
    local wanted = { enumerable = not constructor, configurable = true }
    if role == "method" then wanted.value, wanted.writable = callee, true else wanted[role] = callee end
    return js.define_or_throw(home, key, wanted)
  end
  key[role] = callee
  if key.is_method then return end
  key.is_method = true
  if home == constructor then return add_private(home, key) end
  table.insert(class_of(constructor).private_methods, key)
end

local function initialise_field(object, field)
  local value
  if field.initialiser then value = field.initialiser(object) end
  if field.key == nil then return end
  if is_private(field.key) then return add_private(object, field.key, value) end
  if field.takes_name then js.name_function(value, field.key) end
  js.create_property(object, field.key, value)
end

local function initialise(class, object)
  local private_methods, fields = class.private_methods, class.fields
  if private_methods[1] then
    for at = 1, #private_methods do add_private(object, private_methods[at]) end
  end
  if fields[1] then
    for at = 1, #fields do initialise_field(object, fields[at]) end
  end
end

-- A static block is a static field without a key.
function js.add_field(constructor, is_static, key, initialiser, takes_name)
  local class = class_of(constructor)
  local field = { key = key, initialiser = initialiser, takes_name = takes_name }
  table.insert(is_static and class.statics or class.fields, field)
end

local function parents_of(parent)
  if parent == js.null then return js.null, js.prototypes.Function end
  if not js.is_constructor(parent) then
    js.throw_type("Class extends value " .. js.describe(parent, true) .. " is not a constructor or null")
  end
  local prototype = parent.prototype
  if prototype ~= js.null and not is_object(prototype) then
    js.throw_type("Class extends value does not have valid prototype property " .. js.describe(prototype, true))
  end
  return prototype, parent
end

-- Gives the constructor and its prototype. `source` is the place of its text.
function js.new_class(name, length, source, is_derived, parent)
  local prototype_parent, constructor_parent = js.prototypes.Object, js.prototypes.Function
  if is_derived then prototype_parent, constructor_parent = parents_of(parent) end
  local prototype = js.create(prototype_parent)
  local constructor = js.constructor({
    name = name,
    length = length,
    prototype = prototype,
    call = function() js.throw_type("Class constructor " .. name .. " cannot be invoked without 'new'") end,
  })
  js.set_prototype(constructor, constructor_parent)
  rawset(holder_of(constructor), js.SOURCE, source)
  rawset(holder_of(constructor), CLASS, { is_derived = is_derived, private_methods = {}, fields = {}, statics = {} })
  return constructor, prototype
end

function js.refuse_this()
  js.throw_error(
    "ReferenceError",
    "Must call super constructor in derived class before accessing 'this' or returning from derived constructor"
  )
end

-- What follows `super(...)`, once `this` is bound.
function js.initialise_instance(constructor, this)
  initialise(class_of(constructor), this)
end

-- A derived constructor's body takes `new.target` for `this`, and gives `this` after its result.
local function derived_construct(constructor, class, body)
  if not body then
    return function(new_target, ...)
      local this = js.construct(js.get_prototype(constructor), new_target, ...)
      initialise(class, this)
      return this
    end
  end
  return function(new_target, ...)
    local result, this = body(new_target, ...)
    if is_object(result) then return result end
    if result ~= nil then js.throw_type("Derived constructors may only return object or undefined") end
    return this or js.refuse_this()
  end
end

function js.finish_class(constructor, body, reads_new_target)
  local class = class_of(constructor)
  if class.is_derived then
    js.set_construct(constructor, derived_construct(constructor, class, body))
  else
    local function prepare(this) initialise(class, this) end
    js.set_construct(constructor, js.ordinary_construct(body or js.prototypes.Function, reads_new_target, prepare))
  end
  for _, field in ipairs(class.statics) do initialise_field(constructor, field) end
end

function js.get_super(home, key, this)
  local parent = js.get_prototype(home)
  if parent == js.null then return parent[key] end
  return (js.get_from(parent, js.to_key(key), this))
end

function js.set_super(home, key, value, this)
  local parent = js.get_prototype(home)
  if parent == js.null then js.set(parent, key, value) end
  js.set_from(parent, js.to_key(key), value, this)
end
