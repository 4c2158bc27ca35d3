-- Standard globals that are left out. Using one says so.

local js = require("core.js")
local refuse = require("builtins.support").refuse

local globals = {}
for _, name in ipairs(require("builtins.unsupported_names")) do
  globals[name] = refuse(name)
end

local MEMBERS = {
  Atomics = { "add", "load", "notify", "store", "wait" },
  BigInt = { "asIntN", "asUintN" },
  Proxy = { "revocable" },
}
for name, stub in pairs(globals) do
  for _, member in ipairs(MEMBERS[name] or { "from", "of" }) do js.hidden(stub, member, stub) end
end

return globals
