-- What URLSearchParams and Headers have in common. The state of each has `pairs`, a list of `{name, value}`.

local js = require("core.js")
local support = require("builtins.support")

local pair_list = {}

-- Calls `add(name, value)` for each member of an object, or each pair of an iterable.
function pair_list.read(source, add)
  if not js.get_method(source, js.symbols.iterator) then
    for _, key in ipairs(js.enumerable_keys(source)) do add(js.key_to_value(key), source[key]) end
    return
  end
  js.for_each(source, function(item)
    local pair = js.is_object(item) and require("builtins.array").Array:from(item)
    if not pair or pair.length ~= 2 then js.throw_type("Each pair must be an iterable [name, value] tuple") end
    add(pair[0], pair[1])
  end)
end

-- The values for `name`, as a list.
function pair_list.values(state, name)
  local values = {}
  for _, pair in ipairs(state.pairs) do
    if pair[1] == name then values[#values + 1] = pair[2] end
  end
  return values
end

function pair_list.remove(state, is_unwanted)
  local kept = {}
  for _, pair in ipairs(state.pairs) do
    if not is_unwanted(pair) then kept[#kept + 1] = pair end
  end
  state.pairs = kept
end

-- Gives the first pair with that name the value, and removes the others.
function pair_list.set(state, name, value)
  local first
  pair_list.remove(state, function(pair)
    first = first or pair[1] == name and pair
    return pair[1] == name and pair ~= first
  end)
  if first then first[2] = value else table.insert(state.pairs, { name, value }) end
end

local function by_name(_, a, b) return a[1] < b[1] end

function pair_list.sort(list)
  require("builtins.array.timsort")(list, #list, by_name)
  return list
end

local PICKERS = {
  { "keys", function(pair) return pair[1] end },
  { "values", function(pair) return pair[2] end },
  { "entries", function(pair) return js.pair(pair[1], pair[2]) end },
}

-- Defines `forEach` and the iterators, over the list that `listed(state)` gives at each step.
function pair_list.define_iteration(prototype, class, define, listed)
  local _, make_iterator = js.iterator_kind(class .. " Iterator")
  local function advance(cursor)
    local pair = listed(cursor.state)[cursor.index + 1]
    if not pair then return false end
    cursor.index = cursor.index + 1
    return true, cursor.pick(pair)
  end
  for _, picker in ipairs(PICKERS) do
    define(picker[1], 0, function(state)
      return make_iterator(advance, { state = state, index = 0, pick = picker[2] })
    end)
  end
  js.hidden(prototype, js.symbols.iterator, prototype.entries)

  define("forEach", 1, function(state, this, callback, receiver)
    support.callable(callback)
    local index = 1
    while listed(state)[index] do
      local pair = listed(state)[index]
      callback(receiver, pair[2], pair[1], this)
      index = index + 1
    end
  end)
end

return pair_list
