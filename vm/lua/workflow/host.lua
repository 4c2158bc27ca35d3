-- Gives a script its globals and `ctx`. The core calls everything here.

local agents = require("workflow.agents")
local arguments = require("workflow.arguments")
local branches = require("workflow.branches")
local combinators = require("workflow.combinators")
local effects = require("workflow.effects")
local js = require("core.js")
local nesting = require("workflow.nesting")
local requests = require("workflow.requests")
local text = require("workflow.text")
local timers = require("workflow.timers")

local host = { deliver = requests.deliver, is_waiting = requests.is_waiting }

local primitive = arguments.primitive

-- Name and value, in order: what `ctx` shares with the globals, and what only they have.
local shared, global_only, limits

local function given(first, body)
  return function(...)
    return body(first, ...)
  end
end

local function frozen(object)
  for _, key in ipairs(js.own_keys(object)) do
    js.define(object, key, { writable = false, configurable = false })
  end
  js.prevent_extensions(object)
  return object
end

local function budget(total)
  return js.object_of("total", total, "spent", js.fn("spent", 0, function()
    return requests.tokens_spent
  end), "remaining", js.fn("remaining", 0, function()
    return total == js.null and math.huge or math.max(0, total - requests.tokens_spent)
  end))
end

function host.start(context)
  js.random, agents.context = branches.random, context
  function js.null_hint()
    return agents.null_hint(js.get_context() or branches.current())
  end

  limits = frozen(context.limits)
  local compact = js.fn("compact", 1, function(_, value, most)
    return text.compact(value, most)
  end)
  shared = {
    { "cwd", context.cwd },
    { "runId", context.runId },
    { "runDir", context.runDir },
    { "limits", limits },
    { "budget", budget(context.tokenBudget) },
    { "agents", primitive("agents", 1, given(limits, agents.agents)) },
    { "parallel", primitive("parallel", 1, given(limits, combinators.parallel)) },
    { "race", primitive("race", 1, combinators.race) },
    { "sleep", primitive("sleep", 1, timers.sleep) },
    { "log", primitive("log", 1, text.log) },
    { "verdict", js.fn("verdict", 2, text.verdict) },
    { "compact", compact },
    { "json", compact },
  }
  for _, name in ipairs({
    "ask", "bash", "readFile", "writeFile", "appendFile", "listFiles",
    "writeArtifact", "appendArtifact", "listWorkflows", "checkWorkflow",
  }) do
    shared[#shared + 1] = { name, primitive(name, 1, effects[name]) }
  end
  for _, name in ipairs({ "worktree", "checkpoint" }) do
    shared[#shared + 1] = { name, primitive(name, 0, function(options)
      return require("workflow.worktrees")[name](options)
    end) }
  end
  global_only = {
    { "agent", primitive("agent", 1, agents.agent) },
    { "phase", js.fn("phase", 1, text.phase) },
    { "setTimeout", js.fn("setTimeout", 2, timers.set_timeout) },
    { "setInterval", js.fn("setInterval", 2, timers.set_interval) },
    { "clearTimeout", timers.clear },
    { "clearInterval", timers.clear },
  }
end

local function define_all(object, define, ...)
  for _, entries in ipairs({ ... }) do
    for _, entry in ipairs(entries) do
      define(object, entry[1], entry[2])
    end
  end
  return object
end

function host.install(global, args, workflow, is_for_claude_code)
  local pipeline = { "pipeline", primitive("pipeline", 1, function(...)
    return combinators.pipeline(limits, is_for_claude_code, ...)
  end) }
  local nested = { "workflow", primitive("workflow", 1, given(workflow ~= nil, nesting.workflow)) }
  local exports = js.new_object()
  define_all(global, js.hidden, shared, global_only, {
    nested,
    pipeline,
    { "args", args },
    { "exports", exports },
    { "module", js.object_of("exports", exports) },
  })
  require("workflow.helpers")(global, args, workflow ~= nil)
  return function()
    return define_all(js.new_object(), js.create_property, shared, {
      nested,
      pipeline,
      { "input", args },
      { "agent", primitive("agent", 1, agents.agent_result) },
    })
  end
end

return host
