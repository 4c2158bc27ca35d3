-- The options of an agent in a named role, which the workflow's input can override.

local arguments = require("workflow.arguments")
local js = require("core.js")

local role = {}

local function is_name(value)
  return type(value) == "string" and value ~= ""
end

-- The option, which is also the input's field for all roles; the field with a value for each role.
local OVERRIDES = {
  { "model", "models", is_name },
  { "effort", "efforts", is_name },
  { "tools", "toolsByRole", js.is_array },
  { "skills", "skillsByRole", js.is_array },
  { "excludeTools", "excludeByRole", js.is_array },
}

local function override(options, name, input)
  for _, entry in ipairs(OVERRIDES) do
    local option, by_role, fits = entry[1], input[entry[2]], entry[3]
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
      options.tools = js.array_of("read", "grep", "find", "ls")
    end
    override(options, name, input())
    return options
  end)
end

return role
