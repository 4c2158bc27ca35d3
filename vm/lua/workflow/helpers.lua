-- Defines fence, role and kit. Their code loads when a script first uses them.

local js = require("core.js")

return function(global, args, is_nested)
  -- A parent workflow may pass its input as JSON text.
  local function input()
    if type(args) == "string" then
      args = require("builtins.json").JSON.parse(nil, args)
      js.hidden(global, "args", args)
    end
    if not require("workflow.arguments").is_options(args) then
      js.throw_type("This workflow's input must be a JSON object, not " .. js.describe(args))
    end
    return args
  end

  for _, name in ipairs({ "fence", "role", "kit" }) do
    js.define_lazy(global, name, function()
      return require("workflow.helpers." .. name).make(input, global, is_nested)
    end)
  end
end
