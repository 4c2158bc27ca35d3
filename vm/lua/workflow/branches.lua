-- Each item of a combinator runs in a branch, with its own cancellation, random stream and epoch.
-- The running branch is the core's ambient context, so it follows the item across awaits.

local js = require("core.js")

local branches = {}

-- A turn is all that one delivery wakes.
local turn, turn_epoch = 0, 0

local function new(path, parent, epoch, phase)
  return { path = path, parent = parent, epoch = epoch, phase = phase, born = turn, groups = 0, open = {} }
end

local root = new("", nil, 0, nil)

function branches.begin_turn(epoch)
  turn, turn_epoch = turn + 1, epoch
end

function branches.raise(branch, epoch)
  if epoch > branch.epoch then
    branch.epoch = epoch
  end
end

function branches.current()
  local branch = js.get_context() or root
  -- An older branch that runs in this turn was woken by its result, if only through a shared promise.
  if branch.born < turn then
    branches.raise(branch, turn_epoch)
  end
  return branch
end

function branches.random()
  local branch = js.get_context() or root
  branch.random = branch.random or js.new_random(branch.path)
  return branch.random()
end

-- `open` holds what a branch has started, by a number that gives the order of cancellation.
local opened = 0

function branches.open(branch, cancel)
  opened = opened + 1
  branch.open[opened] = cancel
  return opened
end

function branches.close(branch, handle)
  branch.open[handle] = nil
end

-- A finished item may have left calls running, so a branch asks its ancestors too.
function branches.is_cancelled(branch)
  while branch and not branch.cancelled do
    branch = branch.parent
  end
  return branch ~= nil
end

function branches.cancel(branch, reason)
  branch.cancelled = true
  local open, handles = branch.open, {}
  for handle in pairs(open) do
    handles[#handles + 1] = handle
  end
  table.sort(handles)
  for _, handle in ipairs(handles) do
    if open[handle] then
      open[handle](reason)
    end
  end
end

-- One call of a combinator. Its items start as the caller is now, whenever they get their slot.
function branches.group()
  local caller = branches.current()
  caller.groups = caller.groups + 1
  return {
    caller = caller,
    prefix = caller.path .. "/" .. caller.groups .. ".",
    epoch = caller.epoch,
    phase = caller.phase,
  }
end

-- Runs `body(index)` in a new branch. `on_end(ok, value, branch)` runs in the caller's.
function branches.spawn(group, index, body, on_end)
  local caller = group.caller
  local branch = new(group.prefix .. index, caller, group.epoch, group.phase)
  local handle = branches.open(caller, function(reason)
    branches.cancel(branch, reason)
  end)
  local function finish(ok, value)
    branches.raise(caller, branches.current().epoch)
    caller.failed_agent = branch.failed_agent or caller.failed_agent
    if next(branch.open) == nil then
      branches.close(caller, handle)
    end
    js.set_context(caller)
    on_end(ok, value, branch)
  end

  local outer = js.get_context()
  js.set_context(branch)
  local promise = js.new_promise()
  local started, value = js.try(body, index)
  if started then
    js.resolve(promise, value)
  else
    js.reject(promise, value)
  end
  js.on_settled(promise, function(result)
    finish(true, result)
  end, function(thrown)
    finish(false, thrown)
  end)
  js.set_context(outer)
  return branch
end

return branches
