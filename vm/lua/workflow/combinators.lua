-- parallel, pipeline and race.

local arguments = require("workflow.arguments")
local branches = require("workflow.branches")
local js = require("core.js")
local requests = require("workflow.requests")

local combinators = {}

local PIPELINE_ITEMS = 4096

-- In a race, news of a failure is held back: it matters only if its item wins, or none does.
local function tell(branch, event)
  while branch and not branch.held do
    branch = branch.parent
  end
  if branch then
    table.insert(branch.held, event)
  else
    js.emit(event)
  end
end

-- An item's error becomes null in its slot, but the run must still tell of it.
local function report(site, index, branch, thrown)
  if not branches.is_cancelled(branch) then
    tell(branch, {
      event = "branchFailed",
      site = site,
      index = index,
      failure = js.failure(thrown),
      cause = requests.cause_of(thrown),
    })
  end
end

local function change_backlog(change)
  if change ~= 0 then
    js.emit({ event = "backlog", change = change })
  end
end

-- Runs `body(index)` for `count` items, `width()` at a time, and gives a promise of their values.
-- With `stops_on_error` the first error ends them all. Also gives a function that does so.
function combinators.fan_out(count, width, body, stops_on_error)
  local group, site, promise = branches.group(), js.site(), js.new_promise()
  local values, running = {}, {}
  local started, ended, stopped = 0, 0, false

  local function stop(reason)
    if stopped then
      return
    end
    stopped = true
    change_backlog(started - count)
    local cancellation = requests.cancellation("Its batch was stopped")
    for index = 0, started - 1 do
      if running[index] then
        branches.cancel(running[index], cancellation)
      end
    end
    js.reject(promise, reason)
  end

  local function start_next()
    local index = started
    started = started + 1
    running[index] = branches.spawn(group, index, body, function(ok, value, branch)
      running[index], ended = nil, ended + 1
      if stopped then
        return
      elseif ok then
        values[index] = value
      elseif stops_on_error or branches.is_cancelled(branch) then
        return stop(value)
      else
        values[index] = js.null
        report(site, index, branch, value)
      end
      if ended == count then
        js.resolve(promise, js.array(values, count))
      end
      while not stopped and started < count and started - ended < width() do
        change_backlog(-1)
        start_next()
      end
    end)
  end

  if count == 0 then
    js.resolve(promise, js.new_array())
  end
  local first = math.min(count, width())
  change_backlog(count - first)
  for _ = 1, first do
    start_next()
  end
  return promise, stop
end

local function is_all_undefined(list, count)
  for index = 1, count do
    if list[index] ~= nil then return false end
  end
  return true
end

-- A falsy item, as in `[a, wanted && b]`, is left out, and gives null.
function combinators.parallel(limits, thunks)
  local list, count = arguments.list(thunks, "parallel()'s argument")
  if count > 0 and is_all_undefined(list, count) then
    js.throw_type("Every item of parallel() is undefined. Does the function that makes them lack a `return`?")
  end
  return (combinators.fan_out(count, arguments.width(nil, limits.concurrency), function(index)
    local thunk = list[index + 1]
    if not js.truthy(thunk) then
      return js.null
    elseif type(thunk) ~= "function" then
      arguments.refuse("An item of parallel()", "a function such as () => agent(...)", thunk)
    end
    return thunk(nil)
  end))
end

local run_stages = js.async(function(_, stages, item, index, ends_at_null)
  local value = item
  for _, stage in ipairs(stages) do
    if ends_at_null and value == js.null then break end
    value = js.await(stage(nil, value, item, index))
  end
  return value
end)

function combinators.pipeline(limits, ends_at_null, items, ...)
  local list, count = arguments.list(items, "pipeline()'s items")
  local most = math.max(PIPELINE_ITEMS, limits.maxAgents)
  if count > most then
    js.throw_range("pipeline() takes at most " .. most .. " items, and was given " .. count)
  end
  local stages, stage_count, in_flight = { ... }, select("#", ...), nil
  if arguments.is_options(stages[stage_count]) then
    in_flight = stages[stage_count].inFlight
    stages[stage_count], stage_count = nil, stage_count - 1
  end
  for at = 1, stage_count do
    if type(stages[at]) ~= "function" then
      arguments.refuse("Stage " .. at .. " of pipeline()", "a function", stages[at])
    end
  end
  return (combinators.fan_out(count, arguments.width(in_flight, limits.concurrency), function(index)
    return run_stages(nil, stages, list[index + 1], index, ends_at_null)
  end))
end

local function accepts_anything(_, value)
  return not js.is_nullish(value)
end

local function message_of(thrown)
  local ok, message = js.try(function()
    return js.to_string(js.is_error(thrown) and thrown.message or thrown)
  end)
  return ok and message or js.describe(thrown)
end

function combinators.race(thunks, options)
  local list, count = arguments.list(thunks, "race()'s argument")
  if count == 0 then
    js.throw_type("race() needs a non-empty array of functions")
  end
  for at = 1, count do
    if js.truthy(list[at]) and type(list[at]) ~= "function" then
      arguments.refuse("An item of race()", "a function such as () => agent(...)", list[at])
    end
  end
  local accept = arguments.options(options, "race").accept or accepts_anything
  if type(accept) ~= "function" then
    arguments.refuse("race()'s accept", "a function", accept)
  end
  local abort = require("web.abort")
  local group, site, promise, signal = branches.group(), js.site(), js.new_promise(), abort.new_signal()
  local runners, errors, ended, decided = {}, js.new_array(), 0, false

  local function decide(winner, index)
    decided = true
    local lost = requests.cancellation("Its branch lost the race")
    for at = 0, count - 1 do
      local held = runners[at].held
      runners[at].held = nil
      for _, event in ipairs((index < 0 or at == index) and held or {}) do
        tell(group.caller, event)
      end
      branches.raise(group.caller, runners[at].epoch)
      if at ~= index then
        branches.cancel(runners[at], lost)
      end
    end
    abort.abort(signal, lost)
    local result = js.object_of("winner", winner, "index", index, "status", index < 0 and "empty" or "won")
    if errors.length > 0 then
      result.errors = errors
    end
    js.resolve(promise, result)
  end

  local function judge(index, ok, value, branch)
    local verdict = value
    if ok and js.truthy(list[index + 1]) then
      ok, verdict = js.try(accept, nil, value, index)
    end
    if not ok then
      js.push(errors, js.object_of("index", index, "error", message_of(verdict)))
      report(site, index, branch, verdict)
    elseif js.truthy(verdict) then
      js.emit({ event = "raceWon", branch = branch.path })
      return decide(value, index)
    end
    ended = ended + 1
    if ended == count then
      decide(js.null, -1)
    end
  end

  for index = 0, count - 1 do
    runners[index] = branches.spawn(group, index, function()
      if not js.truthy(list[index + 1]) then return js.null end
      return list[index + 1](nil, signal)
    end, function(ok, value, branch)
      if not decided then
        judge(index, ok, value, branch)
      end
    end)
    runners[index].held = {}
  end
  return promise
end

return combinators
