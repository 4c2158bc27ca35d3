-- The memory behind ArrayBuffer, Uint8Array and Buffer.
--
-- A view is `{store, offset, length}`, and a store `{data, size, object}`, where `object` is its
-- ArrayBuffer once there is one. Nothing checks an index into `data`, so only this file touches it.

local js = require("core.js")
local ffi = require("ffi")
local slots = require("builtins.slots")

local BYTES = slots.BYTES
local Bytes = ffi.typeof("uint8_t[?]")

local MOST_BYTES = 2 ^ 31 - 2 ^ 16

local views = {}

function views.whole(store)
  return { store = store, offset = 0, length = store.size }
end

function views.allocate(size)
  if size > MOST_BYTES then js.throw_range("Array buffer allocation failed") end
  return views.whole({ data = Bytes(size), size = size })
end

function views.from_string(bytes)
  local view = views.allocate(#bytes)
  ffi.copy(view.store.data, bytes, #bytes)
  return view
end

function views.to_string(view)
  return (ffi.string(view.store.data + view.offset, view.length))
end

-- The part from `from` up to `to`, sharing the memory.
function views.part(view, from, to)
  from = math.max(math.min(from, view.length), 0)
  return { store = view.store, offset = view.offset + from, length = math.max(math.min(to, view.length) - from, 0) }
end

function views.copy(view)
  return views.from_string(views.to_string(view))
end

-- Writes as much of `bytes` as fits, and gives that count.
function views.write(view, bytes)
  local count = math.min(#bytes, view.length)
  ffi.copy(view.store.data + view.offset, bytes, count)
  return count
end

function views.get(view, index)
  if index < view.length then return view.store.data[view.offset + index] end
  return nil
end

function views.set(view, index, value)
  local byte = bit.band(js.to_int32(value), 0xFF)
  if index < view.length then view.store.data[view.offset + index] = byte end
end

-- The view of a Uint8Array or an ArrayBuffer, or nil.
function views.of(value)
  local store = js.get_slot(value, slots.ARRAY_BUFFER)
  return store and views.whole(store) or js.get_slot(value, BYTES)
end

function views.to_index(value, complaint)
  local index = js.to_integer(value)
  if index < 0 or index >= 2 ^ 53 then js.throw_range(complaint .. js.describe(value)) end
  return index
end

local ELEMENTS = {
  count = function(array) return rawget(array, BYTES).length end,
  get = function(array, index) return views.get(rawget(array, BYTES), index) end,
  set = function(array, index, value) views.set(rawget(array, BYTES), index, value) end,
}

local shapes = {}

-- A Uint8Array, or an instance of a subclass, that shows `view`.
function views.wrap(view, prototype)
  if not shapes[prototype] then
    local example = js.create(prototype)
    js.set_indexed(example, ELEMENTS)
    shapes[prototype] = js.template(example)
  end
  return setmetatable({ [BYTES] = view }, shapes[prototype])
end

return views
