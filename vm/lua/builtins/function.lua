local js = require("core.js")
local support = require("builtins.support")

local prototype = js.prototypes.Function

local Function = support.refuse("Function", prototype)

js.fn("", 0, prototype)

local bound_targets = setmetatable({}, { __mode = "k" })

local function require_function(this, name)
  if type(this) ~= "function" then
    js.throw_type("Function.prototype." .. name .. " was called on " .. js.describe(this) .. ", not a function")
  end
  return this
end

-- `first` from its index `from` on, followed by `second`.
local function join(first, from, to, second, second_count)
  local joined, count = {}, math.max(to - from + 1, 0)
  for index = 1, count do joined[index] = first[from + index - 1] end
  for index = 1, second_count do joined[count + index] = second[index] end
  return joined, count + second_count
end

js.method(prototype, "call", 1, js.variadic(
  function(this, receiver, ...) return require_function(this, "call")(receiver, ...) end,
  function(this, list, count) return js.apply(require_function(this, "call"), list[1], join(list, 2, count, nil, 0)) end
))

js.method(prototype, "apply", 2, function(this, receiver, arguments)
  require_function(this, "apply")
  if js.is_nullish(arguments) then return this(receiver) end
  return js.apply(this, receiver, js.list_from(arguments))
end)

local function remaining_length(target, bound_count)
  local length = js.has_own(target, "length") and target.length
  return type(length) == "number" and math.max(js.to_integer(length) - bound_count, 0) or 0
end

js.method(prototype, "bind", 1, support.listed(function(this, given, given_count)
  local target, receiver = require_function(this, "bind"), given[1]
  local function call_with(_, list, count)
    return js.apply(target, receiver, join(given, 2, given_count, list, count))
  end
  local function call_directly(_, ...) return target(receiver, ...) end
  local bound = given_count > 1 and support.listed(call_with) or js.variadic(call_directly, call_with)

  if js.is_constructor(target) then
    js.set_construct(bound, function(new_target, ...)
      if new_target == bound then new_target = target end
      return js.construct_list(target, new_target, join(given, 2, given_count, js.pack(...)))
    end)
  end
  local length = remaining_length(target, math.max(given_count - 1, 0))
  local name = target.name
  js.fn("bound " .. (type(name) == "string" and name or ""), length, bound)
  js.set_prototype(bound, js.get_prototype(target))
  bound_targets[bound] = target
  return bound
end))

js.method(prototype, "toString", 0, function(this) return js.function_source(require_function(this, "toString")) end)

js.constant(prototype, js.symbols.hasInstance, js.fn("[Symbol.hasInstance]", 1, function(this, value)
  if bound_targets[this] then return js.instance_of(value, bound_targets[this]) end
  return js.ordinary_has_instance(this, value)
end))

for _, name in ipairs({ "arguments", "caller" }) do
  js.define(prototype, name, { get = js.refuse_callee, set = js.refuse_callee, configurable = true })
end

return { Function = Function }
