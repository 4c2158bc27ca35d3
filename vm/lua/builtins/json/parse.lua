-- Builds the values of a JSON text that the native half has scanned.

local js = require("core.js")
local native = require("native")

local table_new = require("table.new")
local create_property, to_key = js.create_property, js.to_key

local USUAL_STACK = 32
local EMPTY = js.shape_of_keys({})

local function build_array(stack, base, count)
  local elements = table_new(count, 1)
  for index = 1, count do elements[index - 1] = stack[base + index] end
  return js.array(elements, count)
end

local function build_object(stack, base, count)
  local object = setmetatable(table_new(0, count / 2), EMPTY)
  for index = base + 1, base + count, 2 do create_property(object, to_key(stack[index]), stack[index + 1]) end
  return object
end

return function(text)
  local leaves, steps = native.scan_json(text)
  if not leaves then js.throw_error("SyntaxError", steps) end
  if #steps == 0 then return leaves[1] end
  local stack, top, taken = table_new(USUAL_STACK, 0), 0, 0
  for step = 1, #steps, 2 do
    local new_leaves, code = steps[step], steps[step + 1]
    for offset = 1, new_leaves do stack[top + offset] = leaves[taken + offset] end
    local count = code >= 0 and code or -code - 1
    local base = top + new_leaves - count
    stack[base + 1] = (code >= 0 and build_array or build_object)(stack, base, count)
    top, taken = base + 1, taken + new_leaves
  end
  return stack[1]
end
