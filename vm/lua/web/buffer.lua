local js = require("core.js")
local bytes = require("web.bytes")
local native = require("native")
local support = require("builtins.support")
local uint8_array = require("builtins.bytes.uint8_array")
local views = require("builtins.bytes.views")

local BYTES = require("builtins.slots").BYTES
local method = js.method

local prototype = js.create(uint8_array.prototype)

local function wrap(view) return views.wrap(view, prototype) end

local function from(_, value, encoding_or_offset, length)
  if type(value) == "string" then
    return wrap(views.from_string(bytes.encode(value, type(encoding_or_offset) == "string" and encoding_or_offset)))
  end
  if type(value) ~= "table" or not (views.of(value) or value.length ~= nil or value.type == "Buffer") then
    bytes.refuse("value", "a string, an array or bytes", value)
  end
  return wrap(uint8_array.view_for(value.type == "Buffer" and value.data or value, encoding_or_offset, length))
end

-- The bytes that a string, a byte or a byte array stands for.
local function raw_of(value, encoding)
  if type(value) == "string" then return bytes.encode(value, encoding) end
  if type(value) == "number" then return string.char(js.to_uint32(value) % 256) end
  return bytes.raw(value, "value")
end

local function fill(view, value, encoding)
  local pattern = raw_of(value, encoding)
  if pattern == "" then pattern = "\0" end
  views.write(view, string.rep(pattern, math.ceil(view.length / #pattern)))
end

local function allocate(_, size, filler, encoding)
  if type(size) ~= "number" then bytes.refuse("size", "of type number", size) end
  local view = views.allocate(views.to_index(size, "Invalid buffer size: "))
  if filler ~= nil then fill(view, filler, encoding) end
  return wrap(view)
end

local function create(_, value, ...) return (type(value) == "number" and allocate or from)(nil, value, ...) end

local Buffer = js.constructor({
  name = "Buffer", length = 3, prototype = prototype, call = create,
  construct = function(_, ...) return create(nil, ...) end,
})
js.set_prototype(Buffer, uint8_array.Uint8Array)

local function compare(_, first, second)
  local a, b = bytes.raw(first, "buf1"), bytes.raw(second, "buf2")
  return a < b and -1 or a == b and 0 or 1
end

method(Buffer, "from", 3, from)
method(Buffer, "alloc", 3, allocate)
method(Buffer, "allocUnsafe", 1, function(_, size) return allocate(nil, size) end)
method(Buffer, "compare", 2, compare)
method(Buffer, "isBuffer", 1, function(_, value) return js.ordinary_has_instance(Buffer, value) end)
method(Buffer, "isEncoding", 1, function(_, name)
  return type(name) == "string" and native.text_to_bytes("", name) ~= nil
end)

method(Buffer, "byteLength", 2, function(_, value, encoding)
  return type(value) == "string" and #bytes.encode(value, encoding) or bytes.view(value, "string").length
end)

method(Buffer, "concat", 2, function(_, list, length)
  if not js.is_array(list) then bytes.refuse("list", "an instance of Array", list) end
  local joined = js.new_buffer()
  for index = 0, list.length - 1 do joined:put(bytes.raw(list[index], "list[" .. index .. "]")) end
  local buffer = allocate(nil, length == nil and #joined or length)
  views.write(views.of(buffer), joined:tostring())
  return buffer
end)

local define = support.members(prototype, "Buffer", BYTES)

local function between(view, from_index, to_index)
  return views.part(view, js.to_integer(from_index), to_index == nil and view.length or js.to_integer(to_index))
end

define("toString", 3, function(view, _, encoding, start, stop)
  return bytes.decode_raw(views.to_string(between(view, start, stop)), encoding)
end)

define("toJSON", 0, function(_, this)
  return js.object_of("type", "Buffer", "data", js.array_from_list(js.list_from(this)))
end)

define("equals", 1, function(_, this, other) return compare(nil, this, other) == 0 end)

define("compare", 1, function(_, this, other, range)
  if range ~= nil then support.unsupported("Buffer.prototype.compare with a range") end
  return compare(nil, this, other)
end)

define("copy", 4, function(view, _, target, target_start, start, stop)
  return views.write(between(bytes.view(target, "target"), target_start), views.to_string(between(view, start, stop)))
end)

-- The encoding may stand in the place of either number.
define("fill", 4, function(view, this, value, start, stop, encoding)
  if type(start) == "string" then start, encoding = nil, start end
  if type(stop) == "string" then stop, encoding = nil, stop end
  fill(between(view, start, stop), value, encoding)
  return this
end)

local function index_of(view, _, value, start, encoding)
  if type(start) == "string" then start, encoding = nil, start end
  local offset = support.relative_index(start, view.length, 0)
  return (string.find(views.to_string(view), raw_of(value, encoding), offset + 1, true) or 0) - 1
end

define("indexOf", 3, index_of)
define("includes", 3, function(...) return index_of(...) >= 0 end)

js.hidden(prototype, "slice", uint8_array.prototype.subarray)
js.hidden(prototype, "toLocaleString", prototype.toString)

for _, name in ipairs({ "lastIndexOf", "write" }) do
  js.hidden(prototype, name, support.refuse("Buffer.prototype." .. name))
end

return { Buffer = Buffer, prototype = prototype }
