// Finds the moonflow program, and tells it about the session.

import { randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { basename, delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";

export const PACKAGE_DIR = dirname(fileURLToPath(import.meta.url));

const SESSION_ID = Symbol.for("moonflow/session-id");
const PERSONA_DIRS = Symbol.for("@pandi-coding-agent/pandi-personas/directories");
const shared = globalThis as { [SESSION_ID]?: string; [PERSONA_DIRS]?: string[] };

// Kept outside this module, which a reload replaces: the runs are found again by it.
shared[SESSION_ID] ??= `${Date.now().toString(36)}-${process.pid}-${randomBytes(4).toString("hex")}`;
export const sessionId: string = shared[SESSION_ID];

export interface Invocation {
  program: string;
  flags: string[];
  options: { cwd: string; env: NodeJS.ProcessEnv };
  mode: string;
}

/** Without a context, there is no session yet, and nothing of the project is trusted. */
export function invocation(pi: ExtensionAPI, ctx?: ExtensionContext): Invocation {
  const session = {
    model: ctx?.model && `${ctx.model.provider}/${ctx.model.id}`,
    effort: ctx && pi.getThinkingLevel(),
    programs: { pi: hostProgram() },
  };
  const personaDirs = [process.env.MOONFLOW_PERSONA_DIRS, ...(shared[PERSONA_DIRS] ?? [])];
  const env = {
    ...process.env,
    MOONFLOW_PI_SESSION: JSON.stringify(session),
    MOONFLOW_PERSONA_DIRS: personaDirs.filter(Boolean).join(delimiter),
  };
  return {
    program: process.env.MOONFLOW_PROGRAM || installedProgram() || "moonflow",
    flags: ctx?.isProjectTrusted() ? [] : ["--untrusted"],
    options: { cwd: ctx?.cwd ?? process.cwd(), env },
    mode: ctx?.mode ?? "print",
  };
}

/** The program that ran `moonflow setup pi`, or the one that a release's package holds. */
function installedProgram(): string | undefined {
  const marker = join(PACKAGE_DIR, ".moonflow-program");
  const path = existsSync(marker) ? readFileSync(marker, "utf8") : join(PACKAGE_DIR, "bin/moonflow");
  return existsSync(path) ? path : undefined;
}

/** This very Pi, unless it is embedded in another program. */
function hostProgram(): string | undefined {
  const candidates = [process.argv[1] ?? "", process.execPath];
  return candidates.find((path) => basename(path) === "pi" && existsSync(path));
}
