-- Gives a function that compares two strings, for a locale and options.

local js = require("core.js")
local native = require("native")
local options = require("builtins.intl.options")

local READERS = {
  "usage", options.one_of("sort", "search"),
  "collation", options.refused,
  "numeric", js.truthy,
  "caseFirst", options.one_of("upper", "lower", "false"),
  "sensitivity", options.one_of("base", "accent", "case", "variant"),
  "ignorePunctuation", js.truthy,
}

-- A sort passes the same options with every comparison.
local collators = {}

return function(locales, given)
  local read = options.read(locales, given, READERS)
  local key = (read.sensitivity or "") .. (read.numeric and "1" or "0") .. (read.caseFirst or "")
    .. (read.ignorePunctuation and "1" or "0")
  collators[key] = collators[key] or native.comparer(read)
  return collators[key]
end
