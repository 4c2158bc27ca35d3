-- The prototypes that the language itself needs. Each is empty until something looks at its shape.
local js = require("core.values")
local shapes = require("core.shapes")
local index = require("builtins.index")
local modules = require("modules")

local prototypes = {}
js.prototypes = prototypes

local function lazy_object(prototype, module)
  local loaded = shapes.new(prototype)
  loaded.is_owned = true
  local shape = { __index = loaded.__index, __newindex = loaded.__newindex, __call = loaded.__call }
  local function load()
    setmetatable(shape, nil)
    for field, value in pairs(loaded) do shape[field] = value end
    if module and not modules.is_loading(module) then require(module) end
  end
  setmetatable(shape, {
    __index = function(_, field)
      load()
      return shape[field]
    end,
  })
  return setmetatable({}, shape), loaded
end

local function declare(name, prototype, module)
  local object, shape = lazy_object(prototype, module or index.prototypes[name])
  prototypes[name] = object
  return object, shape
end

declare("Object", js.null)

local function function_prototype() end
shapes.set_shadow(function_prototype, (declare("Function", prototypes.Object)))
prototypes.Function = function_prototype

for _, name in ipairs({ "String", "Number", "Boolean", "Symbol", "Iterator", "Error" }) do
  declare(name, prototypes.Object)
end
for _, name in ipairs({ "Aggregate", "Eval", "Range", "Reference", "Syntax", "Type", "URI" }) do
  declare(name .. "Error", prototypes.Error)
end
declare("Promise", prototypes.Object, "core.promise_builtin")

local array_prototype, array_shape = declare("Array", prototypes.Object)
array_shape.is_array, array_shape.is_dense = true, true
array_shape.descriptors = { length = { writable = true, enumerable = false, configurable = false } }
shapes.append_key(array_shape, "length")
rawset(array_prototype, "length", 0)

rawset(prototypes.String, js.PRIMITIVE, "")
rawset(prototypes.Number, js.PRIMITIVE, 0)
rawset(prototypes.Boolean, js.PRIMITIVE, false)

debug.setmetatable("", js.inherit_strings(prototypes.String))
debug.setmetatable(0, js.inherit_primitives({}, prototypes.Number))
debug.setmetatable(true, js.inherit_primitives({}, prototypes.Boolean))
js.inherit_primitives(getmetatable(js.symbol_template), prototypes.Symbol)

local WRAPPERS = { string = "String", number = "Number", boolean = "Boolean", userdata = "Symbol" }

local STRING_ELEMENTS = {
  count = function(wrapper) return js.string_length(rawget(wrapper, js.PRIMITIVE)) end,
  get = function(wrapper, at) return js.character_at(rawget(wrapper, js.PRIMITIVE), at) end,
}

function js.wrap_primitive(value, prototype)
  local wrapper = js.create(prototype or prototypes[WRAPPERS[type(value)]])
  rawset(wrapper, js.PRIMITIVE, value)
  if type(value) == "string" then
    js.set_indexed(wrapper, STRING_ELEMENTS)
    js.constant(wrapper, "length", js.string_length(value))
  end
  return wrapper
end

local function load_global(_, name)
  return require(name == "Promise" and "core.promise_builtin" or index.globals[name])[name]
end

-- A global object of its own for each script. They all share the built-ins.
function js.new_global()
  local global = js.new_object()
  js.hidden(global, "globalThis", global)
  js.constant(global, "undefined", nil)
  js.constant(global, "NaN", 0 / 0)
  js.constant(global, "Infinity", math.huge)
  local names = { "Promise" }
  for name in pairs(index.globals) do names[#names + 1] = name end
  table.sort(names)
  for _, name in ipairs(names) do js.define_lazy(global, name, load_global) end
  return global
end
