-- Iterator, and the helpers that every built-in iterator inherits.

local js = require("core.js")
local support = require("builtins.support")

local step, truthy, values = js.step, js.truthy, support.values

local prototype = js.prototypes.Iterator

local Iterator
Iterator = js.constructor({
  name = "Iterator", length = 0, prototype = prototype,
  construct = function(new_target)
    if new_target == Iterator then js.throw_type("Abstract class Iterator not directly constructable") end
    return js.create_for(new_target, prototype)
  end,
})

js.method(prototype, js.symbols.iterator, 0, function(this) return this end)
js.hidden(prototype, js.symbols.toStringTag, "Iterator")

-- Calls `f(...)`, and closes `source` if that throws.
local function closing_on_error(source, f, ...)
  local ok, first, second = js.try(f, ...)
  if ok then return first, second end
  js.close_quietly(source)
  js.throw(first)
end

-- An iterator over `value`, which may be iterable or an iterator itself.
local function flattenable(value)
  if not js.is_object(value) then js.throw_type(js.describe(value) .. " is not an iterable object") end
  local iterate = js.get_method(value, js.symbols.iterator)
  if iterate then value = iterate(value) end
  return support.direct_iterator(value)
end

-- Lazy helpers

local HELPER = js.slot("iterator helper")
local helper_prototype = js.create(prototype)
local define_on_helper = support.members(helper_prototype, "Iterator Helper", HELPER)
js.tag(helper_prototype, "Iterator Helper")

local function run(helper, action)
  if helper.is_running then js.throw_type("Generator is already running") end
  if helper.is_done then return js.iterator_result(nil, true) end
  helper.is_running = true
  local ok, found, value = js.try(action, helper)
  helper.is_running, helper.is_done = false, not (ok and found)
  if not ok then js.throw(found) end
  if not found then value = nil end
  return js.iterator_result(value, not found)
end

local function close_helper(helper)
  if helper.inner then closing_on_error(helper.source, js.close, helper.inner) end
  js.close(helper.source)
end

define_on_helper("next", 0, function(helper) return run(helper, helper.advance) end)
define_on_helper("return", 0, function(helper) return run(helper, close_helper) end)

-- Defines `f(source, argument)`, after `check` has converted the argument.
local function define(name, length, check, f)
  js.method(prototype, name, length, function(this, argument, ...)
    if not js.is_object(this) then js.throw_type("Iterator.prototype." .. name .. " called on non-object") end
    argument = closing_on_error({ iterator = this }, check, argument)
    return f(js.iterator_record(this), argument, ...)
  end)
end

-- `advance(helper)` gives true and a value, or false.
local function define_lazy(name, check, advance)
  define(name, 1, check, function(source, argument)
    local helper = { source = source, argument = argument, count = 0, advance = advance }
    return support.instance(nil, helper_prototype, HELPER, helper)
  end)
end

local function call_back(helper, value)
  helper.count = helper.count + 1
  return (closing_on_error(helper.source, helper.argument, nil, value, helper.count - 1))
end

local function to_limit(value)
  local number = js.to_number(value)
  if number ~= number or js.to_integer(number) < 0 then js.throw_range(js.describe(value) .. " must be positive") end
  return js.to_integer(number)
end

define_lazy("map", support.callable, function(helper)
  local found, value = step(helper.source)
  return found, found and call_back(helper, value)
end)

define_lazy("filter", support.callable, function(helper)
  for _, value in values(helper.source) do
    if truthy(call_back(helper, value)) then return true, value end
  end
  return false
end)

define_lazy("take", to_limit, function(helper)
  helper.count = helper.count + 1
  if helper.count <= helper.argument then return step(helper.source) end
  js.close(helper.source)
  return false
end)

define_lazy("drop", to_limit, function(helper)
  for _, value in values(helper.source) do
    helper.count = helper.count + 1
    if helper.count > helper.argument then return true, value end
  end
  return false
end)

define_lazy("flatMap", support.callable, function(helper)
  while true do
    if helper.inner then
      local found, value = closing_on_error(helper.source, step, helper.inner)
      if found then return true, value end
    end
    js.poll()
    local found, value = step(helper.source)
    if not found then return false end
    helper.inner = closing_on_error(helper.source, flattenable, call_back(helper, value))
  end
end)

-- Eager helpers

-- The first value whose verdict from `callback` is `wanted`, after true; or false.
local function search(source, callback, wanted)
  local helper = { source = source, argument = callback, count = 0 }
  for _, value in values(source) do
    if truthy(call_back(helper, value)) == wanted then
      js.close(source)
      return true, value
    end
  end
  return false, nil
end

define("forEach", 1, support.callable, function(source, callback) search(source, callback, nil) end)
define("some", 1, support.callable, function(source, callback) return (search(source, callback, true)) end)
define("every", 1, support.callable, function(source, callback) return not search(source, callback, false) end)
define("find", 1, support.callable, function(source, callback) return (select(2, search(source, callback, true))) end)

define("reduce", 1, support.callable, function(source, callback, ...)
  local index, found, total = 0, true, ...
  if select("#", ...) == 0 then index, found, total = 1, step(source) end
  if not found then js.throw_type("Reduce of a done iterator with no initial value") end
  for _, value in values(source) do
    index, total = index + 1, closing_on_error(source, callback, nil, total, value, index)
  end
  return total
end)

define("toArray", 0, function() end, function(source)
  local array = js.new_array()
  for _, value in values(source) do js.push(array, value) end
  return array
end)

-- Iterator.from

local WRAPPED = js.slot("wrapped iterator")
local wrapper_prototype = js.create(prototype)
local define_on_wrapper = support.members(wrapper_prototype, "Iterator", WRAPPED)

define_on_wrapper("next", 0, function(source) return source.next(source.iterator) end)

define_on_wrapper("return", 0, function(source)
  local close = js.get_method(source.iterator, "return")
  if close then return close(source.iterator) end
  return js.iterator_result(nil, true)
end)

js.method(Iterator, "from", 1, function(_, value)
  local source = flattenable(type(value) == "string" and js.to_object(value) or value)
  if js.ordinary_has_instance(Iterator, source.iterator) then return source.iterator end
  return support.instance(nil, wrapper_prototype, WRAPPED, source)
end)

return { Iterator = Iterator }
