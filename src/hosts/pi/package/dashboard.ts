// Hands the terminal to moonflow's dashboard, and takes it back.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Invocation, sessionId } from "./program.ts";
import { inTurn } from "./screen.ts";

/** Gives the subcommand of /workflow that is to follow, if the user chose something that only Pi can do. */
export async function showDashboard(
  ctx: ExtensionContext,
  { program, flags, options }: Invocation,
  commandLine: string[],
): Promise<string | undefined> {
  const folder = mkdtempSync(join(tmpdir(), "moonflow-"));
  const choice = join(folder, "choice");
  const run = async (): Promise<void> => {
    const all = [...flags, ...commandLine, "--session", sessionId, "--sequel-out", choice];
    const child = spawn(program, all, { ...options, stdio: ["inherit", "inherit", "pipe"] });
    const [[code], stderr] = await Promise.all([once(child, "close"), text(child.stderr)]);
    if (code !== 0) throw new Error(stderr.trim().replace(/^error: /, "") || "the dashboard was stopped");
  };
  try {
    await inTurn(() => withTerminal(ctx, run));
    // Without waiting, so that the very next key may open it again.
    return existsSync(choice) ? readFileSync(choice, "utf8").trim() : undefined;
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
