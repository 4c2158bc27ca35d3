-- Hands calls to the host and settles their promises with what comes back.

local branches = require("workflow.branches")
local js = require("core.js")

local requests = { tokens_spent = 0 }

local CAUSE = js.slot("request")

local waiting, waiting_count, last_id = {}, 0, 0

local function abort_error(message)
  local reason = js.new_error("Error", message)
  js.hidden(reason, "name", "AbortError")
  return reason
end

-- What a cancelled branch's calls reject with. Nobody is left to handle it.
function requests.cancellation(message)
  local reason = abort_error(message)
  js.may_go_unhandled(reason)
  return reason
end

-- The request that an error came from, if any.
function requests.cause_of(thrown)
  return js.get_slot(thrown, CAUSE)
end

local function forget(request)
  waiting[request.id], waiting_count = nil, waiting_count - 1
  branches.close(request.branch, request.handle)
  if request.unlisten then
    request.unlisten()
  end
end

local function abandon(request, reason)
  if waiting[request.id] then
    forget(request)
    js.emit({ event = "cancel", id = request.id })
    js.reject(request.promise, reason)
  end
end

-- Calls `on_abort(reason)` when a signal aborts, perhaps at once. Gives what stops listening.
function requests.obey(signal, on_abort)
  local abort = require("web.abort")
  if not abort.is_signal(signal) then
    js.throw_type("The signal option must be an AbortSignal")
  elseif abort.is_aborted(signal) then
    return on_abort(abort.reason(signal))
  end
  return abort.listen(signal, function()
    on_abort(abort.reason(signal))
  end)
end

-- `how.convert(value, request)` makes the promise's value, and may throw. `how.signal` cancels.
-- `how.fields` names the only fields of the value that are needed, which saves building the rest.
-- Gives the promise and a function that cancels the call.
function requests.send(call, how)
  local branch, promise = branches.current(), js.new_promise()
  -- Rejecting would spin a loser's retry loop for ever, so the branch simply stops here.
  if branches.is_cancelled(branch) then
    return promise, function() end
  end
  local id = last_id + 1
  local request = { id = id, branch = branch, promise = promise, convert = how and how.convert }
  -- Made now, while the stack still shows the script's line.
  request.trace = how and how.trace or js.trace()
  js.emit({
    event = "request",
    id = id,
    site = how and how.site or js.site(request.trace),
    branch = branch.path,
    epoch = branch.epoch,
    phase = branch.phase,
    call = call,
  })
  if how and how.fields then
    js.want_only(id, how.fields)
  end
  last_id, waiting[id], waiting_count = id, request, waiting_count + 1
  local function cancel(reason)
    abandon(request, reason)
  end
  request.handle = branches.open(branch, cancel)
  if how and not js.is_nullish(how.signal) then
    local ok, unlisten = js.try(requests.obey, how.signal, cancel)
    if ok then
      request.unlisten = unlisten
    else
      cancel(unlisten)
    end
  end
  return promise, cancel
end

function requests.error(request, message)
  local thrown = js.error_at(request.trace, message)
  rawset(thrown, CAUSE, request.id)
  return thrown
end

function requests.deliver(delivery)
  local request = waiting[delivery.id]
  if not request then
    return
  end
  forget(request)
  branches.begin_turn(delivery.epoch)
  branches.raise(request.branch, delivery.epoch)
  requests.tokens_spent = requests.tokens_spent + delivery.tokens
  js.set_context(request.branch)
  local ok, value = true, delivery.value
  if delivery.kind == "error" then
    ok, value = false, requests.error(request, value)
  elseif request.convert then
    ok, value = js.try(request.convert, value, request)
  end
  if ok then
    js.resolve(request.promise, value)
  else
    js.reject(request.promise, value)
  end
end

function requests.is_waiting()
  return waiting_count > 0
end

return requests
