local js = require("core.js")
local native = require("native")
local search_params = require("web.search_params")
local support = require("builtins.support")

local STATE = js.slot("url")

local prototype = support.tagged_object("URL")

local function try_parse(input, base)
  return native.parse_url(js.to_string(input), base ~= nil and js.to_string(base) or nil)
end

local function parse(input, base)
  local parts = try_parse(input, base)
  if parts then return parts end
  local thrown = js.new_error("TypeError", "Invalid URL")
  thrown.code, thrown.input = "ERR_INVALID_URL", js.to_string(input)
  js.throw(thrown)
end

local function wrap(new_target, parts) return support.instance(new_target, prototype, STATE, { parts = parts }) end

local URL = js.constructor({
  name = "URL", length = 1, prototype = prototype,
  construct = function(new_target, input, base) return wrap(new_target, parse(input, base)) end,
})

js.method(URL, "canParse", 1, function(_, input, base) return try_parse(input, base) ~= nil end)

js.method(URL, "parse", 1, function(_, input, base)
  local parts = try_parse(input, base)
  return parts and wrap(nil, parts) or js.null
end)

-- The parts, with any change that was made through `searchParams`.
local function parts_of(url)
  if url.query and url.query.is_changed then
    url.parts = native.set_url_part(url.parts.href, "search", search_params.serialize(url.query))
    url.query.is_changed = false
  end
  return url.parts
end

local function set_part(url, name, value)
  local text = js.to_string(value)
  url.parts = name == "href" and parse(text) or native.set_url_part(parts_of(url).href, name, text)
  if url.query then url.query.pairs, url.query.is_changed = search_params.parse(url.parts.search), false end
end

local define, define_getter = support.members(prototype, "URL", STATE)

for _, name in ipairs({
  "href", "protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash",
}) do
  define_getter(name, function(url) return parts_of(url)[name] end, function(url, _, value)
    set_part(url, name, value)
  end)
end

define_getter("origin", function(url) return url.parts.origin end)

define_getter("searchParams", function(url)
  if not url.query then
    url.query = { pairs = search_params.parse(url.parts.search) }
    url.search_params = search_params.wrap(url.query)
  end
  return url.search_params
end)

for _, name in ipairs({ "toString", "toJSON" }) do
  define(name, 0, function(url) return parts_of(url).href end)
end

return { URL = URL }
