-- A response whose body has arrived whole.

local js = require("core.js")
local bytes = require("web.bytes")
local headers = require("web.headers")
local json = require("builtins.json")
local native = require("native")
local support = require("builtins.support")

local RESPONSE = js.slot("response")

local prototype = support.tagged_object("Response")

-- The bytes of a body, and the content type that its kind implies.
local function read_body(body)
  if js.is_nullish(body) then return nil, nil end
  if bytes.is_bytes(body) then return bytes.raw(body, "body"), nil end
  local is_form = require("web.search_params").state_of(body)
  local content_type = is_form and "application/x-www-form-urlencoded" or "text/plain"
  return native.to_utf8(js.to_string(body)), content_type .. ";charset=UTF-8"
end

-- `state` has `status`, `statusText`, `url`, `redirected`, `type`, `headers` and the bytes `raw`.
local function wrap(state, new_target)
  state.ok, state.bodyUsed = state.status >= 200 and state.status < 300, false
  return support.instance(new_target, prototype, RESPONSE, state)
end

local function create(new_target, options, raw, content_type)
  if js.is_nullish(options) then options = js.new_object() end
  local status = options.status == nil and 200 or js.to_integer(options.status)
  if status < 200 or status > 599 then
    js.throw_range('init["status"] must be in the range of 200 to 599, inclusive.')
  end
  return wrap({
    status = status, statusText = options.statusText == nil and "" or js.to_string(options.statusText), url = "",
    redirected = false, type = "default", headers = headers.for_body(options.headers, content_type), raw = raw,
  }, new_target)
end

local Response = js.constructor({
  name = "Response", prototype = prototype,
  construct = function(new_target, body, options) return create(new_target, options, read_body(body)) end,
})

js.method(Response, "json", 1, function(_, value, options)
  local text = json.stringify(value) or js.throw_type("Value is not JSON serializable")
  return create(nil, options, native.to_utf8(text), "application/json")
end)

local define, define_getter = support.members(prototype, "Response", RESPONSE)

for _, name in ipairs({ "type", "url", "redirected", "status", "ok", "statusText", "headers", "bodyUsed" }) do
  define_getter(name, function(state) return state[name] end)
end

local function check_unread(state)
  if state.bodyUsed then js.throw_type("Body is unusable: Body has already been read") end
end

local function define_reader(name, convert)
  local read = js.async(function(_, state)
    check_unread(state)
    state.bodyUsed = state.raw ~= nil
    return convert(state.raw or "")
  end)
  define(name, 0, function(state) return read(nil, state) end)
end

local function to_text(raw) return native.from_utf8((string.gsub(raw, "^\u{FEFF}", ""))) end

define_reader("text", to_text)
define_reader("json", function(raw) return json.parse(to_text(raw)) end)
define_reader("arrayBuffer", bytes.new_array_buffer)
define_reader("bytes", bytes.new_uint8_array)

define("clone", 0, function(state)
  check_unread(state)
  local copy = {}
  for name, value in pairs(state) do copy[name] = value end
  copy.headers = headers.for_body(state.headers)
  return wrap(copy)
end)

define_getter("body", function() support.unsupported("A response's body stream") end)
for _, name in ipairs({ "blob", "formData" }) do
  js.hidden(prototype, name, support.refuse("Response.prototype." .. name))
end

return { Response = Response, read_body = read_body, wrap = wrap }
