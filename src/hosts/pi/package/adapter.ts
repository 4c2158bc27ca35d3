// The state of one instance of the extension, which lasts until a reload or the session's end.

import type { ExtensionAPI, ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { EditorComponent } from "@earendil-works/pi-tui";
import { type Call, call } from "./call.ts";
import { showDashboard } from "./dashboard.ts";
import { extendEditor } from "./editor.ts";
import { invocation } from "./program.ts";
import type { About, FollowUp, Manifest, Request, Results, Toggles } from "./protocol.ts";
import { notify, notifyError, Screen, showToggles, tellLater, tellModel, tellWhatWaited } from "./screen.ts";

const TURN_START_PATIENCE_MS = 20_000;

interface Options {
  signal?: AbortSignal | undefined;
  onProgress?: (text: string) => void;
}

export class Adapter {
  /** For the callbacks that Pi gives none. */
  context: ExtensionContext | undefined;
  #toggles: Toggles;
  #reason = "startup";
  #attendant: Call<string | null> | undefined;
  #editor: EditorComponent | undefined;
  #isOpening = false;
  #onTurnStart: (() => void) | undefined;
  readonly #calls = new Set<Call<unknown>>();

  constructor(
    private readonly pi: ExtensionAPI,
    private readonly manifest: Manifest,
  ) {
    this.#toggles = manifest.toggles;
  }

  async request<R extends Request>(
    ctx: ExtensionContext,
    request: R,
    { signal, onProgress }: Options = {},
  ): Promise<Results[R["type"]]> {
    signal?.throwIfAborted();
    const pending = call(invocation(this.pi, ctx), request, new Screen(this.pi, ctx, onProgress));
    signal?.addEventListener("abort", pending.hangUp);
    this.#calls.add(pending);
    try {
      return await pending.result;
    } finally {
      this.#calls.delete(pending);
      signal?.removeEventListener("abort", pending.hangUp);
    }
  }

  start(ctx: ExtensionContext, reason: string): void {
    this.context = ctx;
    this.#reason = reason;
    if (!ctx.hasUI || this.#attendant) return;
    showToggles(ctx, this.#toggles);
    tellWhatWaited(this.pi, ctx);
    const request = { type: "attend", about: this.#about(ctx) } as const;
    this.#attendant = call(invocation(this.pi, ctx), request, new Screen(this.pi, ctx));
    this.#attendant.result.catch((error: unknown) => this.#report(error));
    if (ctx.mode !== "tui") return;
    extendEditor(ctx, {
      created: (editor) => {
        this.#editor = editor;
      },
      open: (subcommand) => void this.open(ctx, subcommand),
      border: () => this.#toggles.border,
    });
  }

  async stop(reason: string): Promise<void> {
    this.context = undefined;
    if (reason === "reload") this.#attendant?.send({ type: "release" });
    // The attendant goes last, so that it also cancels a run that was just being started.
    for (const calls of [[...this.#calls], this.#attendant ? [this.#attendant] : []]) {
      for (const pending of calls) pending.hangUp();
      await Promise.allSettled(calls.map((pending) => pending.result));
    }
    const words = await this.#attendant?.result.catch(() => null);
    if (words) tellLater(words, reason);
    this.#attendant = undefined;
  }

  turnStarted(ctx: ExtensionContext): void {
    this.#onTurnStart?.();
    this.refreshHeartbeat(ctx);
  }

  refreshHeartbeat(ctx: ExtensionContext): void {
    this.#attendant?.send({ type: "about", about: this.#about(ctx) });
  }

  /** For keys, which repeat while they are held. */
  async open(ctx: ExtensionContext, subcommand: string): Promise<void> {
    if (this.#isOpening) return;
    this.#isOpening = true;
    await this.command(ctx, "workflow", subcommand);
    this.#isOpening = false;
  }

  async command(ctx: ExtensionContext | ExtensionCommandContext, name: string, text: string): Promise<void> {
    try {
      const followUp = await this.request(ctx, { type: "command", name, text });
      if (followUp) await this.#follow(ctx, followUp);
    } catch (error) {
      // Pi itself would exit with 0, and a script would take failed work for done.
      if (this.context && !ctx.hasUI) process.exitCode = 1;
      this.#report(error);
    }
  }

  async setMode(enabled: boolean): Promise<void> {
    const ctx = this.context;
    if (!ctx) return;
    try {
      const toggles = await this.request(ctx, { type: "setMode", enabled });
      await this.#follow(ctx, { type: "toggles", toggles });
    } catch (error) {
      this.#report(error);
    }
  }

  /** False if the user has excluded the tool. */
  activateTool(): boolean {
    const { name } = this.manifest.tool;
    const active = this.pi.getActiveTools();
    if (!active.includes(name)) this.pi.setActiveTools([...active, name]);
    return this.pi.getActiveTools().includes(name);
  }

  requireTool(ctx: ExtensionContext): void {
    if (!this.activateTool()) notify(ctx, "warning", `${this.manifest.tool.name} is not available in this session.`);
  }

  async #follow(ctx: ExtensionContext | ExtensionCommandContext, followUp: FollowUp): Promise<void> {
    switch (followUp.type) {
      case "dashboard": {
        const choice = await showDashboard(ctx, invocation(this.pi, ctx), followUp.options);
        const next = choice ? await this.request(ctx, { type: "chosen", choice }) : null;
        if (next) await this.#follow(ctx, next);
        break;
      }
      case "switchSession":
        // Only a command may switch, so a key has to submit one.
        if ("switchSession" in ctx) await ctx.switchSession(followUp.file);
        else this.#editor?.onSubmit?.(`/workflow switch-session ${JSON.stringify(followUp.file)}`);
        break;
      case "prompt":
        this.requireTool(ctx);
        await this.#prompt(ctx, followUp.text);
        break;
      case "toggles":
        this.#toggles = followUp.toggles;
        showToggles(ctx, followUp.toggles);
        break;
    }
  }

  /** Without a UI, Pi exits as soon as the command returns. */
  async #prompt(ctx: ExtensionContext | ExtensionCommandContext, text: string): Promise<void> {
    tellModel(this.pi, text);
    if (ctx.hasUI || !("waitForIdle" in ctx)) return;
    // Pi still counts as idle for a moment, and does not say if the turn cannot start.
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, TURN_START_PATIENCE_MS);
      this.#onTurnStart = () => {
        clearTimeout(timer);
        resolve();
      };
    });
    await ctx.waitForIdle();
  }

  /** A context may not be used once its session has ended. */
  #report(error: unknown): void {
    if (this.context) notifyError(this.context, error);
  }

  #about(ctx: ExtensionContext): About {
    return {
      mode: ctx.mode,
      reason: this.#reason,
      sessionId: ctx.sessionManager.getSessionId(),
      sessionFile: ctx.sessionManager.getSessionFile(),
      sessionName: this.pi.getSessionName(),
      trusted: ctx.isProjectTrusted(),
      idle: ctx.isIdle(),
    };
  }
}
