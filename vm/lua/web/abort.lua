-- AbortController and AbortSignal, and the same for Lua.

local js = require("core.js")
local ordered = require("builtins.ordered_table")
local support = require("builtins.support")

local SIGNAL, CONTROLLER = js.slot("abort signal"), js.slot("abort controller")

local signal_prototype = support.tagged_object("AbortSignal")

local abort = {}

local function exception(message, name) return require("web.dom_exception").new(message, name) end

function abort.new_signal()
  return support.instance(nil, signal_prototype, SIGNAL, { is_aborted = false, listeners = ordered.new() })
end

function abort.is_signal(value) return js.get_slot(value, SIGNAL) ~= nil end
function abort.is_aborted(signal) return rawget(signal, SIGNAL).is_aborted end
function abort.reason(signal) return rawget(signal, SIGNAL).reason end

function abort.abort(signal, reason)
  local state = rawget(signal, SIGNAL)
  if state.is_aborted then return end
  if reason == nil then reason = exception("This operation was aborted", "AbortError") end
  state.is_aborted, state.reason = true, reason
  -- A listener may remove a later one, but one that it adds is not called.
  for _, key, notify in ordered.each(ordered.copy(state.listeners)) do
    if ordered.has(state.listeners, key) then notify() end
  end
  ordered.clear(state.listeners)
end

-- Gives a function that stops listening.
function abort.listen(signal, notify)
  local listeners, key = rawget(signal, SIGNAL).listeners, {}
  ordered.set(listeners, key, notify)
  return function() ordered.delete(listeners, key) end
end

local function call_listener(signal, listener)
  local event = js.object_of("type", "abort", "target", signal, "currentTarget", signal)
  require("web.microtask").run_callback(function()
    if type(listener) == "function" then listener(signal, event) else listener:handleEvent(event) end
  end)
end

local function require_signal(value)
  if not abort.is_signal(value) then js.throw_type(js.describe(value) .. " is not an AbortSignal") end
  return value
end

local define, define_getter = support.members(signal_prototype, "AbortSignal", SIGNAL)

define_getter("aborted", function(state) return state.is_aborted end)
define_getter("reason", function(state) return state.reason end)

define_getter("onabort", function(state) return state.handler or js.null end, function(state, this, handler)
  state.handler = type(handler) == "function" and handler
  ordered.set(state.listeners, "onabort", function()
    if state.handler then call_listener(this, state.handler) end
  end)
end)

define("throwIfAborted", 0, function(state)
  if state.is_aborted then js.throw(state.reason) end
end)

define("addEventListener", 2, function(state, this, kind, listener, options)
  if js.to_string(kind) ~= "abort" or not js.is_object(listener) then return end
  local remover = js.is_object(options) and options.signal
  if remover then
    if abort.is_aborted(require_signal(remover)) then return end
    abort.listen(remover, function() ordered.delete(state.listeners, listener) end)
  end
  ordered.set(state.listeners, listener, function() call_listener(this, listener) end)
end)

define("removeEventListener", 2, function(state, _, kind, listener)
  if js.to_string(kind) == "abort" and js.is_object(listener) then ordered.delete(state.listeners, listener) end
end)

local function illegal() js.throw_type("Illegal constructor") end

abort.AbortSignal = js.constructor({ name = "AbortSignal", prototype = signal_prototype, construct = illegal })

js.method(abort.AbortSignal, "abort", 0, function(_, reason)
  local signal = abort.new_signal()
  abort.abort(signal, reason)
  return signal
end)

js.method(abort.AbortSignal, "timeout", 1, function(_, delay)
  if type(delay) ~= "number" then require("web.bytes").refuse("delay", "of type number", delay) end
  local signal = abort.new_signal()
  require("workflow.timers").set_timeout(nil, function()
    abort.abort(signal, exception("The operation was aborted due to timeout", "TimeoutError"))
  end, delay)
  return signal
end)

js.method(abort.AbortSignal, "any", 1, function(_, sources)
  local signal = abort.new_signal()
  js.for_each(sources, function(source)
    local function follow() abort.abort(signal, abort.reason(source)) end
    if abort.is_aborted(require_signal(source)) then follow() else abort.listen(source, follow) end
  end)
  return signal
end)

local controller_prototype = support.tagged_object("AbortController")
local define_on_controller, define_controller_getter =
  support.members(controller_prototype, "AbortController", CONTROLLER)

define_controller_getter("signal", function(signal) return signal end)
define_on_controller("abort", 0, function(signal, _, reason) abort.abort(signal, reason) end)

abort.AbortController = js.constructor({
  name = "AbortController", prototype = controller_prototype,
  construct = function(new_target)
    return support.instance(new_target, controller_prototype, CONTROLLER, abort.new_signal())
  end,
})

return abort
