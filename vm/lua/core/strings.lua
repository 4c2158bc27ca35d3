-- UTF-16 positions in strings that are stored as CESU-8.
local js = require("core.values")
local ffi = require("ffi")
local host = require("host")
local clear = require("table.clear")

local byte, char, sub = string.byte, string.char, string.sub
local band, bor, lshift, rshift = bit.band, bit.bor, bit.lshift, bit.rshift

local MAX_STRING_BYTES = 2 ^ 29 - 24
-- Counting so few bytes is quicker than remembering the count.
local SHORT = 48
-- Scanning a line for a position is quicker than making a table of its offsets.
local LINE = 256
-- Counting this far is quicker than searching a table of offsets, let alone making one.
local NEAR = 1024
local CACHE_BYTES = 2 ^ 24
local ENTRY_BYTES = 256

local count_units = ffi.cast("int32_t (*)(const char *, int32_t)", host.count_units)
js.count_units = count_units
local skip_units = ffi.cast("int32_t (*)(const char *, int32_t, int32_t, int32_t)", host.skip_units)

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

-- Weak tables never drop strings, so a cache is emptied when it is full. It always has room for
-- several of its largest entry, which keeps the cost of refilling in proportion to the other work.
local function cache_of(compute)
  local held, largest = 0, 0
  return setmetatable({}, {
    __index = function(cache, text)
      if held > CACHE_BYTES + 4 * largest then
        clear(cache)
        held, largest = 0, 0
      end
      held, largest = held + #text + ENTRY_BYTES, math.max(largest, #text)
      local value = compute(text)
      cache[text] = value
      return value
    end,
  })
end

local lengths = cache_of(function(text) return count_units(text, #text) end)

-- Most lines are used briefly, and would only fill the cache. A loop over a line goes on from the place that it
-- last asked for. Two lines are remembered, since loops often compare a pair.
local function new_cursor() return { line = "", length = 0, index = 0, offset = 0 } end
local cursors = { latest = new_cursor(), other = new_cursor() }

local function cursor_on(line)
  local latest, other = cursors.latest, cursors.other
  if line == latest.line then return latest end
  if line == other.line then return other end
  other.line, other.length, other.index, other.offset = line, count_units(line, #line), 0, 0
  cursors.latest, cursors.other = other, latest
  return other
end

local function string_length(text)
  if #text > LINE then return lengths[text] end
  return cursor_on(text).length
end
js.string_length = string_length

local Bytes, Offsets = ffi.typeof("const char *"), ffi.typeof("int32_t[?]")

-- The text between two byte offsets. Often that is all of it, which LuaJIT would look for among all strings.
function js.cut(text, from, to)
  if to - from == #text then return text end
  return (sub(text, from + 1, to))
end

local function width_at(text, offset)
  -- The constant packs the width of a unit, in two bits, by the top four bits of its first byte.
  return (band(rshift(0xFA555555, 2 * rshift(byte(text, offset + 1), 4)), 3))
end

-- For each unit, and for the end, its byte offset.
local offsets_of = cache_of(function(text)
  local length = string_length(text)
  local offsets, at = Offsets(length + 1), 0
  for index = 0, length - 1 do
    offsets[index] = at
    at = at + width_at(text, at)
  end
  offsets[length] = #text
  return offsets
end)

local function offset_in_line(line, index)
  local cursor = cursor_on(line)
  local passed, offset = cursor.index, cursor.offset
  if index == passed + 1 then
    offset = offset + width_at(line, offset)
  elseif index > passed then
    offset = skip_units(line, #line, offset, index - passed)
  elseif index < passed then
    offset = skip_units(line, #line, 0, index)
  end
  cursor.index, cursor.offset = index, offset
  return offset
end

function js.unit_at(text, index)
  if string_length(text) == #text then return (byte(text, index + 1)) end
  local at = (#text > LINE and offsets_of[text][index] or offset_in_line(text, index)) + 1
  local first = byte(text, at)
  if first < 0x80 then return first end
  local second = band(byte(text, at + 1), 0x3F)
  if first < 0xE0 then return (bor(lshift(band(first, 0x1F), 6), second)) end
  return (bor(lshift(band(first, 0x0F), 12), lshift(second, 6), band(byte(text, at + 2), 0x3F)))
end

-- In text that is not ASCII. Cutting a little off a long string is not worth a table of all its offsets.
local function offset_in(text, length, index)
  if index == length then return #text end
  if #text <= LINE then return (offset_in_line(text, index)) end
  if index > SHORT then return offsets_of[text][index] end
  return (skip_units(text, #text, 0, index))
end

-- Looking these up is quicker than having LuaJIT find them among all strings.
local ASCII = {}
for code = 0, 0x7F do ASCII[code] = char(code) end

-- The unit that starts at a byte offset, as a string.
local function character_from(text, offset)
  local first = byte(text, offset + 1)
  if first < 0x80 then return ASCII[first] end
  return (sub(text, offset + 1, offset + width_at(text, offset)))
end
js.character_from = character_from

function js.character_at(text, index)
  local length = string_length(text)
  if index < 0 or index >= length then return nil end
  return (character_from(text, length == #text and index or offset_in(text, length, index)))
end

function js.substring(text, from, to)
  local length = string_length(text)
  if length == #text then return (sub(text, from + 1, to)) end
  local start = offset_in(text, length, from)
  if to == length then return (sub(text, start + 1)) end
  if to - from <= SHORT then return (sub(text, start + 1, skip_units(text, #text, start, to - from))) end
  return (sub(text, start + 1, offset_in(text, length, to)))
end

-- The latest position that was converted in a long text. Searches move on from one match to the next.
local mark = { text = "", index = 0, offset = 0 }

function js.byte_offset(text, index)
  if index == 0 then return 0 end
  local length = string_length(text)
  if length == #text then return index end
  if text == mark.text and index == mark.index then return mark.offset end
  return (offset_in(text, length, index))
end

local function search_offsets(text, length, offset)
  local offsets = offsets_of[text]
  local low, high = math.max(0, length - (#text - offset)), math.min(offset, length)
  while low < high do
    local middle = rshift(low + high, 1)
    -- The sign bit chooses the half, since a branch here would not be predictable.
    local is_before = rshift(offsets[middle] - offset, 31)
    low, high = low + is_before * (middle + 1 - low), middle + is_before * (high - middle)
  end
  return low
end

function js.unit_index(text, offset)
  if #text <= LINE then return (count_units(text, offset)) end
  local passed, index = 0, 0
  if text == mark.text and offset >= mark.offset then passed, index = mark.offset, mark.index end
  if offset - passed <= NEAR then
    index = index + count_units(ffi.cast(Bytes, text) + passed, offset - passed)
  else
    local length = string_length(text)
    index = length == #text and offset or search_offsets(text, length, offset)
  end
  mark.text, mark.index, mark.offset = text, index, offset
  return index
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
