-- Starts generated code, and gives it the names that it uses.
local js = require("core.js")
local state = require("core.state")
local workflow = require("workflow.host")

local null, to_key = js.null, js.to_key

-- Generated code may also name any field of `js`.
local runtime = {
  setmetatable = setmetatable,
  select = select,
  new_table = require("table.new"),
  band = bit.band,
  bor = bit.bor,
  bxor = bit.bxor,
  bnot = bit.bnot,
  lshift = bit.lshift,
  rshift = bit.rshift,
  arshift = bit.arshift,
  UNINITIALISED = {},
  HOLE = {},
}

-- The modules that add the less common names to `js`.
local PROVIDERS = {
  compile_pattern = "builtins.regexp",
  new_regexp = "builtins.regexp",
  merged = "core.spreading",
  without = "core.spreading",
  new_class = "core.classes",
  new_private_name = "core.classes",
  define_method = "core.classes",
  name_function = "core.classes",
  start_generator = "core.generators",
  start_async_generator = "core.async_generators",
  enter_async = "core.async_iteration",
}

function runtime.refuse_uninitialised(name)
  js.throw_error("ReferenceError", "Cannot access '" .. name .. "' before initialization")
end

function runtime.check_global(global, name)
  if not js.has(global, name) then js.throw_error("ReferenceError", name .. " is not defined") end
end

function runtime.check_destructurable(value, key)
  if value ~= nil and value ~= null then return end
  local what = key and "property '" .. key .. "' of '" or "'"
  local hint = value == null and js.null_hint and js.null_hint(key) or ""
  js.throw_type(
    "Cannot destructure " .. what .. js.name_in_source(value, 3) .. "' as it is " .. js.describe(value) .. "." .. hint
  )
end

-- Converts the key of a member that is both read and written, so that this happens once.
function runtime.member_key(object, key)
  if js.is_object(key) and object ~= nil and object ~= null then return (to_key(key)) end
  return key
end

function runtime.take_new_target()
  local new_target = state.new_target
  state.new_target = false
  return new_target or nil
end

function runtime.set_literal_prototype(object, prototype)
  if prototype == null or js.is_object(prototype) then js.set_prototype(object, prototype) end
end

local function frozen_array(list, count, raw)
  local array = js.new_array()
  for index = 0, count - 1 do
    js.define(array, index, { has_value = true, value = list[index + 1], enumerable = true })
  end
  if raw then js.constant(array, "raw", raw) end
  js.define(array, "length", { writable = false })
  js.prevent_extensions(array)
  return array
end

function runtime.template_strings(cooked, raw)
  return frozen_array(cooked, #raw, frozen_array(raw, #raw))
end

function runtime.array_with_holes(elements, length)
  local array = js.sparse_array(length)
  for index = 0, length - 1 do
    if elements[index] ~= runtime.HOLE then js.create_property(array, index, elements[index]) end
  end
  return array
end

function runtime.run_region(region)
  return true, region()
end

local function entry_of_module(exported, main)
  if type(exported) == "function" then return exported end
  local default = js.is_object(exported) and exported.default
  if type(default) == "function" then return default end
  if type(main) == "function" then return main end
  js.throw_type("module.exports must be a function, or have one as its default")
end

-- Compiled code counts on where a name is in its table, so each growth would spoil the traces made so far.
local USUAL_NAMES = 256

local ENVIRONMENT = {
  __index = function(environment, name)
    if PROVIDERS[name] then require(PROVIDERS[name]) end
    local value = runtime[name] or js[name]
    environment[name] = value
    return value
  end,
}

function js.run_script(script, request, args)
  jit.off()
  local global = js.new_global()
  local new_ctx = workflow.install(global, args, request, script.is_for_claude_code)
  jit.on()
  local environment = setmetatable(runtime.new_table(0, USUAL_NAMES), ENVIRONMENT)
  environment.G, environment.SCRIPT = global, script.id
  function environment.start_default(exported)
    if type(exported) ~= "function" then return exported end
    return (exported(nil, new_ctx(), args))
  end
  function environment.start_module(exported, main)
    return (entry_of_module(exported, main)(nil, new_ctx(), args))
  end
  local file, hasten = setfenv(script.chunk, environment)()
  environment.hasten = hasten
  js.poll_after_collections(script.id, hasten)
  return file()
end
