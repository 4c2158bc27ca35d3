-- agent and agents.

local arguments = require("workflow.arguments")
local combinators = require("workflow.combinators")
local js = require("core.js")
local requests = require("workflow.requests")

-- `context` is the run's, from its start.
local agents = { context = nil }

local batches = 0

local ISOLATING = { isolation = true, worktree = true, agenttype = true, subagenttype = true, persona = true }

-- The streams are large and seldom wanted, so they load on demand and stay out of JSON.
local function whole(result, prompt)
  local page = result.artifactPath
  js.hidden(result, "prompt", prompt)
  for _, stream in ipairs({ "stdout", "stderr" }) do
    js.define_lazy(result, stream, function()
      return js.read_stream(page, stream)
    end)
  end
  js.define_lazy(result, "stdoutChars", function()
    return result.stdout.length
  end)
  return result
end

local function has_failed(result)
  return not result.ok or result.schemaOk == false
end

local function as_null(result, request)
  request.branch.failed_agent = result
  return js.null
end

-- The host knows the personas and other runtimes' words. It is asked only of options that may matter.
local function is_isolated(options)
  if options.isolation == "worktree" then
    return true
  end
  local telling
  for _, key in ipairs(js.enumerable_keys(options)) do
    local word = string.gsub(string.lower(js.to_string(key)), "[_-]", "")
    if ISOLATING[word] then
      telling = telling or js.new_object()
      js.set(telling, key, options[key])
    end
  end
  -- A persona is content with a worktree that the script gives it.
  local has_one = type(options.cwd) == "string" and options.cwd:includes("/worktrees/" .. agents.context.runId)
  return telling ~= nil and not has_one and js.is_isolated(require("workflow.text").json(telling))
end

local function send(prompt, options, batch, how)
  arguments.text(prompt, "An agent's prompt")
  local function ask(manner)
    return (requests.send({ kind = "agent", prompt = prompt, options = options, batch = batch }, manner))
  end
  if not is_isolated(options) then
    return ask(how)
  end
  return require("workflow.isolation").run(agents.context, prompt, options, how, ask)
end

-- All that `answer_of` and `null_hint` read.
local ANSWER_FIELDS = "ok schemaOk data output name error"

local function answer_of(result, request)
  if has_failed(result) then
    return as_null(result, request)
  elseif result.schemaOk then
    return result.data
  end
  return result.output
end

function agents.agent(prompt, given)
  local options, signal = arguments.options(given, "agent")
  return send(prompt, options, nil, { signal = signal, convert = answer_of, fields = ANSWER_FIELDS })
end

-- `ctx.agent` gives the whole result, failed or not.
function agents.agent_result(prompt, given)
  local options, signal = arguments.options(given, "agent")
  return send(prompt, options, nil, {
    signal = signal,
    convert = function(result)
      return whole(result, prompt)
    end,
  })
end

local function item_call(item, shared, shared_name, position)
  local options, prompt, name = js.new_object(), item, shared_name
  js.copy_properties(options, shared)
  if arguments.is_options(item) then
    local own = arguments.options(item, "agents")
    prompt, name = arguments.take(own, "prompt"), own.name or own.label
    -- An undefined field is absent, so it must not erase a shared option.
    for _, key in ipairs(js.enumerable_keys(own)) do
      if own[key] ~= nil then
        js.set(options, key, own[key])
      end
    end
  end
  options.name = name or "agent-" .. position
  return prompt, options
end

function agents.agents(limits, items, given)
  local list, count = arguments.list(items, "agents()'s items")
  local shared, signal = arguments.options(given, "agents")
  local width = arguments.width(arguments.take(shared, "concurrency"), limits.concurrency)
  local settles = js.truthy(arguments.take(shared, "settle"))
  batches = batches + math.min(count, 1)
  local id, site, shared_name = batches, js.site(), shared.name or shared.label
  local label = js.is_nullish(shared_name) and "agents-" .. id or js.to_string(shared_name)

  local promise, stop = combinators.fan_out(count, width, function(index)
    local prompt, options = item_call(list[index + 1], shared, shared_name, index + 1)
    return send(prompt, options, { id = id, index = index + 1, total = count, label = label }, {
      site = site,
      convert = function(result, request)
        if settles and has_failed(result) then
          return as_null(result, request)
        end
        result.phaseId, result.phaseIndex = id, index + 1
        result.phaseTotal, result.phaseLabel = count, label
        return whole(result, prompt)
      end,
    })
  end, not settles)
  if not js.is_nullish(signal) then
    local ok, thrown = js.try(requests.obey, signal, stop)
    if not ok then
      stop(thrown)
    end
  end
  return promise
end

-- Most reads of a property of null are reads of a failed agent's answer.
function agents.null_hint(branch)
  while branch and not branch.failed_agent do
    branch = branch.parent
  end
  local result = branch and branch.failed_agent
  if result then
    return '. Agent "' .. result.name .. '" gave null because it failed: ' .. js.to_string(result.error)
  end
end

return agents
