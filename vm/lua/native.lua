-- The leaf work that is done in Rust. The hottest of it is called through the FFI, at which compiled code
-- does not have to stop. The types here must be those of `src/native/direct.rs`.
local ffi = require("ffi")
local js = require("core.values")
local table_new = require("table.new")

local check_string_size, cut = js.check_string_size, js.cut
local native = require("host").install_natives()
local to_text = ffi.string

local function declare(name, result, parameters)
  return ffi.cast(result .. " (*)(" .. parameters .. ")", native.addresses[name])
end

local TEXT, SIZE = "const char *, int32_t", ", int32_t *"
-- Where a function leaves the size of the text that it gives, and any second result.
local size, second = ffi.new("int32_t[1]"), ffi.new("int32_t[1]")

local number_to_string = declare("number_to_string", "const char *", "double" .. SIZE)
function native.number_to_string(x) return (to_text(number_to_string(x, size), size[0])) end

local to_fixed = declare("to_fixed", "const char *", "double, int32_t" .. SIZE)
function native.to_fixed(x, places) return (to_text(to_fixed(x, places, size), size[0])) end

local to_radix = declare("to_radix", "const char *", "double, int32_t" .. SIZE)
function native.to_radix(x, radix) return (to_text(to_radix(x, radix, size), size[0])) end

local decimal_digits = declare("decimal_digits", "const char *", "double, int32_t, int32_t *" .. SIZE)
function native.decimal_digits(x, count)
  return to_text(decimal_digits(x, count or 0, second, size), size[0]), second[0]
end

