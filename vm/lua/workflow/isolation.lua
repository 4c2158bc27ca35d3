-- `isolation: "worktree"`: a worktree, an agent in it, and its removal if the agent left it as it was.

local arguments = require("workflow.arguments")
local branches = require("workflow.branches")
local js = require("core.js")
local worktrees = require("workflow.worktrees")

local isolation = {}

-- Each worktree is a copy of the project, so no more are made than there are agents to work in them.
local at_work, waiting = 0, {}

local function take_seat(limit)
  local seat = js.new_promise()
  if at_work < limit() then
    at_work = at_work + 1
    js.resolve(seat, nil)
  else
    waiting[#waiting + 1] = seat
  end
  return seat
end

local function leave_seat()
  if #waiting > 0 then
    js.resolve(table.remove(waiting, 1), nil)
  else
    at_work = at_work - 1
  end
end

-- The same for the same request, in a fork or a moved project too.
local function name_for(context, prompt, options)
  if type(options.session) == "string" then
    return "session " .. options.session
  end
  for _, place in ipairs({ context.runDir, context.cwd, context.runId }) do
    prompt = prompt:replaceAll(place, "")
  end
  local digest = require("native").digest("SHA-256", prompt)
  return worktrees.unique_name("worktree", string.format("agent-%02x%02x%02x%02x", string.byte(digest, 1, 4)))
end

local isolated = js.async(function(name, limit, options, how, ask)
  js.await(take_seat(limit))
  local branch, seated = branches.current(), true
  local function leave()
    if seated then
      seated = false
      leave_seat()
    end
  end
  -- A cancelled branch stops at its next call, and would keep its seat.
  local handle = branches.open(branch, leave)
  if branches.is_cancelled(branch) then
    leave()
  end
  local tree, request
  local ok, result = js.try(function()
    tree = js.await(worktrees.open(name, { dir = arguments.optional_text(options.cwd, "An agent's cwd") }, how))
    js.set(options, "cwd", arguments.take(tree, "dir") or tree.path)
    return js.await(ask({
      site = how.site,
      trace = how.trace,
      signal = how.signal,
      convert = function(value, answered)
        request = answered
        return value
      end,
    }))
  end)
  branches.close(branch, handle)
  leave()
  local is_kept = tree and js.await(worktrees.release(name, how.site))
  if not ok then
    js.throw(result)
  elseif is_kept then
    result.worktree = tree
  end
  return how.convert(result, request)
end)

-- `ask(how)` sends the agent's request, with these options.
function isolation.run(context, prompt, options, how, ask)
  how.trace = js.trace()
  how.site = how.site or js.site(how.trace)
  local limit = arguments.width(nil, context.limits.concurrency)
  return isolated(name_for(context, prompt, options), limit, options, how, ask)
end

return isolation
