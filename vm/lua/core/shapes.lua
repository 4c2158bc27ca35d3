-- A shape is an object's metatable. It says what the raw fields cannot:
--
--   prototype, parent   the prototype, and the table that holds its properties
--   keys, positions     own keys in order of creation (`false` once deleted), and each one's place
--   descriptors         the attributes of each property that is not plain, with its value if read-only
--   is_irregular        some key is an index or a symbol, so `keys` is not yet in JavaScript's order
--   is_owned            it belongs to one object and changes in place; otherwise it never changes
--   is_array, is_dense, indexed   how index keys are stored, when not as ordinary keys
--
-- These are `false` when absent, never nil: a shape that is yet to be loaded catches reads of nil.
-- Shared shapes gain `transitions` and other caches as they are used, some from `core/makers.lua`.
local js = require("core.values")
local table_new = require("table.new")

local type, rawget, rawset, getmetatable, setmetatable = type, rawget, rawset, getmetatable, setmetatable

local shapes = {}

-- Each shared shape copies its keys, and objects with more are nearly always dictionaries.
local MAX_SHARED_KEYS = 24
local MAX_RECURRING_KEYS = 12
-- Growing a table costs far more than starting it with room for a few more keys.
local SPARE_KEYS = 4
local WEAK_VALUES = { __mode = "v" }
local ROOT = js.slot("root shape")

-- Filled in by core.access.
local metamethods = {}
shapes.metamethods = metamethods

-- The table that holds each function's properties.
local shadows = setmetatable({}, { __mode = "kv" })
shapes.shadows = shadows

-- A shadow often leads back to its function, and LuaJIT never frees a weak key that its own value refers to.
-- So the function holds its shadow itself, in an environment that stands in front of the one it had.
function shapes.set_shadow(callee, shadow)
  local environment = debug.getfenv(callee)
  debug.setfenv(callee, setmetatable({ shadow }, { __index = environment, __newindex = environment }))
  shadows[callee] = shadow
end

local function holder_of(object)
  if type(object) == "table" then return object end
  return shadows[object] or js.new_shadow(object)
end
shapes.holder_of = holder_of

-- Sixteen fields make a table half the size of seventeen, and each dictionary has a shape.
function shapes.new(prototype, room)
  return {
    __index = metamethods.index,
    __newindex = metamethods.newindex,
    __call = metamethods.call,
    prototype = prototype,
    parent = prototype ~= js.null and holder_of(prototype),
    keys = table_new(room or 0, 0),
    positions = table_new(0, room or 0),
    count = 0,
    deleted = 0,
    descriptors = false,
    is_owned = false,
    is_extensible = true,
    is_irregular = false,
    is_array = false,
    is_dense = false,
    indexed = false,
  }
end

local function append_key(shape, key)
  local count = shape.count + 1
  shape.count = count
  shape.keys[count] = key
  shape.positions[key] = count
  if type(key) ~= "string" then shape.is_irregular = true end
end
shapes.append_key = append_key

local function copy(shape)
  local result = shapes.new(shape.prototype, shape.count + SPARE_KEYS)
  result.descriptors, result.indexed = shape.descriptors, shape.indexed
  result.is_extensible, result.is_array, result.is_dense = shape.is_extensible, shape.is_array, shape.is_dense
  local keys = shape.keys
  for position = 1, shape.count do
    if keys[position] then append_key(result, keys[position]) end
  end
  return result
end

function shapes.owned_copy(shape)
  local result = copy(shape)
  result.is_owned = true
  return result
end

-- Gives `holder` a shape of its own.
local function own(holder)
  local shape = getmetatable(holder)
  if shape.is_owned then return shape end
  shape = shapes.owned_copy(shape)
  if shape.descriptors then
    local descriptors = {}
    for key, descriptor in pairs(shape.descriptors) do descriptors[key] = descriptor end
    shape.descriptors = descriptors
  end
  setmetatable(holder, shape)
  return shape
end
shapes.own = own

local function extended(shape, key)
  shape.transitions = shape.transitions or setmetatable({}, WEAK_VALUES)
  local child = shape.transitions[key]
  if not child then
    child = copy(shape)
    append_key(child, key)
    -- Transitions are weak, so a shape in use has to keep the way to itself.
    child.origin = shape
    shape.transitions[key] = child
  end
  return child
end

-- A computed key is usually data, and seen once. One that comes again, to a small object, is likely to be a field.
local function is_data(holder, shape, key)
  if shape.count >= MAX_RECURRING_KEYS then return true end
  shape.computed_keys = shape.computed_keys or setmetatable({}, WEAK_VALUES)
  local is_new = shape.computed_keys[key] == nil
  shape.computed_keys[key] = holder
  return is_new
end

function shapes.add_key(holder, shape, key, is_computed)
  if shape.is_owned then return append_key(shape, key) end
  local transitions = shape.transitions
  local child = transitions and transitions[key]
  if child then
    setmetatable(holder, child)
  elseif shape.count >= MAX_SHARED_KEYS or type(key) == "number" or (is_computed and is_data(holder, shape, key)) then
    append_key(own(holder), key)
  else
    setmetatable(holder, extended(shape, key))
  end
end

-- Rebuilds the list of keys from those that `keep` accepts.
function shapes.retain_keys(shape, keep)
  local keys, count = shape.keys, shape.count
  shape.keys, shape.positions, shape.count, shape.deleted, shape.is_irregular = {}, {}, 0, 0, false
  for position = 1, count do
    local key = keys[position]
    if key and keep(key) then append_key(shape, key) end
  end
end

-- The shared shape that has the other keys of a plain one, which is remembered for the next such object.
local function reduced(shape, key)
  shape.reductions = shape.reductions or setmetatable({}, WEAK_VALUES)
  local result = shape.reductions[key]
  if not result then
    result = shapes.root(shape.prototype)
    for _, kept in ipairs(shape.keys) do
      if kept ~= key then result = extended(result, kept) end
    end
    shape.reductions[key] = result
  end
  return result
end

function shapes.remove_key(holder, key)
  local shape = getmetatable(holder)
  if shape.count <= MAX_SHARED_KEYS and not (shape.is_owned or shape.descriptors or shape.indexed) then
    setmetatable(holder, reduced(shape, key))
    return
  end
  shape = own(holder)
  shape.keys[shape.positions[key]] = false
  shape.positions[key] = nil
  if shape.descriptors then shape.descriptors[key] = nil end
  shape.deleted = shape.deleted + 1
  if shape.deleted > 8 and shape.deleted * 2 > shape.count then shapes.retain_keys(shape, type) end
end

local bare_root

-- The shape of an object that has this prototype and nothing else.
function shapes.root(prototype)
  if prototype == js.null then
    bare_root = bare_root or shapes.new(prototype)
    return bare_root
  end
  local parent = holder_of(prototype)
  local root = rawget(parent, ROOT)
  if not root then
    root = shapes.new(prototype)
    rawset(parent, ROOT, root)
  end
  return root
end

function js.shape_of_keys(keys)
  local shape = shapes.root(js.prototypes.Object)
  if #keys > MAX_SHARED_KEYS then
    shape = copy(shape)
    for _, key in ipairs(keys) do append_key(shape, key) end
    return shape
  end
  for _, key in ipairs(keys) do shape = extended(shape, key) end
  return shape
end

function js.template(example)
  local shape = getmetatable(example)
  shape.is_owned = false
  return shape
end

function js.set_indexed(object, indexed)
  own(object).indexed = indexed
end

return shapes
