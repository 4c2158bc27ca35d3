local js = require("core.js")
local stringify = require("builtins.json.stringify")
local support = require("builtins.support")

local function parse(text) return require("builtins.json.parse")(text) end

local function revive(reviver, holder, key)
  local value = holder[key]
  local function revive_member(member)
    local revived = revive(reviver, value, member)
    if revived ~= nil then
      js.define(value, member, { value = revived, writable = true, enumerable = true, configurable = true })
    elseif (js.get_own(value, member) or {}).configurable then
      js.delete(value, member)
    end
  end
  if js.is_array(value) then
    for index = 0, value.length - 1 do revive_member(index) end
  elseif js.is_object(value) then
    for _, member in ipairs(js.enumerable_keys(value)) do revive_member(member) end
  end
  return (reviver(holder, js.key_to_value(key), value))
end

local JSON = support.tagged_object("JSON")

js.method(JSON, "parse", 2, function(_, text, reviver)
  local value = parse(js.to_string(text))
  if type(reviver) ~= "function" then return value end
  return revive(reviver, js.object_of("", value), "")
end)

js.method(JSON, "stringify", 3, function(_, value, replacer, space) return stringify(value, replacer, space) end)

-- `parse` and `stringify` take no `this`, and a script cannot replace them.
return { JSON = JSON, parse = parse, stringify = stringify }
