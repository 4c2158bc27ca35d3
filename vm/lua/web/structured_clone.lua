local js = require("core.js")
local ordered = require("builtins.ordered_table")
local slots = require("builtins.slots")
local support = require("builtins.support")

local get_slot = js.get_slot

local ERROR_KINDS = {
  EvalError = true, RangeError = true, ReferenceError = true, SyntaxError = true, TypeError = true, URIError = true,
}

local function refuse(value)
  js.throw(require("web.dom_exception").new(js.describe(value) .. " could not be cloned.", "DataCloneError"))
end

local function instance_of(module, name, slot, state)
  return support.instance(nil, require(module)[name].prototype, slot, state)
end

local clone

local function copy_properties(source, copy, seen)
  local keys = js.enumerable_keys(source)
  for index = 1, #keys do
    local key = keys[index]
    if js.has_own(source, key) then js.create_property(copy, key, clone(source[key], seen)) end
  end
end

local function copy_entries(source, copy, seen)
  local entries = get_slot(copy, slots.MAP) or get_slot(copy, slots.SET)
  for _, key, value in ordered.each(ordered.copy(get_slot(source, slots.MAP) or get_slot(source, slots.SET))) do
    ordered.set(entries, clone(key, seen), clone(value, seen))
  end
end

local function copy_error_details(source, copy, seen)
  for _, key in ipairs({ "stack", "cause" }) do
    if js.has_own(source, key) then js.hidden(copy, key, clone(source[key], seen)) end
  end
end

local function copy_bytes(source, seen)
  local views = require("builtins.bytes.views")
  local view, buffer_of = views.of(source), require("builtins.bytes.array_buffer").buffer_of
  if get_slot(source, slots.ARRAY_BUFFER) then return buffer_of(views.copy(view)) end
  local part = views.part(views.of(clone(buffer_of(view), seen)), view.offset, view.offset + view.length)
  return views.wrap(part, require("builtins.bytes.uint8_array").prototype)
end

-- A copy that is yet to get its contents, and the function that puts them there.
local function start_copy(source, seen)
  if js.is_dense(source) then return js.new_array(), copy_properties end
  if js.is_array(source) then return js.sparse_array(source.length), copy_properties end
  if js.get_prototype(source) == js.prototypes.Object then return js.new_object(), copy_properties end
  if get_slot(source, slots.MAP) then
    return instance_of("builtins.map", "Map", slots.MAP, ordered.new()), copy_entries
  end
  if get_slot(source, slots.SET) then
    return instance_of("builtins.set", "Set", slots.SET, ordered.new()), copy_entries
  end
  local time, regexp = get_slot(source, slots.DATE), get_slot(source, slots.REGEXP)
  if time then return instance_of("builtins.date", "Date", slots.DATE, time) end
  if regexp then return require("builtins.regexp").literal(regexp.source, regexp.flags) end
  if get_slot(source, slots.BYTES) or get_slot(source, slots.ARRAY_BUFFER) then return copy_bytes(source, seen) end
  if get_slot(source, js.PRIMITIVE) ~= nil then
    return js.wrap_primitive(clone(get_slot(source, js.PRIMITIVE), seen))
  end
  if js.is_error(source) then
    local message = js.has_own(source, "message") and js.to_string(source.message) or nil
    return js.new_error(ERROR_KINDS[source.name] and source.name or "Error", message), copy_error_details
  end
  if js.is_promise(source) or get_slot(source, js.slot("WeakMap")) or get_slot(source, js.slot("WeakSet")) then
    refuse(source)
  end
  return js.new_object(), copy_properties
end

function clone(value, seen)
  if type(value) == "function" or js.is_symbol(value) then refuse(value) end
  if type(value) ~= "table" then return value end
  if seen[value] then return seen[value] end
  js.poll()
  local copy, fill = start_copy(value, seen)
  seen[value] = copy
  if fill then fill(value, copy, seen) end
  return copy
end

local function structured_clone(_, value, options)
  if js.is_object(options) and options.transfer ~= nil then support.unsupported("The transfer option") end
  return clone(value, {})
end

return { structuredClone = js.fn("structuredClone", 1, structured_clone) }
