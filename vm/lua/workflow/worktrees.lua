-- worktree and checkpoint, whose handles have methods that are calls too.

local arguments = require("workflow.arguments")
local branches = require("workflow.branches")
local js = require("core.js")
local requests = require("workflow.requests")

local worktrees = {}

local uses = {}

-- A resume finds its worktrees and checkpoints by name, so a name must not depend on timing.
function worktrees.unique_name(kind, wanted)
  local name = wanted or string.gsub("item" .. branches.current().path, "/", "-")
  local key = kind .. " " .. name
  uses[key] = (uses[key] or 0) + 1
  return uses[key] == 1 and name or name .. " #" .. uses[key]
end

local function optional_texts(value, what)
  if js.is_nullish(value) then
    return nil
  end
  local list, count = arguments.list(value, what)
  for at = 1, count do
    arguments.text(list[at], "Each of " .. what)
  end
  return value
end

local function nothing() end

local function send(kind, name, action, how)
  return (requests.send({ kind = kind, name = name, action = action }, how))
end

local function define(handle, method, body)
  js.hidden(handle, method, arguments.primitive(method, 0, body))
end

local function with_methods(tree, name)
  define(tree, "diff", function()
    return send("worktree", name, { ["do"] = "diff" })
  end)
  define(tree, "merge", function(given)
    local keep = js.truthy(arguments.options(given, "merge").keep)
    return send("worktree", name, { ["do"] = "merge", keep = keep })
  end)
  define(tree, "discard", function()
    return send("worktree", name, { ["do"] = "discard" }, { convert = nothing })
  end)
  return tree
end

function worktrees.open(name, action, from)
  action["do"], action.ignore = "open", action.ignore or js.new_array()
  return send("worktree", name, action, {
    site = from and from.site,
    trace = from and from.trace,
    convert = function(tree)
      return with_methods(tree, name)
    end,
  })
end

function worktrees.worktree(given)
  local options = arguments.options(given, "worktree")
  local setup = arguments.optional_text(options.setup, "worktree()'s setup")
  local name = worktrees.unique_name("worktree", arguments.optional_text(options.name, "worktree()'s name"))
  return worktrees.open(name, { setup = setup, ignore = optional_texts(options.ignore, "worktree()'s ignore") })
end

-- Discards a worktree that has no edits. Gives whether it is kept.
function worktrees.release(name, site)
  return send("worktree", name, { ["do"] = "release" }, { site = site })
end

function worktrees.checkpoint()
  local name, mark = worktrees.unique_name("checkpoint"), js.new_object()
  define(mark, "diff", function()
    return send("checkpoint", name, { ["do"] = "diff" })
  end)
  define(mark, "files", function()
    return send("checkpoint", name, { ["do"] = "files" })
  end)
  define(mark, "restore", function(files)
    return send("checkpoint", name, { ["do"] = "restore", files = optional_texts(files, "restore()'s files") })
  end)
  return send("checkpoint", name, { ["do"] = "mark" }, {
    convert = function()
      return mark
    end,
  })
end

return worktrees
