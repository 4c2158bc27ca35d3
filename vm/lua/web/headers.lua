local js = require("core.js")
local pair_list = require("web.pair_list")
local support = require("builtins.support")

local HEADERS = js.slot("headers")

local prototype = support.tagged_object("Headers")

local function to_name(value)
  local name = js.to_string(value)
  if not string.find(name, "^[%w!#$%%&'*+.^_`|~-]+$") then
    js.throw_type('"' .. name .. '" is an invalid header name.')
  end
  return string.lower(name)
end

local function to_value(value)
  local text = string.match(js.to_string(value), "[^\t\n\r ].*") or ""
  text = string.match(text, "^.*[^\t\n\r ]") or ""
  -- The value is left out, as it may be a key.
  if string.find(text, "[%z\r\n]") then js.throw_type("A header value may not hold a line break or NUL.") end
  return text
end

local function append(state, name, value)
  table.insert(state.pairs, { to_name(name), to_value(value) })
end

-- Sorted by name, with the values of a name joined. Cookies stay apart.
local function combined(state)
  local list, by_name = {}, {}
  for _, pair in ipairs(state.pairs) do
    local earlier = pair[1] ~= "set-cookie" and by_name[pair[1]]
    if earlier then
      earlier[2] = earlier[2] .. ", " .. pair[2]
    else
      by_name[pair[1]] = { pair[1], pair[2] }
      list[#list + 1] = by_name[pair[1]]
    end
  end
  return pair_list.sort(list)
end

local function new(new_target, source)
  local state = { pairs = {} }
  if source ~= nil then
    if not js.is_object(source) then js.throw_type("Headers must be an object or a list of pairs") end
    pair_list.read(source, function(name, value) append(state, name, value) end)
  end
  return support.instance(new_target, prototype, HEADERS, state), state
end

local Headers = js.constructor({
  name = "Headers", prototype = prototype,
  construct = function(new_target, source) return (new(new_target, source)) end,
})

local define = support.members(prototype, "Headers", HEADERS)

define("append", 2, function(state, _, name, value) append(state, name, value) end)
define("set", 2, function(state, _, name, value) pair_list.set(state, to_name(name), to_value(value)) end)
define("has", 1, function(state, _, name) return pair_list.values(state, to_name(name))[1] ~= nil end)
define("getSetCookie", 0, function(state) return js.array_from_list(pair_list.values(state, "set-cookie")) end)

define("get", 1, function(state, _, name)
  local values = pair_list.values(state, to_name(name))
  return values[1] and table.concat(values, ", ") or js.null
end)

define("delete", 1, function(state, _, value)
  local name = to_name(value)
  pair_list.remove(state, function(pair) return pair[1] == name end)
end)

pair_list.define_iteration(prototype, "Headers", define, combined)

-- Headers made from `source`, with `content_type` unless that has its own. Also gives them as a list of pairs.
local function for_body(source, content_type)
  local headers, state = new(nil, source)
  if content_type and not pair_list.values(state, "content-type")[1] then
    append(state, "content-type", content_type)
  end
  return headers, combined(state)
end

return { Headers = Headers, for_body = for_body }
