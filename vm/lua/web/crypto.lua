-- Random bytes come from the run's seed, so that a resumed run sees the same ones.

local js = require("core.js")
local bytes = require("web.bytes")
local dom_exception = require("web.dom_exception")
local native = require("native")
local support = require("builtins.support")
local views = require("builtins.bytes.views")

local MOST_RANDOM_BYTES = 65536

local crypto, subtle = support.tagged_object("Crypto"), support.tagged_object("SubtleCrypto")

local function random_below(limit) return math.floor(js.random() * limit) end

js.method(crypto, "randomUUID", 0, function()
  return (string.gsub("xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx", "[xy]", function(mark)
    return string.format("%x", mark == "x" and random_below(16) or 8 + random_below(4))
  end))
end)

js.method(crypto, "getRandomValues", 1, function(_, array)
  local view = js.get_slot(array, require("builtins.slots").BYTES)
  if not view then
    js.throw(dom_exception.new("The data argument must be an integer-type TypedArray", "TypeMismatchError"))
  elseif view.length > MOST_RANDOM_BYTES then
    js.throw(dom_exception.new("The requested length exceeds 65,536 bytes", "QuotaExceededError"))
  end
  for index = 0, view.length - 1 do views.set(view, index, random_below(256)) end
  return array
end)

js.method(subtle, "digest", 2, js.async(function(_, algorithm, data)
  if js.is_object(algorithm) then algorithm = algorithm.name end
  local hash = native.digest(string.upper(js.to_string(algorithm)), bytes.raw(data, "data"))
  if not hash then js.throw(dom_exception.new("Unrecognized algorithm name", "NotSupportedError")) end
  return bytes.new_array_buffer(hash)
end))

for _, name in ipairs({
  "decrypt", "deriveBits", "deriveKey", "encrypt", "exportKey", "generateKey", "importKey", "sign", "unwrapKey",
  "verify", "wrapKey",
}) do
  js.hidden(subtle, name, support.refuse("crypto.subtle." .. name))
end

js.constant(crypto, "subtle", subtle)

return { crypto = crypto }
