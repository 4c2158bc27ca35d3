-- Functions as objects, `new`, and calls with lists of arguments.
--
-- Making a closure costs nothing here: its name, length and kind are looked up from the line that it
-- starts on, the first time that something treats it as an object.
local js = require("core.values")
local shapes = require("core.shapes")
local state = require("core.state")
local host = require("host")
local table_new = require("table.new")

local type, rawget, rawset, unpack, select = type, rawget, rawset, unpack, select
local is_object, prototypes, shadows = js.is_object, js.prototypes, shapes.shadows

local MAX_ARGUMENTS = 7000
local CONSTRUCT, SOURCE = js.slot("construct"), js.slot("source")
js.SOURCE = SOURCE

local WEAK_KEYS = { __mode = "k" }
local names, lengths = setmetatable({}, WEAK_KEYS), setmetatable({}, WEAK_KEYS)
local list_callers = setmetatable({}, WEAK_KEYS)

function js.fn(name, length, body)
  if shadows[body] then
    js.read_only(body, "length", length)
    js.read_only(body, "name", name)
  else
    names[body], lengths[body] = name, length
  end
  return body
end

-- The script and the line of Lua where a function of a script starts.
local function origin_of(callee)
  local info = debug.getinfo(callee, "S")
  return tonumber(string.match(info.source, "^=#(%d+)$")), info.linedefined
end

-- [[Construct]] for a function that starts from a fresh object. `prepare` sets that object up.
function js.ordinary_construct(body, reads_new_target, prepare)
  return function(new_target, ...)
    local this = js.create_for(new_target, prototypes.Object)
    if prepare then prepare(this) end
    if reads_new_target then state.new_target = new_target end
    local result = body(this, ...)
    if is_object(result) then return result end
    return this
  end
end

local function kind_of(facts)
  if not facts.is_generator then return facts.is_async and require("core.function_kinds").async end
  return require(facts.is_async and "core.async_generators" or "core.generators").kind
end

function js.new_shadow(callee)
  local script, line = origin_of(callee)
  local facts = script and host.describe_function(script, line)
    or { name = names[callee] or "", length = lengths[callee] or math.max(debug.getinfo(callee, "u").nparams - 1, 0) }
  local kind = kind_of(facts)
  local shadow = js.create(kind and kind.prototype or prototypes.Function)
  shapes.set_shadow(callee, shadow)
  js.read_only(shadow, "length", facts.length)
  js.read_only(shadow, "name", facts.name)
  if facts.is_generator then
    js.permanent(shadow, "prototype", js.create(kind.instances))
  elseif facts.is_constructor then
    local prototype = js.new_object()
    js.hidden(prototype, "constructor", callee)
    js.permanent(shadow, "prototype", prototype)
    rawset(shadow, CONSTRUCT, js.ordinary_construct(callee, facts.reads_new_target))
  end
  return shadow
end

function js.function_source(callee)
  local source = shadows[callee] and rawget(shadows[callee], SOURCE)
  if source then return host.source_text(source.script, source.from, source.to) end
  local script, line = origin_of(callee)
  if not script then return "function " .. (names[callee] or "") .. "() { [native code] }" end
  local facts = host.describe_function(script, line)
  return host.source_text(script, facts.from, facts.to)
end

function js.set_construct(callee, construct)
  rawset(shapes.holder_of(callee), CONSTRUCT, construct)
end

local function construct_of(value)
  return type(value) == "function" and rawget(shadows[value] or js.new_shadow(value), CONSTRUCT)
end

function js.is_constructor(value)
  return construct_of(value) and true or false
end

function js.construct(callee, new_target, ...)
  local construct = construct_of(callee)
  if not construct then js.throw_type(js.name_in_source(callee, 3) .. " is not a constructor") end
  return (construct(new_target, ...))
end

function js.variadic(callee, on_list)
  list_callers[callee] = on_list
  return callee
end

-- The last argument of a call that is too long for Lua. It holds those that did not fit.
local Overflow = {}
local DIRECT_ARGUMENTS = 250

local function refuse_arguments()
  js.throw_range("Maximum call stack size exceeded")
end

function js.apply(callee, this, list, count)
  if type(callee) ~= "function" then js.throw_type(js.name_in_source(callee, 3) .. " is not a function") end
  if list_callers[callee] then return (list_callers[callee](this, list, count)) end
  if count <= MAX_ARGUMENTS then return (callee(this, unpack(list, 1, count))) end
  if not origin_of(callee) then refuse_arguments() end
  local direct = { unpack(list, 1, DIRECT_ARGUMENTS) }
  direct[DIRECT_ARGUMENTS + 1] = setmetatable({ list = list, count = count }, Overflow)
  return (callee(this, unpack(direct, 1, DIRECT_ARGUMENTS + 1)))
end

function js.construct_list(callee, new_target, list, count)
  if count > MAX_ARGUMENTS then refuse_arguments() end
  return js.construct(callee, new_target, unpack(list, 1, count))
end

local function fill(list, at, last, a, b, c, d, ...)
  list[at], list[at + 1], list[at + 2], list[at + 3] = a, b, c, d
  if at + 3 >= last then return list end
  return fill(list, at + 4, last, ...)
end

-- The values in a table from the index `first` on, and their count. A compiled `{ ... }` of more than
-- two values takes microseconds.
local function pack(first, ...)
  local count = select("#", ...)
  if count > DIRECT_ARGUMENTS then return first == 0 and { [0] = ..., select(2, ...) } or { ... }, count end
  return fill(table_new(count + 3, 1 - first), first, first + count - 1, ...), count
end

function js.pack(...)
  return pack(1, ...)
end

-- The array of a rest parameter.
function js.rest_array(...)
  local elements, count = pack(0, ...)
  local last = elements[count - 1]
  if getmetatable(last) == Overflow then
    count = count - 1
    for position = DIRECT_ARGUMENTS + 1, last.count do
      elements[count], count = last.list[position], count + 1
    end
  end
  return (js.array(elements, count))
end

local function refuse_callee()
  js.throw_type(
    "'caller', 'callee', and 'arguments' properties may not be accessed on strict mode functions "
      .. "or the arguments objects for calls to them"
  )
end
js.refuse_callee = js.fn("", 0, refuse_callee)
js.ARGUMENTS = js.slot("arguments")

function js.new_arguments(array)
  local object = js.new_object()
  rawset(object, js.ARGUMENTS, true)
  for index = 0, array.length - 1 do js.create_property(object, index, array[index]) end
  js.hidden(object, "length", array.length)
  js.define(object, "callee", { get = refuse_callee, set = refuse_callee })
  js.hidden(object, js.symbols.iterator, js.array_values)
  return object
end
