local js = require("core.js")
local native = require("native")
local pair_list = require("web.pair_list")
local support = require("builtins.support")

local PARAMS = js.slot("search params")

local prototype = support.tagged_object("URLSearchParams")

local function well_formed(value) return native.from_utf8(native.to_utf8(js.to_string(value))) end

local function parse(query)
  local texts, list = native.parse_query((string.gsub(query, "^%?", ""))), {}
  for index = 1, #texts, 2 do list[#list + 1] = { texts[index], texts[index + 1] } end
  return list
end

local function serialize(state)
  local pieces = {}
  for index, pair in ipairs(state.pairs) do
    pieces[index] = native.encode_query_text(pair[1]) .. "=" .. native.encode_query_text(pair[2])
  end
  return table.concat(pieces, "&")
end

local function append(state, name, value) table.insert(state.pairs, { well_formed(name), well_formed(value) }) end

local URLSearchParams = js.constructor({
  name = "URLSearchParams", prototype = prototype,
  construct = function(new_target, source)
    local state = { pairs = {} }
    if js.is_object(source) then
      pair_list.read(source, function(name, value) append(state, name, value) end)
    elseif source ~= nil then
      state.pairs = parse(js.to_string(source))
    end
    return support.instance(new_target, prototype, PARAMS, state)
  end,
})

local define, define_getter = support.members(prototype, "URLSearchParams", PARAMS)

-- `is_changed` tells a URL that its query is out of date.
local function define_change(name, length, change)
  define(name, length, function(state, _, ...)
    change(state, ...)
    state.is_changed = true
  end)
end

local function matcher(name, value)
  name, value = well_formed(name), value ~= nil and well_formed(value)
  return function(pair) return pair[1] == name and (not value or pair[2] == value) end
end

define_change("append", 2, append)
define_change("delete", 1, function(state, name, value) pair_list.remove(state, matcher(name, value)) end)
define_change("set", 2, function(state, name, value) pair_list.set(state, well_formed(name), well_formed(value)) end)
define_change("sort", 0, function(state) pair_list.sort(state.pairs) end)

define("get", 1, function(state, _, name) return pair_list.values(state, well_formed(name))[1] or js.null end)
define("getAll", 1, function(state, _, name) return js.array_from_list(pair_list.values(state, well_formed(name))) end)
define("toString", 0, serialize)
define_getter("size", function(state) return #state.pairs end)

define("has", 1, function(state, _, name, value)
  local matches = matcher(name, value)
  for _, pair in ipairs(state.pairs) do
    if matches(pair) then return true end
  end
  return false
end)

pair_list.define_iteration(prototype, "URLSearchParams", define, function(state) return state.pairs end)

return {
  URLSearchParams = URLSearchParams,
  parse = parse,
  serialize = serialize,
  state_of = function(value) return js.get_slot(value, PARAMS) end,
  wrap = function(state) return support.instance(nil, prototype, PARAMS, state) end,
}
