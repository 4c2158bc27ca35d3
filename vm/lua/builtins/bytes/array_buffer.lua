local js = require("core.js")
local slots = require("builtins.slots")
local support = require("builtins.support")
local views = require("builtins.bytes.views")

local prototype = support.tagged_object("ArrayBuffer")

-- The ArrayBuffer that holds a view's memory.
local function buffer_of(view, new_target)
  local store = view.store
  store.object = store.object or support.instance(new_target, prototype, slots.ARRAY_BUFFER, store)
  return store.object
end

local ArrayBuffer = js.constructor({
  name = "ArrayBuffer", length = 1, prototype = prototype,
  construct = function(new_target, size, options)
    if js.is_object(options) and options.maxByteLength ~= nil then support.unsupported("A resizable ArrayBuffer") end
    return buffer_of(views.allocate(views.to_index(size, "Invalid array buffer length: ")), new_target)
  end,
})

js.method(ArrayBuffer, "isView", 1, function(_, value) return js.get_slot(value, slots.BYTES) ~= nil end)

local define, define_getter = support.members(prototype, "ArrayBuffer", slots.ARRAY_BUFFER)

define_getter("byteLength", function(store) return store.size end)

define("slice", 2, function(store, _, from, to)
  return buffer_of(views.copy(views.part(views.whole(store), support.relative_range(from, to, store.size))))
end)

return { ArrayBuffer = ArrayBuffer, buffer_of = buffer_of }
