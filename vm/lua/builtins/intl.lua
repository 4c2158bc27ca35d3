-- The three parts of Intl that stand behind `localeCompare` and `toLocaleString`.

local js = require("core.js")
local support = require("builtins.support")

local Intl = support.tagged_object("Intl")

-- `make(locales, options)` gives the function that the getter `member` hands out.
local function define(name, member, make, missing)
  local prototype, slot = support.tagged_object("Intl." .. name), js.slot(name)
  local function construct(new_target, locales, options)
    return support.instance(new_target, prototype, slot, make(locales, options))
  end
  js.hidden(Intl, name, js.constructor({
    name = name, length = 0, prototype = prototype, construct = construct,
    call = function(_, ...) return construct(nil, ...) end,
  }))
  local _, define_getter = support.members(prototype, "Intl." .. name, slot)
  define_getter(member, function(bound) return bound end)
  for _, other in ipairs(missing) do js.hidden(prototype, other, support.refuse("Intl." .. name .. "." .. other)) end
end

local FORMATTER_MEMBERS = { "resolvedOptions", "formatToParts", "formatRange", "formatRangeToParts" }

define("Collator", "compare", function(locales, options)
  local compare = require("builtins.intl.collator")(locales, options)
  return function(_, a, b) return compare(js.to_string(a), js.to_string(b)) end
end, { "resolvedOptions" })

define("NumberFormat", "format", function(locales, options)
  local format = require("builtins.intl.number_format")(locales, options)
  return function(_, number) return format(js.to_number(number)) end
end, FORMATTER_MEMBERS)

define("DateTimeFormat", "format", function(locales, options)
  local format = require("builtins.intl.date_format")(locales, options)
  return function(_, date)
    local time = date == nil and js.now() or require("builtins.date.calendar").clip(js.to_number(date))
    if time ~= time then js.throw_range("Invalid time value") end
    return format(time)
  end
end, FORMATTER_MEMBERS)

for _, name in ipairs({
  "DisplayNames", "DurationFormat", "ListFormat", "Locale", "PluralRules", "RelativeTimeFormat", "Segmenter",
  "getCanonicalLocales", "supportedValuesOf",
}) do
  js.hidden(Intl, name, support.refuse("Intl." .. name))
end

return { Intl = Intl }
