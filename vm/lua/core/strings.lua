-- Making strings, which are stored as CESU-8.
local js = require("core.values")

local char, sub = string.char, string.sub
local band, bor, rshift = bit.band, bit.bor, bit.rshift

local MAX_STRING_BYTES = 2 ^ 29 - 24

local new_buffer = require("string.buffer").new
local MAX_SPARE_BYTES = 2 ^ 16
-- Buffers are slow to make and to collect, so small ones are used again.
local spares, spare_count = {}, 0

function js.new_buffer()
  if spare_count == 0 then return (new_buffer()) end
  spare_count = spare_count - 1
  return spares[spare_count + 1]
end

function js.finish_buffer(buffer)
  local text = buffer:tostring()
  if #text <= MAX_SPARE_BYTES then
    spare_count = spare_count + 1
    spares[spare_count] = buffer:reset()
  end
  return text
end

-- The text between two byte offsets. Often that is all of it, which LuaJIT would look for among all strings.
function js.cut(text, from, to)
  if to - from == #text then return text end
  return (sub(text, from + 1, to))
end

local function from_unit(unit)
  if unit < 0x80 then return (char(unit)) end
  local last = bor(0x80, band(unit, 0x3F))
  if unit < 0x800 then return (char(bor(0xC0, rshift(unit, 6)), last)) end
  return (char(bor(0xE0, rshift(unit, 12)), bor(0x80, band(rshift(unit, 6), 0x3F)), last))
end
js.from_unit = from_unit

function js.from_code_point(code)
  if code < 0x10000 then return from_unit(code) end
  code = code - 0x10000
  return from_unit(0xD800 + rshift(code, 10)) .. from_unit(0xDC00 + band(code, 0x3FF))
end

function js.check_string_size(bytes)
  if bytes > MAX_STRING_BYTES then js.throw_range("Invalid string length") end
end
