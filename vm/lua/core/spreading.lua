-- `{ ...a, ...b }` and `{ a, ...rest }`. A pair of shapes that comes often gets a maker.
local js = require("core.values")
local makers = require("core.makers")
local table_new = require("table.new")

local format, getmetatable, setmetatable, type = string.format, getmetatable, setmetatable, type
local copy_properties, if_often = js.copy_properties, makers.if_often

local function append_keys(keys, shape, excluded)
  for _, key in ipairs(shape.keys) do
    if not excluded[key] then keys[#keys + 1] = key end
  end
  return keys
end

local function new_merger(added, first)
  local keys = append_keys(append_keys({}, first, {}), added, first.positions)
  return makers.of_object(js.shape_of_keys(keys), "target, source", function(key)
    return format(added.positions[key] and "source[%q]" or "target[%q]", key)
  end)
end

-- `target`, a plain object that nothing else refers to, or a copy of it, with the properties of `source`.
function js.merged(target, source)
  if type(source) ~= "table" then return (copy_properties(target, source)) end
  local added, first = getmetatable(source), getmetatable(target)
  local make = if_often("mergers", new_merger, added, first)
  if make then return (make(target, source)) end
  if first.count == 0 then target = setmetatable(table_new(0, added.count + 1), first) end
  return (copy_properties(target, source))
end

local function new_remover(whole, taken)
  local shape = js.shape_of_keys(append_keys({}, whole, taken.positions))
  return makers.of_object(shape, "source", function(key) return format("source[%q]", key) end)
end

-- A copy of `source` without the keys of the shape `taken`.
function js.without(source, taken)
  local make = type(source) == "table" and if_often("removers", new_remover, getmetatable(source), taken)
  if make then return (make(source)) end
  return (copy_properties(js.new_object(), source, taken.positions))
end
