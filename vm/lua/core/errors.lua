-- Making, throwing and catching errors.
local js = require("core.values")
local state = require("core.state")
local stacks = require("core.stacks")
local properties = require("core.properties")

local type, rawget, rawset, getmetatable, error, xpcall = type, rawget, rawset, getmetatable, error, xpcall
local is_object = js.is_object

local ERROR, TRACE = js.slot("error"), js.slot("trace")
js.ERROR = ERROR

-- A data property, own or inherited, read without running any script code.
local function quiet_get(object, key)
  while object ~= js.null do
    local descriptor = js.get_own(object, key)
    if descriptor then return descriptor.value end
    object = js.get_prototype(object)
  end
  return nil
end

local function quiet_text(object, key, default)
  local value = quiet_get(object, key)
  return type(value) == "string" and value or default
end

function js.is_error(value)
  return js.get_slot(value, ERROR) ~= nil
end

local function headline(object)
  local name, message = quiet_text(object, "name", "Error"), quiet_text(object, "message", "")
  return name .. ((name == "" or message == "") and "" or ": ") .. message
end

-- A string is quoted unless `is_bare` is set.
function js.describe(value, is_bare)
  if type(value) == "string" then return is_bare and value or '"' .. value .. '"' end
  if js.is_symbol(value) then return "Symbol(" .. (js.symbol_description(value) or "") .. ")" end
  if type(value) == "function" then return js.function_source(value) end
  if not is_object(value) then return js.to_string(value) end
  if js.is_array(value) then return "[object Array]" end
  if js.is_error(value) then return headline(value) end
  local constructor = quiet_get(value, "constructor")
  return type(constructor) == "function" and "#<" .. quiet_text(constructor, "name", "") .. ">" or "[object Object]"
end

function js.describe_key(key)
  return js.describe(key, true)
end

local function format_stack(object)
  return headline(object) .. stacks.format(rawget(object, TRACE))
end

function js.capture_stack(object)
  if type(object) ~= "table" then return end
  rawset(object, TRACE, stacks.capture())
  js.define_lazy(object, "stack", format_stack)
end

local SHAPES = { [true] = js.slot("error shape"), [false] = js.slot("bare error shape") }

local function error_shape(prototype, has_message)
  local slot = SHAPES[has_message]
  local shape = js.get_slot(prototype, slot)
  if shape then return shape end
  local example = js.create(prototype)
  js.hidden(example, "stack", nil)
  if has_message then js.hidden(example, "message", nil) end
  shape = js.template(example)
  if type(prototype) == "table" then rawset(prototype, slot, shape) end
  return shape
end

function js.new_error(kind, message)
  local fields = {
    message = message,
    [ERROR] = true,
    [TRACE] = stacks.capture(),
    [properties.DEFERRED] = { stack = format_stack },
  }
  return setmetatable(fields, error_shape(type(kind) == "string" and js.prototypes[kind] or kind, message ~= nil))
end

js.trace = stacks.capture

function js.error_at(trace, message)
  local result = js.new_error("Error", message)
  rawset(result, TRACE, trace)
  return result
end

-- Wraps a thrown value that is not a table, to tell it from the errors that Lua raises.
local Boxed = {}
-- Where the latest value that has no stack of its own was thrown.
local last_thrown, last_trace

function js.trace_of_thrown(value)
  return js.get_slot(value, TRACE) or (js.same_value(value, last_thrown) and last_trace) or ""
end

-- Throws a value again, leaving it the place where it was first thrown.
local function rethrow(value)
  if type(value) ~= "table" then value = setmetatable({ value = value }, Boxed) end
  error(value, 0)
end
js.rethrow = rethrow

function js.throw(value)
  if not js.get_slot(value, TRACE) then last_thrown, last_trace = value, stacks.capture() end
  rethrow(value)
end

-- For the reason of a rejection. An error made outside any script takes the place of the `await`.
function js.throw_awaited(value)
  if stacks.reaches_script(js.trace_of_thrown(value)) then rethrow(value) end
  if js.is_error(value) then rawset(value, TRACE, stacks.capture()) end
  js.throw(value)
end

function js.throw_error(kind, message)
  error(js.new_error(kind, message), 0)
end

function js.throw_type(message)
  error(js.new_error("TypeError", message), 0)
end

function js.throw_range(message)
  error(js.new_error("RangeError", message), 0)
end

-- What `return()` throws through a generator. It runs `finally` blocks, and `catch` lets it by.
local Return = {}

function js.throw_return(value)
  error(setmetatable({ value = value }, Return), 0)
end

function js.is_return(thrown)
  return getmetatable(thrown) == Return
end

local NO_MEMORY = "not enough memory"
local lua_error_trace = ""

-- Runs before the stack unwinds, perhaps with hardly any of it left.
local function note_trace(raised)
  if type(raised) ~= "table" and raised ~= NO_MEMORY then lua_error_trace = stacks.trace_here() end
  return raised
end

local function from_lua_error(raised)
  if raised == NO_MEMORY then js.out_of_memory() end
  local text = tostring(raised)
  local function mentions(phrase) return string.find(text, phrase, 1, true) end
  if mentions(NO_MEMORY) or mentions("table overflow") then js.out_of_memory() end
  local result
  if mentions("stack overflow") or mentions("error in error handling") then
    result = js.new_error("RangeError", "Maximum call stack size exceeded")
  elseif mentions("recursion limit exceeded") then
    result = js.new_error("RangeError", "Data that leaves a script may be nested at most 127 levels deep")
  elseif mentions("string length overflow") then
    result = js.new_error("RangeError", "Invalid string length")
  else
    result = js.new_error("Error", "Internal error in moonflow: " .. string.match(text, "[^\n]*"))
  end
  if stacks.reaches_script(lua_error_trace) then rawset(result, TRACE, stacks.extend(lua_error_trace)) end
  lua_error_trace = ""
  return result
end

local function caught(raised, open_iterator)
  if state.fatal then error(state.fatal, 0) end
  if type(raised) ~= "table" then
    raised = from_lua_error(raised)
  elseif getmetatable(raised) == Boxed then
    raised = raised.value
  end
  return js.close_iterators(open_iterator, raised)
end

function js.try(body, ...)
  local open_iterator = state.open_iterator
  local is_ok, first, second = xpcall(body, note_trace, ...)
  if is_ok then return true, first, second end
  return false, (caught(first, open_iterator))
end

local function summary(thrown)
  if not is_object(thrown) then return js.describe(thrown, true) end
  if not js.is_error(thrown) and thrown.toString == js.prototypes.Object.toString then
    return require("builtins.json").stringify(thrown)
  end
  return js.to_string(thrown)
end

function js.failure(thrown, fallback_trace)
  local trace = js.trace_of_thrown(thrown)
  local is_ok, message = js.try(summary, thrown)
  if not (is_ok and message) then message = js.describe(thrown) end
  if not js.is_error(thrown) then message = "Uncaught " .. message end
  return js.failure_at(message, stacks.reaches_script(trace) and trace or fallback_trace or "")
end

function js.failure_at(message, trace)
  local frames = stacks.frames(trace)
  return { message = message, stack = frames[1] and frames or js.EMPTY_LIST }
end
