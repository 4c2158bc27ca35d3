-- The primitives that are one request each: questions, the shell, files and the catalog.

local arguments = require("workflow.arguments")
local js = require("core.js")
local requests = require("workflow.requests")
local text = require("workflow.text")

local effects = {}

local function send(call, how)
  return (requests.send(call, how))
end

function effects.ask(question, given)
  local options, signal = arguments.options(given, "ask")
  question = arguments.text(question, "ask()'s question")
  return send({ kind = "ask", question = question, options = options }, { signal = signal })
end

function effects.bash(command, given)
  local options, signal = arguments.options(given, "bash")
  local throws = js.truthy(arguments.take(options, "throwOnError"))
  command = arguments.text(command, "bash()'s command")
  return send({ kind = "bash", command = command, options = options }, {
    signal = signal,
    convert = function(result, request)
      if throws and not result.ok then
        local output = result.stderr ~= "" and result.stderr or result.stdout
        local heading = "Command failed (" .. js.to_string(result.code) .. "): " .. command
        js.throw(requests.error(request, heading .. "\n" .. output))
      end
      return result
    end,
  })
end

function effects.readFile(path, encoding)
  if arguments.is_options(encoding) then
    encoding = encoding.encoding
  end
  local as_text = js.is_nullish(encoding) or encoding == "utf8" or encoding == "utf-8"
  return send({ kind = "readFile", path = arguments.text(path, "readFile()'s path"), asText = as_text }, {
    convert = function(data)
      local bytes = not as_text and require("web.bytes")
      return bytes and bytes.decode(bytes.from_base64(data.base64), encoding) or data.text
    end,
  })
end

local function as_data(value)
  if type(value) == "string" then
    return { text = value }
  end
  local bytes = require("web.bytes")
  return bytes.is_bytes(value) and { base64 = bytes.to_base64(value) } or nil
end

local function writer(kind, field, fallback)
  return function(place, value)
    local call = { kind = kind, data = as_data(value) or fallback and fallback(value) }
    call[field] = arguments.text(place, kind .. "()'s " .. field)
    if not call.data then
      arguments.refuse(kind .. "()'s data", "a string or bytes", value)
    end
    return send(call)
  end
end

effects.writeFile = writer("writeFile", "path")
effects.appendFile = writer("appendFile", "path")
effects.appendArtifact = writer("appendArtifact", "name")
effects.writeArtifact = writer("writeArtifact", "name", function(value)
  return { text = text.json(value) .. "\n" }
end)

function effects.listFiles(dir, given)
  dir = js.is_nullish(dir) and "." or arguments.text(dir, "listFiles()'s directory")
  return send({ kind = "listFiles", dir = dir, options = (arguments.options(given, "listFiles")) })
end

function effects.listWorkflows()
  return send({ kind = "listWorkflows" })
end

function effects.checkWorkflow(source)
  return send({ kind = "checkWorkflow", source = arguments.text(source, "checkWorkflow()'s source") })
end

return effects
