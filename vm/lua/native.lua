-- The leaf work that is done in Rust. The hottest of it is called through the FFI, at which compiled code
-- does not have to stop. The types here must be those of `src/native/direct.rs`.
local ffi = require("ffi")

local native = require("host").install_natives()
local to_text = ffi.string

local function declare(name, result, parameters)
  return ffi.cast(result .. " (*)(" .. parameters .. ")", native.addresses[name])
end

local TEXT, SIZE = "const char *, int32_t", ", int32_t *"
local size = ffi.new("int32_t[1]")

local number_to_string = declare("number_to_string", "const char *", "double" .. SIZE)
function native.number_to_string(x) return (to_text(number_to_string(x, size), size[0])) end

local to_fixed = declare("to_fixed", "const char *", "double, int32_t" .. SIZE)
function native.to_fixed(x, places) return (to_text(to_fixed(x, places, size), size[0])) end

local to_lower_case = declare("to_lower_case", "const char *", TEXT .. SIZE)
function native.to_lower_case(s) return (to_text(to_lower_case(s, #s, size), size[0])) end

local to_upper_case = declare("to_upper_case", "const char *", TEXT .. SIZE)
function native.to_upper_case(s) return (to_text(to_upper_case(s, #s, size), size[0])) end

local string_to_number = declare("string_to_number", "double", TEXT)
function native.string_to_number(s) return (string_to_number(s, #s)) end

-- The bytes of white space at either end.
local leading_space = declare("leading_space", "int32_t", TEXT)
function native.leading_space(s) return (leading_space(s, #s)) end

local trailing_space = declare("trailing_space", "int32_t", TEXT)
function native.trailing_space(s) return (trailing_space(s, #s)) end

local find_matches = declare("find_matches", "const char *", "const void *, " .. TEXT .. ", double, double" .. SIZE)
-- Above this, `find` is quicker over many calls, since it keeps the text converted.
local SHORT_SUBJECT = 256

-- Joins the two ways to search that `compile_regex` gives. Holding `find` keeps the pattern alive.
function native.searcher(find, address)
  local pattern = ffi.cast("const void *", address)
  return function(s, start, limit)
    if #s > SHORT_SUBJECT then return (find(s, start, limit)) end
    local packed = find_matches(pattern, s, #s, start, limit, size)
    return size[0] > 0 and to_text(packed, size[0]) or nil
  end
end

return native
