-- Writes functions for objects of one shape. A table constructor with fixed keys is several times as fast as
-- adding keys one by one, and it has no loop to end its caller's trace.
local js = require("core.values")

local format, setmetatable, type = string.format, setmetatable, type

local makers = {}

-- Writing a maker costs about as much as doing without it this often.
makers.WORTHWHILE_USES = 24
makers.MAX_KEYS = 64
-- What is kept for a maker must be small, since it outlives the objects.
makers.MAX_KEY_BYTES = 2048

local WEAK_KEYS = { __mode = "k" }

-- The shapes that have makers are kept, since a maker that was written anew would need traces of its own.
local kept, MOST_KEPT = {}, 2000

-- The function with this Lua source, in which `names` stand for the values that follow.
function makers.compile(source, names, ...)
  local chunk, problem = load(format("local setmetatable, DENSE, %s = ... return %s", names, source), "=maker")
  -- It may run out of memory or stack.
  if not chunk then error(problem, 0) end
  return (chunk(setmetatable, js.DENSE, ...))
end

-- What `write(key, position)` gives for each key of `shape`, between separators.
function makers.for_keys(shape, write, separator)
  local parts = {}
  for position, key in ipairs(shape.keys) do parts[position] = write(key, position) end
  return (table.concat(parts, separator))
end

-- A function of `parameters` that makes an object. `source_of(key, position)` gives the Lua for each value.
function makers.of_object(shape, parameters, source_of)
  local function field(key, position) return format("[%q] = %s", key, source_of(key, position)) end
  local source = "function(%s) return (setmetatable({%s}, shape)) end"
  return (makers.compile(format(source, parameters, makers.for_keys(shape, field, ", ")), "shape", shape))
end

-- Whether the shape never changes, has only plain properties with names, and holds no prototype of the script's.
local function is_plain(shape)
  return not (shape.is_owned or shape.descriptors or shape.indexed or shape.is_irregular)
    and shape.deleted == 0 and shape.count <= makers.MAX_KEYS and shape.prototype == js.prototypes.Object
end

local function has_short_keys(shape)
  return #table.concat(shape.keys) <= makers.MAX_KEY_BYTES
end

-- `write(shape, other)` for plain shapes that have often been asked about, and else nil. The shape's field `name`
-- holds, for each other shape, a maker or how often one was wanted.
function makers.if_often(name, write, shape, other)
  local known = shape[name]
  local found = known and known[other]
  if type(found) == "function" then return found end
  if not (is_plain(shape) and is_plain(other) and #kept < MOST_KEPT) then return nil end
  known = known or setmetatable({}, WEAK_KEYS)
  shape[name], known[other] = known, (found or 0) + 1
  if known[other] == makers.WORTHWHILE_USES and has_short_keys(shape) and has_short_keys(other) then
    known[other], kept[#kept + 1] = write(shape, other), { shape, other }
  end
  return nil
end

return makers
