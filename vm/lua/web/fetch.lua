-- `fetch`, as a request to the host, which journals it.

local js = require("core.js")
local bytes = require("web.bytes")
local headers = require("web.headers")
local native = require("native")
local requests = require("workflow.requests")
local response = require("web.response")
local support = require("builtins.support")

local USUAL_METHODS = { DELETE = true, GET = true, HEAD = true, OPTIONS = true, POST = true, PUT = true }

local function to_method(value)
  local method = value == nil and "GET" or js.to_string(value)
  return USUAL_METHODS[string.upper(method)] and string.upper(method) or method
end

local function to_data(raw)
  if not raw then return nil end
  return native.is_utf8(raw) and { text = native.from_utf8(raw) } or { base64 = bytes.decode_raw(raw, "base64") }
end

local function to_call(input, options)
  local address = js.to_string(input)
  local url = native.parse_url(address) or js.throw_type("Failed to parse URL from " .. address)
  local method = to_method(options.method)
  local raw, content_type = response.read_body(options.body)
  if raw and (method == "GET" or method == "HEAD") then
    js.throw_type("Request with GET/HEAD method cannot have body.")
  end
  if options.redirect ~= nil and options.redirect ~= "follow" then
    support.unsupported("The fetch option redirect: " .. js.describe(options.redirect))
  end
  local once
  if not js.is_nullish(options.once) then once = js.truthy(options.once) end
  local _, list = headers.for_body(options.headers, content_type)
  return {
    kind = "fetch", url = url.href, method = method, headers = list[1] and list or js.EMPTY_LIST, body = to_data(raw),
    once = once,
  }
end

local function to_response(answer)
  local body = answer.body
  return response.wrap({
    status = answer.status, statusText = answer.statusText, url = answer.url, redirected = answer.redirected,
    type = "basic", headers = headers.for_body(answer.headers),
    raw = body.text and native.to_utf8(body.text) or bytes.encode(body.base64, "base64"),
  })
end

local function send(input, options)
  if js.is_nullish(options) then options = js.new_object() end
  return (requests.send(to_call(input, options), { signal = options.signal, convert = to_response }))
end

local function fetch(_, input, options)
  local ok, result = js.try(send, input, options)
  if ok then return result end
  local refusal = js.new_promise()
  js.reject(refusal, result)
  return refusal
end

return { fetch = js.fn("fetch", 1, fetch) }
