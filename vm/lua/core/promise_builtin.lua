-- The Promise constructor and its methods. https://tc39.es/ecma262/#sec-promise-constructor
local js = require("core.js")
local promises = require("core.promises")

local type, try, is_promise = type, js.try, js.is_promise
local prototype = js.prototypes.Promise
local resolving_functions = promises.resolving_functions

local Promise = js.constructor({
  name = "Promise",
  length = 1,
  prototype = prototype,
  call = function() js.throw_type("Promise constructor cannot be invoked without 'new'") end,
  construct = function(new_target, executor)
    if type(executor) ~= "function" then
      js.throw_type("Promise resolver " .. js.describe(executor, true) .. " is not a function")
    end
    local promise = promises.adopt(js.create_for(new_target, prototype))
    local resolve, reject = resolving_functions(promise)
    local is_ok, thrown = try(executor, nil, resolve, reject)
    if not is_ok then reject(nil, thrown) end
    return promise
  end,
})
promises.constructor = Promise

-- A new promise of any kind, and the functions that settle it.
local function new_capability(constructor)
  if constructor == Promise then
    local promise = js.new_promise()
    return promise, resolving_functions(promise)
  end
  if not js.is_constructor(constructor) then
    js.throw_type(js.describe(constructor, true) .. " is not a constructor")
  end
  local resolve, reject
  local promise = js.construct(constructor, constructor, function(_, on_value, on_error)
    if resolve ~= nil or reject ~= nil then
      js.throw_type("Promise executor has already been invoked with non-undefined arguments")
    end
    resolve, reject = on_value, on_error
  end)
  if type(resolve) ~= "function" or type(reject) ~= "function" then
    js.throw_type("Promise resolve or reject function is not callable")
  end
  return promise, resolve, reject
end

local function species_of(promise)
  local constructor = promise.constructor
  if constructor == nil then return Promise end
  if not js.is_object(constructor) then js.throw_type("The .constructor property is not an object") end
  local species = constructor[js.symbols.species]
  if js.is_nullish(species) then return Promise end
  if not js.is_constructor(species) then js.throw_type("object.constructor[Symbol.species] is not a constructor") end
  return species
end

local function react(reaction, cell)
  local is_ok, value, handler = cell.status == "fulfilled", cell.value, reaction.on_error
  if is_ok then handler = reaction.on_value end
  if type(handler) == "function" then is_ok, value = try(handler, nil, value) end
  if not reaction.resolve then return (is_ok and js.resolve or js.reject)(reaction.promise, value) end
  (is_ok and reaction.resolve or reaction.reject)(nil, value)
end

promises.original_then = js.method(prototype, "then", 2, function(this, on_value, on_error)
  if not is_promise(this) then
    js.throw_type("Method Promise.prototype.then called on incompatible receiver " .. js.describe(this, true))
  end
  local reaction = { wake = react, on_value = on_value, on_error = on_error, promise = false, context = false }
  local species = species_of(this)
  local derived
  if species == Promise then
    derived = js.new_promise()
    reaction.promise = derived
  else
    derived, reaction.resolve, reaction.reject = new_capability(species)
  end
  promises.wait(this, reaction)
  return derived
end)

js.method(prototype, "catch", 1, function(this, on_error)
  return (this["then"](this, nil, on_error))
end)

local function promise_resolve(constructor, value)
  if constructor == Promise then return (js.promise_resolve(value)) end
  if is_promise(value) and value.constructor == constructor then return value end
  local promise, resolve = new_capability(constructor)
  resolve(nil, value)
  return promise
end

js.method(prototype, "finally", 1, function(this, on_finally)
  if not js.is_object(this) then js.throw_type("Promise.prototype.finally called on a non-object") end
  local species = species_of(this)
  if type(on_finally) ~= "function" then return this["then"](this, on_finally, on_finally) end
  local function and_then(conclude)
    return function(_, value)
      local promise = promise_resolve(species, on_finally(nil))
      return promise["then"](promise, function() return conclude(value) end)
    end
  end
  return this["then"](this, and_then(function(value) return value end), and_then(js.rethrow))
end)
js.tag(prototype, "Promise")

require("core.promise_combinators")(Promise, new_capability)

js.method(Promise, "resolve", 1, function(this, value)
  if not js.is_object(this) then js.throw_type("PromiseResolve called on non-object") end
  return (promise_resolve(this, value))
end)

js.method(Promise, "reject", 1, function(this, reason)
  local promise, _, reject = new_capability(this)
  reject(nil, reason)
  return promise
end)

js.method(Promise, "withResolvers", 0, function(this)
  local promise, resolve, reject = new_capability(this)
  return js.object_of("promise", promise, "resolve", resolve, "reject", reject)
end)

js.method(Promise, "try", 1, function(this, action, ...)
  local promise, resolve, reject = new_capability(this)
  local is_ok, value = try(action, nil, ...)
  if is_ok then resolve(nil, value) else reject(nil, value) end
  return promise
end)

js.getter(Promise, js.symbols.species, function(this) return this end)

return { Promise = Promise }
