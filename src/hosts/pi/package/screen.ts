// Draws moonflow's messages with Pi's UI.

import { Writable } from "node:stream";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Listener } from "./call.ts";
import { OUTPUT_ENTRY, secretInput, widget } from "./components.ts";
import type { Event, Level, Message, Question, Toggles } from "./protocol.ts";

let lastTurn: Promise<unknown> = Promise.resolve();

/** Dialogs and the dashboard each need the keyboard, so they take turns. */
export function inTurn<T>(use: () => Promise<T>): Promise<T> {
  const turn = lastTurn.then(use);
  lastTurn = turn.catch(() => {});
  return turn;
}

export function notify(ctx: ExtensionContext, level: Level, text: string): void {
  if (ctx.hasUI) ctx.ui.notify(text, level);
  else if (level !== "info") process.stderr.write(`${text}\n`);
  // Pi points `process.stdout.write` at stderr.
  else if (ctx.mode === "print") Writable.prototype.write.call(process.stdout, `${text}\n`, "utf8");
}

export function notifyError(ctx: ExtensionContext, error: unknown): void {
  notify(ctx, "error", error instanceof Error ? error.message : String(error));
}

export function showToggles(ctx: ExtensionContext, toggles: Toggles): void {
  ctx.ui.setStatus("moonflow-mode", toggles.mode);
  ctx.ui.setStatus("moonflow-mode-contract", toggles.contract);
}

export function tellModel(pi: ExtensionAPI, text: string): void {
  pi.sendUserMessage(text, { deliverAs: "followUp" });
}

/** Not in the user's name, since agents wrote some of it. */
function wakeModel(pi: ExtensionAPI, content: string): void {
  const message = { customType: "moonflow-result", content, display: false };
  pi.sendMessage(message, { triggerTurn: true, deliverAs: "followUp" });
}

const PARTING_WORDS = Symbol.for("moonflow/parting-words");
// Kept outside this module, which the next session loads afresh.
const shared = globalThis as { [PARTING_WORDS]?: string | undefined };

/** A session that has ended has no screen, so its last words wait for the next one, or for the exit. */
export function tellLater(text: string, reason: string): void {
  if (reason === "quit") process.once("exit", () => process.stderr.write(`${text}\n`));
  else shared[PARTING_WORDS] = text;
}

export function tellWhatWaited(pi: ExtensionAPI, ctx: ExtensionContext): void {
  const text = shared[PARTING_WORDS];
  shared[PARTING_WORDS] = undefined;
  if (text && ctx.mode === "tui") pi.appendEntry(OUTPUT_ENTRY, { text, markdown: false });
  else if (text) notify(ctx, "warning", text);
}

/** Listens to one request. */
export class Screen implements Listener {
  readonly #dialogs = new Map<number, AbortController>();

  constructor(
    private readonly pi: ExtensionAPI,
    private readonly ctx: ExtensionContext,
    private readonly onProgress?: (text: string) => void,
  ) {}

  hear(message: Message, send: (event: Event) => void): void {
    const { ui, mode } = this.ctx;
    switch (message.type) {
      case "show":
        // The TUI dims a notification, and replaces it with the next.
        if (mode === "tui") this.pi.appendEntry(OUTPUT_ENTRY, message);
        else notify(this.ctx, "info", message.text);
        break;
      case "notify":
        notify(this.ctx, message.level, message.text);
        break;
      case "progress":
        this.onProgress?.(message.lines.join("\n"));
        break;
      case "ask":
        this.#ring();
        this.#open(message.id, send, (signal) => this.#ask(message.question, signal));
        break;
      case "edit":
        this.#open(message.id, send, () => ui.editor(message.title, message.text));
        break;
      case "close":
        this.#dialogs.get(message.id)?.abort();
        break;
      case "status":
        ui.setStatus("moonflow", message.line);
        this.#showWidget(message.widget);
        break;
      case "notice":
        this.#ring();
        // With no await in between, a reload comes either before all of this or after it.
        if (mode === "tui" && !message.prompt)
          this.pi.appendEntry(OUTPUT_ENTRY, { text: message.text, markdown: true });
        else notify(this.ctx, message.level, message.text);
        if (message.prompt) wakeModel(this.pi, `${message.prompt}\n\n${message.result}`);
        send({ type: "reply", id: message.id, value: true });
        break;
    }
  }

  end(): void {
    for (const dialog of this.#dialogs.values()) dialog.abort();
  }

  #ring(): void {
    if (this.ctx.mode === "tui") process.stdout.write("\x07");
  }

  #showWidget(lines: string[]): void {
    const { ui, mode } = this.ctx;
    const options = { placement: "belowEditor" } as const;
    if (lines.length && mode === "tui") ui.setWidget("moonflow", () => widget(lines), options);
    else ui.setWidget("moonflow", lines.length ? lines : undefined, options);
  }

  #open(id: number, send: (event: Event) => void, show: (signal: AbortSignal) => Promise<unknown>): void {
    const dialog = new AbortController();
    this.#dialogs.set(id, dialog);
    inTurn(async () => {
      const value = dialog.signal.aborted ? undefined : await show(dialog.signal);
      this.#dialogs.delete(id);
      // A withdrawn dialog looks like a dismissed one, but nobody dismissed it.
      if (!dialog.signal.aborted) send({ type: "reply", id, value: value ?? null });
    }).catch((error: unknown) => notifyError(this.ctx, error));
  }

  #ask({ kind, text, choices, placeholder, secret }: Question, signal: AbortSignal): Promise<unknown> {
    const { ui, mode } = this.ctx;
    if (kind === "select") return ui.select(text, choices, { signal });
    if (kind === "confirm") return ui.confirm(text, placeholder ?? "", { signal });
    if (!secret || mode !== "tui") return ui.input(text, placeholder ?? undefined, { signal });
    return ui.custom<string | undefined>((_tui, theme, _keys, done) => {
      signal.addEventListener("abort", () => done(undefined));
      return secretInput(text, theme, done);
    });
  }
}
