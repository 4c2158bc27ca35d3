-- `for await`, over async iterators and plain ones.
local js = require("core.js")

local ASYNC_ITERATOR = js.symbols.asyncIterator

-- https://tc39.es/ecma262/#sec-asyncfromsynciteratorcontinuation
local function continue(promise, result)
  local done = js.truthy(js.check_iterator_result(result).done)
  js.on_settled(
    js.promise_resolve(result.value),
    function(value) js.resolve(promise, js.iterator_result(value, done)) end,
    function(reason) js.reject(promise, reason) end,
    promise
  )
end

local function forward(promise, record, mode, ...)
  local method = record.next
  if mode ~= "next" then
    method = js.get_method(record.iterator, mode)
    if not method and mode == "throw" then js.throw((...)) end
    if not method then return js.resolve(promise, js.iterator_result((...), true)) end
  end
  continue(promise, method(record.iterator, ...))
end

local function from_sync(record)
  local iterator = js.create(js.null)
  for _, mode in ipairs({ "next", "return", "throw" }) do
    iterator[mode] = function(_, ...)
      local promise = js.new_promise()
      local is_ok, thrown = js.try(forward, promise, record, mode, ...)
      if not is_ok then js.reject(promise, thrown) end
      return promise
    end
  end
  return iterator
end

function js.get_async_iterator(iterable)
  local method = not js.is_nullish(iterable) and js.get_method(iterable, ASYNC_ITERATOR)
  local iterator
  if method then iterator = method(iterable) else iterator = from_sync(js.get_iterator(iterable)) end
  if not js.is_object(iterator) then js.throw_type("Result of the Symbol.asyncIterator method is not an object") end
  local record = js.iterator_record(iterator)
  record.is_async = true
  return record
end

function js.enter_async(iterable)
  return js.keep_open(js.get_async_iterator(iterable))
end

function js.advance_async(record)
  record.is_done = true
  local result = js.check_iterator_result(js.await(record.next(record.iterator)))
  if js.truthy(result.done) then return false, nil end
  local value = result.value
  record.is_done = false
  return true, value
end
