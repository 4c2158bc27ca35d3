-- Which module defines each global, and which fills each of the core's prototypes.

local unsupported = require("builtins.unsupported_names")

local GLOBALS = {
  ["builtins.array"] = { "Array" },
  ["builtins.boolean"] = { "Boolean" },
  ["builtins.bytes.array_buffer"] = { "ArrayBuffer" },
  ["builtins.bytes.uint8_array"] = { "Uint8Array" },
  ["builtins.date"] = { "Date" },
  ["builtins.error"] = {
    "Error", "AggregateError", "EvalError", "RangeError", "ReferenceError", "SyntaxError", "TypeError", "URIError",
  },
  ["builtins.function"] = { "Function" },
  ["builtins.intl"] = { "Intl" },
  ["builtins.iterator"] = { "Iterator" },
  ["builtins.json"] = { "JSON" },
  ["builtins.map"] = { "Map" },
  ["builtins.math"] = { "Math" },
  ["builtins.number"] = { "Number", "parseInt", "parseFloat", "isNaN", "isFinite" },
  ["builtins.object"] = { "Object" },
  ["builtins.reflect"] = { "Reflect" },
  ["builtins.regexp"] = { "RegExp" },
  ["builtins.set"] = { "Set" },
  ["builtins.string"] = { "String" },
  ["builtins.symbol"] = { "Symbol" },
  ["builtins.unsupported"] = unsupported,
  ["builtins.uri"] = { "encodeURI", "encodeURIComponent", "decodeURI", "decodeURIComponent", "escape", "unescape" },
  ["builtins.weak"] = { "WeakMap", "WeakSet" },
  ["web.abort"] = { "AbortController", "AbortSignal" },
  ["web.base64"] = { "atob", "btoa" },
  ["web.buffer"] = { "Buffer" },
  ["web.console"] = { "console" },
  ["web.crypto"] = { "crypto" },
  ["web.dom_exception"] = { "DOMException" },
  ["web.fetch"] = { "fetch" },
  ["web.headers"] = { "Headers" },
  ["web.microtask"] = { "queueMicrotask" },
  ["web.response"] = { "Response" },
  ["web.search_params"] = { "URLSearchParams" },
  ["web.structured_clone"] = { "structuredClone" },
  ["web.text_coding"] = { "TextEncoder", "TextDecoder" },
  ["web.url"] = { "URL" },
}

local globals = {}
for module, names in pairs(GLOBALS) do
  for _, name in ipairs(names) do globals[name] = module end
end

-- Each prototype is filled by the module of its constructor.
return { globals = globals, prototypes = globals }
