// moonflow's extension for Pi. It only registers and draws: moonflow parses, decides and words.

import { join } from "node:path";
import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { Adapter } from "./adapter.ts";
import { call } from "./call.ts";
import { OUTPUT_ENTRY, output } from "./components.ts";
import { invocation, PACKAGE_DIR } from "./program.ts";
import type { Manifest, Output } from "./protocol.ts";
import { notifyError } from "./screen.ts";

/** Another extension's `/effort ultracode` sends this. */
const MODE_EVENT = "pandi-dynamic-workflows:ultracode-mode";
const ROLL_CALL = "moonflow:roll-call";

export default async function moonflow(pi: ExtensionAPI): Promise<void> {
  if (isLoaded(pi)) return;
  let manifest: Manifest;
  try {
    manifest = await call(invocation(pi), { type: "manifest" }).result;
  } catch (error) {
    // Throwing would keep Pi from starting at all.
    pi.on("session_start", (_event, ctx) => notifyError(ctx, error));
    pi.registerCommand("workflow", { handler: async (_text, ctx) => notifyError(ctx, error) });
    return;
  }
  const adapter = new Adapter(pi, manifest);
  registerTool(pi, adapter, manifest);
  registerCommands(pi, adapter, manifest);
  registerRouting(pi, adapter);
  pi.registerEntryRenderer<Output>(OUTPUT_ENTRY, ({ data }) => data && output(data));
  pi.on("resources_discover", () => ({ skillPaths: [join(PACKAGE_DIR, "skills")] }));
  pi.on("session_start", (event, ctx) => adapter.start(ctx, event.reason));
  pi.on("session_shutdown", (event) => adapter.stop(event.reason));
  pi.on("agent_start", (_event, ctx) => adapter.turnStarted(ctx));
  pi.on("agent_settled", (_event, ctx) => adapter.refreshHeartbeat(ctx));
  pi.on("session_info_changed", (_event, ctx) => adapter.refreshHeartbeat(ctx));
}

/** Installed both for the user and for the project, the second copy would double every notice. */
function isLoaded(pi: ExtensionAPI): boolean {
  const roll = { isLoaded: false };
  pi.events.emit(ROLL_CALL, roll);
  if (roll.isLoaded) return true;
  const leave = pi.events.on(ROLL_CALL, (other) => {
    (other as typeof roll).isLoaded = true;
  });
  pi.on("session_shutdown", leave);
  return false;
}

function registerTool(pi: ExtensionAPI, adapter: Adapter, { tool }: Manifest): void {
  pi.registerTool({
    ...tool,
    parameters: tool.parameters as ToolDefinition["parameters"],
    executionMode: "sequential",
    async execute(_id, parameters, signal, onUpdate, ctx) {
      const onProgress = (text: string): void => onUpdate?.({ content: [{ type: "text", text }], details: {} });
      const request = { type: "tool", arguments: parameters } as const;
      const { text, details } = await adapter.request(ctx, request, { signal, onProgress });
      return { content: [{ type: "text", text }], details };
    },
  });
}

function registerCommands(pi: ExtensionAPI, adapter: Adapter, { commands }: Manifest): void {
  for (const { name, description } of commands) {
    pi.registerCommand(name, {
      description,
      handler: (text, ctx) => adapter.command(ctx, name, text),
      async getArgumentCompletions(text) {
        if (!adapter.context) return null;
        const items = await adapter.request(adapter.context, { type: "complete", name, text }).catch(() => []);
        return items.length ? items : null;
      },
    });
  }
  pi.registerShortcut("ctrl+alt+w", {
    description: "Open the workflow dashboard",
    handler: (ctx) => adapter.open(ctx, "dashboard"),
  });
}

function registerRouting(pi: ExtensionAPI, adapter: Adapter): void {
  pi.on("input", async (event, ctx) => {
    const text = event.source !== "extension" && (await adapter.request(ctx, { type: "input", text: event.text }));
    if (!text) return { action: "continue" };
    adapter.requireTool(ctx);
    return { action: "transform", text, ...(event.images && { images: event.images }) };
  });
  pi.on("before_agent_start", async (event, ctx) => {
    const rules = await adapter.request(ctx, { type: "turn", prompt: ("prompt" in event && event.prompt) || "" });
    return rules && adapter.activateTool() ? { systemPrompt: `${event.systemPrompt}\n\n${rules}` } : undefined;
  });
  pi.events.on(MODE_EVENT, (data) => {
    void adapter.setMode((data as { enabled?: unknown } | undefined)?.enabled !== false);
  });
}
