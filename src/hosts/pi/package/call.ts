// One request to moonflow: a process, spoken to in lines of JSON.

import { spawn } from "node:child_process";
import { type Invocation, sessionId } from "./program.ts";
import { type Ending, type Event, type Message, PROTOCOL, type Request, type Results } from "./protocol.ts";

export interface Call<T> {
  result: Promise<T>;
  send(event: Event): void;
  /** Hears no more of it. Unless it was released first, moonflow cancels what it started. */
  hangUp(): void;
}

export interface Listener {
  hear(message: Message, send: (event: Event) => void): void;
  end(): void;
}

export function call<R extends Request>(
  { program, flags, options, mode }: Invocation,
  request: R,
  listener?: Listener,
): Call<Results[R["type"]]> {
  // Detached, so that the signal that ends Pi does not stop it from cancelling Pi's runs.
  const child = spawn(program, [...flags, "pi-request"], { ...options, detached: true });
  let isOpen = true;
  let ending: Ending | undefined;
  let stderr = "";

  const write = (value: object): void => {
    if (isOpen) child.stdin.write(`${JSON.stringify(value, wellFormed)}\n`);
  };
  const hangUp = (): void => {
    isOpen = false;
    child.stdin.end();
    listener?.end();
  };
  // A failure to write shows as the process's end.
  child.stdin.on("error", () => {});
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr += text;
  });
  const onData = byLine((line) => {
    const message = JSON.parse(line) as Message | Ending;
    if (message.type === "done" || message.type === "failed") ending = message;
    else if (isOpen) listener?.hear(message, write);
  });
  child.stdout.setEncoding("utf8").on("data", onData);

  const result = new Promise<Results[R["type"]]>((resolve, reject) => {
    child.on("error", (error) => {
      reject(new Error(`cannot start ${program} (${error.message}). Install it, then run: moonflow setup pi`));
    });
    child.on("close", (code, signal) => {
      if (ending?.type === "done") resolve(ending.value as Results[R["type"]]);
      else reject(new Error(ending?.text ?? (stderr.trim() || `moonflow ended with ${signal ?? code}`)));
    });
  });
  const columns = mode === "tui" ? (process.stdout.columns ?? 80) : undefined;
  write({ protocol: PROTOCOL, session: { id: sessionId, mode, columns }, request });
  return { result: result.finally(hangUp), send: write, hangUp };
}

/** Half of a surrogate pair is not text to moonflow. */
function wellFormed(_key: string, value: unknown): unknown {
  return typeof value === "string" ? value.toWellFormed() : value;
}

/** Only LF ends a line: readline would also split at U+2028, which JSON leaves as it is. */
function byLine(onLine: (line: string) => void): (chunk: string) => void {
  let unfinished = "";
  return (chunk) => {
    const [first = "", ...others] = chunk.split("\n");
    const lines = [unfinished + first, ...others];
    unfinished = lines.pop() ?? "";
    for (const line of lines) onLine(line);
  };
}
