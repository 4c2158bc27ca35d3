// Hands the terminal to moonflow's dashboard, and takes it back.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Invocation, sessionId } from "./program.ts";
import type { Ending } from "./protocol.ts";
import { inTurn } from "./screen.ts";

/** Gives what the user chose, if it is something that only Pi can do. */
export async function showDashboard(
  ctx: ExtensionContext,
  { program, flags, options }: Invocation,
  dashboardOptions: unknown,
): Promise<unknown> {
  const folder = mkdtempSync(join(tmpdir(), "moonflow-"));
  // It holds the request, and then the reply.
  const file = join(folder, "dashboard.json");
  const run = async (): Promise<void> => {
    writeFileSync(file, JSON.stringify({ session: sessionId, options: dashboardOptions }));
    const child = spawn(program, [...flags, "pi-dashboard", file], {
      ...options,
      stdio: ["inherit", "inherit", "pipe"],
    });
    const [[code], stderr] = await Promise.all([once(child, "close"), text(child.stderr)]);
    if (code !== 0) throw new Error(stderr.trim() || "the dashboard was stopped");
  };
  try {
    await inTurn(() => withTerminal(ctx, run));
    // Without waiting, so that the very next key may open it again.
    const ending: Ending = JSON.parse(readFileSync(file, "utf8"));
    if (ending.type === "failed") throw new Error(ending.text);
    return ending.value;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

async function withTerminal(ctx: ExtensionContext, use: () => Promise<void>): Promise<void> {
  let used: Promise<void> | undefined;
  await ctx.ui.custom<void>((tui, _theme, _keys, done) => {
    const restore = (): void => {
      process.stdin.setRawMode(false);
      tui.start();
      tui.requestRender(true);
      done();
    };
    tui.stop();
    // Or an Enter that is typed during either handover would arrive as a line break.
    process.stdin.setRawMode(true);
    used = use();
    used.then(restore, restore);
    return { render: () => [], invalidate: () => {} };
  });
  await used;
}
