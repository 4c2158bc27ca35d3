local js = require("core.js")
local native = require("native")

local format, gsub = string.format, string.gsub

local functions = {}

local function define(name, convert)
  functions[name] = js.fn(name, 1, function(_, text) return (convert(js.to_string(text))) end)
end

local function malformed() js.throw_error("URIError", "URI malformed") end

define("encodeURI", function(text) return native.encode_uri(text, true) or malformed() end)
define("encodeURIComponent", function(text) return native.encode_uri(text, false) or malformed() end)
define("decodeURI", function(text) return native.decode_uri(text, true) or malformed() end)
define("decodeURIComponent", function(text) return native.decode_uri(text, false) or malformed() end)

define("escape", function(text)
  return gsub(text, "[^%w@*_+%-./][\128-\191]*", function(character)
    local unit = js.unit_at(character, 0)
    return format(unit < 256 and "%%%02X" or "%%u%04X", unit)
  end)
end)

define("unescape", function(text)
  return gsub(text, "%%(u?)(%x%x)(%x?%x?)", function(u, first, rest)
    if u == "" then return js.from_unit(tonumber(first, 16)) .. rest end
    return #rest == 2 and js.from_unit(tonumber(first .. rest, 16))
  end)
end)

return functions
