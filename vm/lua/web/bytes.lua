-- Between byte arrays, Lua strings of bytes, and text in Node's encodings.

local js = require("core.js")
local native = require("native")
local views = require("builtins.bytes.views")

local bytes = {}

function bytes.is_bytes(value)
  return views.of(value) ~= nil
end

-- Throws Node's error for the argument `name`, which should be `expected`.
function bytes.refuse(name, expected, value)
  local thrown = js.new_error("TypeError",
    'The "' .. name .. '" argument must be ' .. expected .. ". Received " .. js.describe(value))
  thrown.code = "ERR_INVALID_ARG_TYPE"
  js.throw(thrown)
end

function bytes.view(value, name)
  return views.of(value) or bytes.refuse(name, "an ArrayBuffer, Buffer or Uint8Array", value)
end

function bytes.raw(value, name)
  return views.to_string(bytes.view(value, name))
end

local function convert(with, input, encoding)
  local name = js.truthy(encoding) and js.to_string(encoding) or "utf8"
  return with(input, name) or js.throw_type("Unknown encoding: " .. name)
end

function bytes.encode(text, encoding)
  return convert(native.text_to_bytes, text, encoding)
end

function bytes.decode_raw(raw, encoding)
  return convert(native.bytes_to_text, raw, encoding)
end

function bytes.decode(value, encoding)
  return bytes.decode_raw(bytes.raw(value, "data"), encoding)
end

function bytes.to_base64(value)
  return bytes.decode(value, "base64")
end

-- Gives a Buffer.
function bytes.from_base64(text)
  return views.wrap(views.from_string(bytes.encode(text, "base64")), require("web.buffer").prototype)
end

function bytes.new_uint8_array(raw)
  return views.wrap(views.from_string(raw), require("builtins.bytes.uint8_array").prototype)
end

function bytes.new_array_buffer(raw)
  return require("builtins.bytes.array_buffer").buffer_of(views.from_string(raw))
end

return bytes
