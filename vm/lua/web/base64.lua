local js = require("core.js")
local bytes = require("web.bytes")
local dom_exception = require("web.dom_exception")

local find, gsub = string.find, string.gsub

local function refuse(message) js.throw(dom_exception.new(message, "InvalidCharacterError")) end

local function btoa(_, value)
  local text = js.to_string(value)
  if find(text, "[\196-\255]") then refuse("Invalid character") end
  return bytes.decode_raw(bytes.encode(text, "latin1"), "base64")
end

local function atob(_, value)
  local text = gsub(js.to_string(value), "[\t\n\f\r ]", "")
  if #text % 4 == 0 then text = gsub(text, "==?$", "") end
  if find(text, "[^%w+/]") then refuse("Invalid character") end
  if #text % 4 == 1 then refuse("The string to be decoded is not correctly encoded.") end
  return bytes.decode_raw(bytes.encode(text, "base64"), "latin1")
end

return { atob = js.fn("atob", 1, atob), btoa = js.fn("btoa", 1, btoa) }
