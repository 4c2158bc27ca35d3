-- The options of an agent in a named role, which the workflow's input can override.

local arguments = require("workflow.arguments")
local js = require("core.js")
local native = require("native")

local role = {}

local function is_name(value)
  return type(value) == "string" and value ~= ""
end

local OVERRIDES, TOOLS = native.role_overrides(), native.role_tools()

local function override(options, name, input)
  for _, entry in ipairs(OVERRIDES) do
    local option, by_role, fits = entry.option, input[entry.by_role], entry.is_list and js.is_array or is_name
    if js.is_object(by_role) and fits(by_role[name]) then
      js.set(options, option, by_role[name])
    elseif fits(input[option]) then
      js.set(options, option, input[option])
    end
  end
end

function role.make(input)
  return js.fn("role", 1, function(_, name, defaults)
    local options = js.object_of("label", arguments.text(name, "A role's name"), "schemaOnInvalid", "null")
    js.copy_properties(options, defaults)
    if not js.truthy(arguments.take(options, "canEdit")) and js.is_nullish(options.tools) then
      options.tools = js.array_of(unpack(TOOLS))
    end
    override(options, name, input())
    return options
  end)
end

return role
