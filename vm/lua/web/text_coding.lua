-- TextEncoder and TextDecoder, for UTF-8.

local js = require("core.js")
local bytes = require("web.bytes")
local native = require("native")
local support = require("builtins.support")
local views = require("builtins.bytes.views")

local sub = string.sub

local BYTE_ORDER_MARK = "\u{FEFF}"

local function define_class(name, new_state)
  local prototype, slot = support.tagged_object(name), js.slot(name)
  local define, define_getter = support.members(prototype, name, slot)
  define_getter("encoding", function() return "utf-8" end)
  local function construct(new_target, ...) return support.instance(new_target, prototype, slot, new_state(...)) end
  return js.constructor({ name = name, prototype = prototype, construct = construct }), define, define_getter
end

-- Splits off a last character that is not complete.
local function split_incomplete(raw)
  local tail = sub(raw, -3)
  local incomplete = string.match(tail, "[\194-\244]$") or string.match(tail, "[\224-\244][\128-\191]$")
    or string.match(tail, "[\240-\244][\128-\191][\128-\191]$") or ""
  return sub(raw, 1, #raw - #incomplete), incomplete
end

local TextEncoder, define_on_encoder = define_class("TextEncoder", function() return true end)

define_on_encoder("encode", 0, function(_, _, text)
  return bytes.new_uint8_array(native.to_utf8(text == nil and "" or js.to_string(text)))
end)

define_on_encoder("encodeInto", 2, function(_, _, text, destination)
  local view = bytes.view(destination, "dest")
  local fitting = split_incomplete(sub(native.to_utf8(js.to_string(text)), 1, view.length))
  return js.object_of("read", js.string_length(native.from_utf8(fitting)), "written", views.write(view, fitting))
end)

local function is_set(options, name) return not js.is_nullish(options) and js.truthy(options[name]) end

local TextDecoder, define_on_decoder, define_getter = define_class("TextDecoder", function(label, options)
  if label ~= nil and not string.find(string.lower(js.to_string(label)), "^%s*utf%-?8%s*$") then
    js.throw_range("The " .. js.describe(label) .. " encoding is not supported in workflows: TextDecoder reads UTF-8")
  end
  return { fatal = is_set(options, "fatal"), ignoreBOM = is_set(options, "ignoreBOM"), pending = "" }
end)

define_getter("fatal", function(decoder) return decoder.fatal end)
define_getter("ignoreBOM", function(decoder) return decoder.ignoreBOM end)

define_on_decoder("decode", 0, function(decoder, _, input, options)
  local raw = decoder.pending .. (input == nil and "" or bytes.raw(input, "input"))
  local is_stream, has_begun = is_set(options, "stream"), decoder.has_begun
  decoder.pending = ""
  if is_stream then raw, decoder.pending = split_incomplete(raw) end
  decoder.has_begun = is_stream and (has_begun or raw ~= "")
  if not (has_begun or decoder.ignoreBOM) and sub(raw, 1, 3) == BYTE_ORDER_MARK then raw = sub(raw, 4) end
  if decoder.fatal and not native.is_utf8(raw) then
    js.throw_type("The encoded data was not valid for encoding utf-8")
  end
  return native.from_utf8(raw)
end)

return { TextEncoder = TextEncoder, TextDecoder = TextDecoder }
