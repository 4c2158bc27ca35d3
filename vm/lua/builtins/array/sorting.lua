-- The order that `sort` and `toSorted` give.

local js = require("core.js")
local elements = require("builtins.array.elements")
local native = require("native")
local timsort = require("builtins.array.timsort")
local table_new = require("table.new")

local to_number, to_string, type = js.to_number, js.to_string, type

local sorting = {}

function sorting.check_comparator(compare)
  if compare ~= nil and type(compare) ~= "function" then
    js.throw_type("The comparison function must be either a function or undefined")
  end
end

local function text_precedes(_, a, b) return to_string(a) < to_string(b) end

local function precedes_by(compare, a, b) return to_number((compare(nil, a, b))) < 0 end

-- The elements as a sorted list from 1, and their count, which includes `undefined` but not holes.
function sorting.sorted(object, length, compare)
  local list, defined, count = table_new(math.min(length, 1024), 0), 0, 0
  local is_all_text = true
  for index = 0, length - 1 do
    local found, value = elements.read(object, index)
    if found then count = count + 1 end
    if value ~= nil then
      defined = defined + 1
      list[defined], is_all_text = value, is_all_text and type(value) == "string"
    end
  end
  -- No script can tell how plain strings were put in order.
  if is_all_text and not compare then return native.sorted_texts(list, defined), count end
  timsort(list, defined, compare and precedes_by or text_precedes, compare)
  return list, count
end

return sorting
