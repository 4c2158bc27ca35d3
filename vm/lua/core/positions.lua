-- UTF-16 positions in strings that are stored as CESU-8.
--
-- A cursor knows a text's length, and the place in it that was last asked for, as an index and as a byte offset.
-- Loops and searches go on from there.
local js = require("core.values")
local ffi = require("ffi")
local host = require("host")

local byte, char, sub = string.byte, string.char, string.sub
local band, bor, lshift, rshift = bit.band, bit.bor, bit.lshift, bit.rshift

-- Texts of up to these sizes are mostly used briefly, and scanning them is quicker than remembering them all.
local LINE, PAGE = 256, 4096
-- A jump scans from the cursor or the end if that is `NEAR`. A far one in a longer text starts from its strides,
-- which are the offsets of every `STRIDE`th unit.
local NEAR, STRIDE = 256, 64

local count_units = ffi.cast("int32_t (*)(const char *, int32_t)", host.count_units)
js.count_units = count_units
local skip_units = ffi.cast("int32_t (*)(const char *, int32_t, int32_t, int32_t)", host.skip_units)
local Bytes, Offsets = ffi.typeof("const char *"), ffi.typeof("int32_t[?]")

local function new_cursor(text)
  return { text = text, length = count_units(text, #text), index = 0, offset = 0, strides = false }
end

-- Each collection takes these cursors, so that the next can take their texts. Making them again costs less
-- than the allocations that lead to a collection.
local long_cursors = setmetatable({}, {
  __mode = "v",
  __index = function(cursors, text)
    local cursor = new_cursor(text)
    cursors[text] = cursor
    return cursor
  end,
})

-- Two of each size are remembered, since loops often compare a pair.
local lines = { latest = new_cursor(""), other = new_cursor("") }
local pages = { latest = new_cursor(""), other = new_cursor("") }

local function recent_cursor(recent, text)
  local latest, other = recent.latest, recent.other
  if text == latest.text then return latest end
  if text == other.text then return other end
  other.text, other.length, other.index, other.offset = text, count_units(text, #text), 0, 0
  recent.latest, recent.other = other, latest
  return other
end

local function cursor_on(text)
  if #text <= LINE then return (recent_cursor(lines, text)) end
  if #text <= PAGE then return (recent_cursor(pages, text)) end
  return long_cursors[text]
end

function js.string_length(text)
  return cursor_on(text).length
end

local function strides_of(cursor)
  if not cursor.strides then
    local text, last = cursor.text, math.floor(cursor.length / STRIDE)
    local strides = Offsets(last + 1)
    for at = 1, last do strides[at] = skip_units(text, #text, strides[at - 1], STRIDE) end
    cursor.strides = strides
  end
  return cursor.strides
end

local function width_at(text, offset)
  -- The constant packs the width of a unit, in two bits, by the top four bits of its first byte.
  return (band(rshift(0xFA555555, 2 * rshift(byte(text, offset + 1), 4)), 3))
end

local function jump(cursor, text, index)
  local distance = index - cursor.index
  if distance >= -NEAR and distance <= NEAR then return (skip_units(text, #text, cursor.offset, distance)) end
  if cursor.length - index <= NEAR then return (skip_units(text, #text, #text, index - cursor.length)) end
  -- Cutting the start off a long text is not worth making its strides.
  if #text <= PAGE or index <= PAGE and not cursor.strides then return (skip_units(text, #text, 0, index)) end
  return (skip_units(text, #text, strides_of(cursor)[math.floor(index / STRIDE)], index % STRIDE))
end

local function offset_at(cursor, text, index)
  if cursor.length == #text then return index end
  local offset = cursor.offset
  if index == cursor.index + 1 then
    offset = offset + width_at(text, offset)
  elseif index ~= cursor.index then
    offset = jump(cursor, text, index)
  end
  cursor.index, cursor.offset = index, offset
  return offset
end

function js.byte_offset(text, index)
  if index == 0 then return 0 end
  return (offset_at(cursor_on(text), text, index))
end

-- The last of the strides that starts at or before a byte offset.
local function stride_before(cursor, offset)
  local strides, low, high = strides_of(cursor), 0, math.floor(cursor.length / STRIDE)
  while low < high do
    local middle = rshift(low + high + 1, 1)
    if strides[middle] <= offset then low = middle else high = middle - 1 end
  end
  return low * STRIDE, strides[low]
end

function js.unit_index(text, offset)
  if #text <= LINE then return (count_units(text, offset)) end
  local cursor = cursor_on(text)
  if cursor.length == #text then return offset end
  local index, passed = cursor.index, cursor.offset
  if offset < passed then index, passed = 0, 0 end
  if offset - passed > PAGE then index, passed = stride_before(cursor, offset) end
  index = index + count_units(ffi.cast(Bytes, text) + passed, offset - passed)
  cursor.index, cursor.offset = index, offset
  return index
end

function js.unit_at(text, index)
  local at = offset_at(cursor_on(text), text, index) + 1
  local first = byte(text, at)
  if first < 0x80 then return first end
  local second = band(byte(text, at + 1), 0x3F)
  if first < 0xE0 then return (bor(lshift(band(first, 0x1F), 6), second)) end
  return (bor(lshift(band(first, 0x0F), 12), lshift(second, 6), band(byte(text, at + 2), 0x3F)))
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
  local cursor = cursor_on(text)
  if index < 0 or index >= cursor.length then return nil end
  return (character_from(text, offset_at(cursor, text, index)))
end

function js.substring(text, from, to)
  local cursor = cursor_on(text)
  local start = offset_at(cursor, text, from)
  -- The cursor stays at the start if the rest is taken, since the next cut is likely to be near there.
  if to == cursor.length then return (sub(text, start + 1)) end
  return (sub(text, start + 1, offset_at(cursor, text, to)))
end