local string_to_number = declare("string_to_number", "double", TEXT)
function native.string_to_number(s) return (string_to_number(s, #s)) end

local parse_float = declare("parse_float", "double", TEXT)
function native.parse_float(s) return (parse_float(s, #s)) end

local parse_int = declare("parse_int", "double", TEXT .. ", int32_t")
function native.parse_int(s, radix) return (parse_int(s, #s, radix)) end

-- It takes a position in the list `math_names`.
native.unary_math = declare("unary_math", "double", "int32_t, double")
native.atan2 = declare("atan2", "double", "double, double")
native.pow = declare("pow", "double", "double, double")

-- The result of a function that may say, by a negative size, that `s` stays as it is.
local function changed(s, result)
  if size[0] < 0 then return s end
  check_string_size(size[0])
  return (to_text(result, size[0]))
end

local to_lower_case = declare("to_lower_case", "const char *", TEXT .. SIZE)
function native.to_lower_case(s) return (changed(s, to_lower_case(s, #s, size))) end

local to_upper_case = declare("to_upper_case", "const char *", TEXT .. SIZE)
function native.to_upper_case(s) return (to_text(to_upper_case(s, #s, size), size[0])) end

local normalize = declare("normalize", "const char *", TEXT .. ", " .. TEXT .. SIZE)
function native.normalize(s, form) return (to_text(normalize(s, #s, form, #form, size), size[0])) end

-- The bytes of white space at either end.
local leading_space = declare("leading_space", "int32_t", TEXT)
function native.leading_space(s) return (leading_space(s, #s)) end

local trailing_space = declare("trailing_space", "int32_t", TEXT)
function native.trailing_space(s) return (trailing_space(s, #s)) end

local slice_range = declare("slice_range", "int32_t", TEXT .. ", double, double" .. SIZE)

-- `s.slice(from, to)`, for two numbers. It scans the text up to them.
function native.slice(s, from, to)
  local start = slice_range(s, #s, from, to, second)
  return (cut(s, start, second[0]))
end

-- Whether `part` is at a byte offset, which may be out of range.
local holds_at = declare("holds_at", "int32_t", TEXT .. ", int32_t, " .. TEXT)
function native.holds_at(s, offset, part) return holds_at(s, #s, offset, part, #part) ~= 0 end

-- The offset of the last `part` within the first `count` bytes, or -1.
local find_last = declare("find_last", "int32_t", TEXT .. ", " .. TEXT)
function native.find_last(s, count, part) return (find_last(s, count, part, #part)) end

local parse_date, date_parts = declare("parse_date", "int32_t", TEXT .. ", int32_t *"), ffi.new("int32_t[8]")

-- The parts of `src/native/date_syntax.rs`, from 0 and until the next call, and whether it has an offset. Or nil.
function native.parse_date(s)
  local status = parse_date(s, #s, date_parts)
  if status < 0 then return nil end
  return date_parts, status > 0
end

-- They give nil for malformed text.
for _, name in ipairs({ "encode_uri", "decode_uri" }) do
  local convert = declare(name, "const char *", TEXT .. ", int32_t, int32_t *" .. SIZE)
  native[name] = function(s, keep_reserved)
    local result = convert(s, #s, keep_reserved and 1 or 0, second, size)
    return second[0] ~= 0 and to_text(result, size[0]) or nil
  end
end

local decoder = require("string.buffer").new({ dict = { "length" }, metatable = { js.DENSE } })

-- The value that a function has just written with `src/native/packed.rs`.
local function unpacked(result)
  return (decoder:set(result, size[0]):decode())
end

local scan_json = declare("scan_json", "const char *", TEXT .. ", int32_t *" .. SIZE)

-- The list of `src/native/json/records.rs`, or nil and a message.
function native.scan_json(s)
  local result = scan_json(s, #s, second, size)
  if second[0] == 0 then return nil, to_text(result, size[0]) end
  return (unpacked(result))
end

local quote_json = declare("quote_json", "const char *", TEXT .. SIZE)
function native.put_json_string(buffer, s) buffer:putcdata(quote_json(s, #s, size), size[0]) end

-- Rust gives some objects as an `address`, with an `owner` that keeps them alive. Compiled code can pass
-- the address on only once it has been cast.
local function adopt(object)
  if object then object.address = ffi.cast("const void *", object.address) end
  return object
end

local collate = declare("collate", "int32_t", "const void *, " .. TEXT .. ", " .. TEXT)
function native.comparer(options)
  local collator = adopt(native.collator(options))
  return function(a, b) return (collate(collator.address, a, #a, b, #b)) end
end

local Texts = ffi.typeof("struct { const char *start; int32_t size, index; } [?]")
local sort_texts, FEW_TEXTS = declare("sort_texts", "void", "void *, int32_t"), 64
local few_texts = Texts(FEW_TEXTS)

-- A sorted copy of a list of strings.
function native.sorted_texts(list, count)
  local texts, sorted = count <= FEW_TEXTS and few_texts or Texts(count), table_new(count, 0)
  for index = 1, count do
    local text = texts[index - 1]
    text.start, text.size, text.index = list[index], #list[index], index
  end
  sort_texts(texts, count)
  for index = 1, count do sorted[index] = list[texts[index - 1].index] end
  return sorted
end

function native.new_pattern(source, flags)
  local pattern, message = native.compile_regex(source, flags)
  return adopt(pattern), message
end

local MATCHER = "const void *, " .. TEXT

local function matcher_for(pattern, s)
  if pattern.prepare then pattern.prepare(s) end
  return pattern.address
end

local find_match = declare("find_match", "int32_t", MATCHER .. ", int32_t")
function native.find_match(pattern, s, start) return find_match(matcher_for(pattern, s), s, #s, start) ~= 0 end

-- These give arrays.
local list_matches = declare("list_matches", "const char *", MATCHER .. SIZE)
function native.list_matches(pattern, s) return (unpacked(list_matches(matcher_for(pattern, s), s, #s, size))) end

local split_at_matches = declare("split_at_matches", "const char *", MATCHER .. ", double" .. SIZE)
function native.split_at_matches(pattern, s, limit)
  local result = split_at_matches(matcher_for(pattern, s), s, #s, limit, size)
  check_string_size(size[0])
  return (unpacked(result))
end

local TEMPLATE = ", " .. TEXT .. ", int32_t" .. SIZE

local replace_matches = declare("replace_matches", "const char *", MATCHER .. TEMPLATE)
function native.replace_matches(pattern, s, template, is_global)
  return (changed(s, replace_matches(matcher_for(pattern, s), s, #s, template, #template, is_global and 1 or 0, size)))
end

local replace_text = declare("replace_text", "const char *", TEXT .. ", " .. TEXT .. TEMPLATE)
function native.replace_text(s, part, template, is_global)
  return (changed(s, replace_text(s, #s, part, #part, template, #template, is_global and 1 or 0, size)))
end

return native
