// Loaded into each Pi agent. Pi itself needs its login and the network, so it stays outside the
// sandbox: moonflow is asked about each use of a tool, runs the commands, and masks the results.
// It imports nothing of Pi's, which would have to be compiled at each start.

import { connect } from "node:net";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

const { socket, token, runsShell } = JSON.parse(process.env.MOONFLOW_GUARD);
const FILE_TOOLS = ["read", "edit", "write", "grep", "find", "ls"];
const UNUSUAL_SPACES = /[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g;

/** One line of JSON each way. Closing the connection stops a command. */
function ask(request, signal) {
  return new Promise((accept, reject) => {
    const connection = connect({ path: socket, signal });
    const chunks = [];
    connection.on("data", (chunk) => chunks.push(chunk));
    connection.on("error", reject);
    connection.on("end", () => {
      try {
        const reply = JSON.parse(Buffer.concat(chunks));
        if ("Err" in reply) throw new Error(reply.Err);
        accept(reply.Ok);
      } catch (error) {
        reject(error);
      }
    });
    const wellFormed = (_, value) => (typeof value === "string" ? Buffer.from(value).toString() : value);
    const message = { token, worker: process.env.MOONFLOW_OWNER, request };
    connection.write(`${JSON.stringify(message, wellFormed)}\n`);
  });
}

/** Every file that some version of Pi may take a path to mean. */
function meanings(path, cwd) {
  const spellings = [path, path.replace(UNUSUAL_SPACES, " ")].flatMap((it) => [it, it.replace(/^@/, "")]);
  const expand = (it) => (it.startsWith("file://") ? fileURLToPath(it) : it.replace(/^~(?=\/|$)/, homedir));
  return new Set(spellings.map((it) => resolve(cwd, expand(it))));
}

export default function guard(pi) {
  pi.on("tool_call", async ({ toolName: tool, input }, { cwd }) => {
    try {
      if (tool === "powershell" && runsShell) throw new Error("Only bash runs in the sandbox.");
      const paths = FILE_TOOLS.includes(tool) ? meanings(String(input.path ?? ""), cwd) : [input.path];
      for (const path of paths) await ask({ check: { tool, arguments: { ...input, path } } });
    } catch (error) {
      return { block: true, reason: error.message };
    }
  });

  pi.on("tool_result", async ({ content, details }) => {
    try {
      return await ask({ mask: { content, details } });
    } catch (error) {
      // If a handler throws, Pi passes the result on as it is.
      return { content: [{ type: "text", text: error.message }], details: {}, isError: true };
    }
  });

  if (!runsShell) return;
  pi.registerTool({
    name: "bash",
    label: "bash",
    description:
      "Runs a bash command in the working directory, and gives its stdout and stderr. Of a long output " +
      "it gives the end, and the path of a file with all of it. Temporary files belong in $TMPDIR.",
    promptSnippet: "Run bash commands",
    parameters: {
      type: "object",
      properties: {
        command: { type: "string", description: "The command" },
        timeout: { type: "number", description: "A time limit in seconds" },
      },
      required: ["command"],
    },
    async execute(_id, parameters, signal) {
      return { content: [{ type: "text", text: await ask({ bash: parameters }, signal) }], details: {} };
    },
  });
}
