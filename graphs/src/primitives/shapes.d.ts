type AgentItem = string | ({ prompt: string } & AgentOptions);
type Stage<T> = (previous: any, item: T, index: number) => unknown;

interface AgentResult {
  id: number;
  name: string;
  /** False if the agent failed, timed out or was cut short. */
  ok: boolean;
  /** Why it is not `ok`. */
  error?: string;
  /** The answer, whole. */
  output: string;
  /** With a `schema`: the parsed answer, and whether it was valid. */
  data?: any;
  schemaOk?: boolean;
  code: number;
  killed: boolean;
  timedOut?: boolean;
  outputEmpty?: boolean;
  /** The model stopped at its token limit. */
  outputTruncated?: boolean;
  outputChars: number;
  elapsedMs: number;
  queuedMs: number;
  model?: string;
  thinking?: string;
  /** Tokens over all its tries, and the cost in US dollars, which is null if it is unknown. */
  usage: { input: number; output: number; cacheRead: number; cacheWrite: number; cost: number | null };
  /** With `isolation: "worktree"`, if it changed anything. */
  worktree?: Worktree;
  /** The uses of tools that it was refused. */
  denials?: string[];
  /** The file that holds its prompt and answer. */
  artifactPath: string;
  /** These three are not enumerable, so `compact` leaves them out. */
  readonly prompt: string;
  readonly stdout: string;
  readonly stderr: string;
}

interface RaceResult<T> {
  status: "won" | "empty";
  winner: T | null;
  /** -1 if nothing won. */
  index: number;
  errors?: { index: number; error: string }[];
}

interface BashResult {
  ok: boolean;
  code: number;
  killed: boolean;
  elapsedMs: number;
  stdout: string;
  stderr: string;
}

interface Worktree {
  /** The project's folder in the copy. */
  path: string;
  /** A git branch that holds its edits, or null outside a repository. */
  branch: string | null;
  /** Its edits, as a patch. It is empty if there are none. */
  diff(): Promise<string>;
  /** Lands its edits in the project, all or none. It is then removed, unless `keep` is set. */
  merge(options?: { keep?: boolean }): Promise<MergeResult>;
  /** Removes it, with its edits. */
  discard(): Promise<void>;
}

interface MergeResult {
  ok: boolean;
  /** The files that the project has changed in the same places. The worktree now has them with conflict markers. */
  conflicts: string[];
  /** The files that the merge changed in the project. */
  files: string[];
  /** Ignored files that it changed and the project has too. These are saved as artifacts under `worktrees/`, and not merged. */
  setAside: string[];
}

interface Checkpoint {
  /** What the run has changed in the project since then, as a patch. */
  diff(): Promise<string>;
  /** The files that this is made of. */
  files(): Promise<string[]>;
  /** Takes that back, or only in these files. It leaves ignored files alone. */
  restore(files?: readonly string[]): Promise<{ files: string[] }>;
}

interface WorkflowEntry {
  name: string;
  description: string;
  scope: string;
  draft: boolean;
  /** Its `meta.input`, a JSON Schema. */
  input?: any;
}

interface CheckResult {
  ok: boolean;
  diagnostics: { severity: string; message: string; line: number; column: number }[];
  /** The diagnostics as `moonflow check` prints them. */
  text: string;
}

interface Limits {
  readonly concurrency: number;
  readonly maxAgents: number;
  readonly timeoutMs: number;
  readonly agentTimeoutMs: number;
  readonly syncTimeoutMs: number;
}

interface Budget {
  /** Null without a limit, and `remaining()` is then Infinity. */
  readonly total: number | null;
  spent(): number;
  remaining(): number;
}

declare namespace fence {
  const notice: string;
}

interface Kit {
  /** The first of these fields that the input has. */
  text(...names: string[]): string | undefined;
  /** The same, but throws a usage hint if it has none. */
  need(...names: string[]): string;
  /** A field of the input, floored and clamped; `fallback` if it is no number. */
  number(name: string, fallback: number, min: number, max?: number): number;
  /** The first `max` items. A cut is logged. */
  take<T>(items: readonly T[], max: number, what: string): T[];
  /** As `compact`. A cut is logged. */
  clip(value: unknown, maxChars: number, what: string): string;
  /** The paths that match a glob, a regular expression, or a preset such as "code" or "docs". */
  matching(paths: readonly string[], pattern?: string): string[];
  /** The input's `files` that exist, or else those that match its `pattern`. Of more than `max`, it takes those most worth reading. */
  files(max: number): Promise<{ files: string[]; leftOut: number; missing: string[] }>;
  /** A glob that matches only this path, for `reads`. */
  asGlob(path: string): string;
  /** The text as one word of a shell command, whatever it holds. */
  quote(word: string): string;
  /** Gives the verdict no, and gives back the reason, to be returned. */
  giveUp(reason: string): string;
  /** Whether another workflow has called this one. */
  readonly isNested: boolean;
  /** What a review looks for: a preset such as "security", or the text itself. */
  lens(nameOrText?: string): string;
  /** Sorts a panel's answers into completed, failed, empty and truncated, for a synthesis. */
  panel(names: readonly string[], answers: readonly unknown[], maxChars: number): Panel;
  /** Logs what to do if `count` is over `limits.maxAgents`. */
  needsAgents(count: number): void;
  /** Whether a check passed, with its exit code and the end of its output. */
  outcome(result: BashResult): { green: boolean; evidence: string };
}

interface Panel {
  completed: number;
  /** Those of the completed that do not start with INSUFFICIENT_EVIDENCE. */
  examined: number;
  failed: string[];
  empty: string[];
  truncated: string[];
  coverage: string;
  evidence: string;
  reports: { name: string; text: string }[];
}
