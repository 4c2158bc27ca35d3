-- Promise.all, allSettled, any and race. https://tc39.es/ecma262/#sec-promise.all
local js = require("core.js")
local promises = require("core.promises")

local FULFILLED, REJECTED = js.shape_of_keys({ "status", "value" }), js.shape_of_keys({ "status", "reason" })

local function itself(value)
  return value
end

local function resolve_with_all(join)
  join.resolve(nil, js.array(join.results, join.count))
end

local function reject_with_all(join)
  local problem = js.new_error("AggregateError", "All promises were rejected")
  js.hidden(problem, "errors", js.array(join.results, join.count))
  join.reject(nil, problem)
end

-- What each keeps of an item that settles, and what it does once it has kept them all. An outcome
-- that is not kept settles the whole.
local KINDS = {
  { name = "all", fulfilled = itself, conclude = resolve_with_all },
  {
    name = "allSettled",
    fulfilled = function(value) return setmetatable({ status = "fulfilled", value = value }, FULFILLED) end,
    rejected = function(reason) return setmetatable({ status = "rejected", reason = reason }, REJECTED) end,
    conclude = resolve_with_all,
  },
  { name = "any", rejected = itself, conclude = reject_with_all },
  { name = "race" },
}

local function count_down(join)
  join.remaining = join.remaining - 1
  if join.remaining == 0 and join.kind.conclude then join.kind.conclude(join) end
end

local function keep(item, make_result, value)
  if item.is_kept then return end
  item.is_kept = true
  item.join.results[item.index] = make_result(value)
  count_down(item.join)
end

local function wake(item, cell)
  local join = item.join
  local make_result = join.kind[cell.status]
  if make_result then return keep(item, make_result, cell.value) end
  (cell.status == "fulfilled" and join.resolve or join.reject)(nil, cell.value)
end

local function handler(item, make_result)
  return make_result and function(_, value) keep(item, make_result, value) end
end

local function call_then(item, promise, method)
  local join = item.join
  method(promise, handler(item, join.kind.fulfilled) or join.resolve, handler(item, join.kind.rejected) or join.reject)
end

local function subscribe(join, constructor, iterable)
  local resolve = constructor.resolve
  if type(resolve) ~= "function" then js.throw_type("Promise resolve or reject function is not callable") end
  local is_built_in = constructor == promises.constructor
  js.for_each(iterable, function(value)
    local promise = resolve(constructor, value)
    local item = {
      wake = wake,
      join = join,
      index = join.count,
      is_kept = false,
      promise = is_built_in and join.promise,
      context = false,
    }
    join.results[join.count] = false
    join.count, join.remaining = join.count + 1, join.remaining + 1
    local method = promise["then"]
    -- Nobody can see the handlers that the built-in `then` would be given, so none are made.
    if is_built_in and promises.has_ordinary_then(promise, method) then
      promises.wait(promise, item)
    else
      call_then(item, promise, method)
    end
  end)
  count_down(join)
end

return function(Promise, new_capability)
  for _, kind in ipairs(KINDS) do
    js.method(Promise, kind.name, 1, function(constructor, iterable)
      local join = { kind = kind, results = {}, count = 0, remaining = 1 }
      join.promise, join.resolve, join.reject = new_capability(constructor)
      local is_ok, thrown = js.try(subscribe, join, constructor, iterable)
      if not is_ok then join.reject(nil, thrown) end
      return join.promise
    end)
  end
end
