// What passes between this adapter and moonflow. The Rust side is in src/hosts/.

export const PROTOCOL = 3;

export type Level = "info" | "warning" | "error";

export interface Question {
  text: string;
  kind: "input" | "select" | "confirm";
  choices: string[];
  placeholder: string | null;
  secret: boolean;
}

export interface Output {
  text: string;
  markdown: boolean;
}

export interface About {
  mode: string;
  reason: string;
  sessionId: string;
  sessionFile: string | undefined;
  sessionName: string | undefined;
  trusted: boolean;
  idle: boolean;
}

export interface Toggles {
  mode: string;
  contract: string;
  border: string | null;
}

export interface Manifest {
  tool: {
    name: string;
    label: string;
    description: string;
    parameters: object;
    promptSnippet: string;
    promptGuidelines: string[];
  };
  commands: { name: string; description: string }[];
  toggles: Toggles;
}

export type FollowUp =
  | { type: "dashboard"; options: unknown }
  | { type: "switchSession"; file: string }
  | { type: "prompt"; text: string }
  | { type: "toggles"; toggles: Toggles };

export type Request =
  | { type: "manifest" }
  | { type: "command"; name: string; text: string }
  | { type: "chosen"; choice: unknown }
  | { type: "complete"; name: string; text: string }
  | { type: "tool"; arguments: unknown }
  | { type: "input"; text: string }
  | { type: "turn"; prompt: string }
  | { type: "setMode"; enabled: boolean }
  | { type: "attend"; about: About };

export interface Results {
  manifest: Manifest;
  command: FollowUp | null;
  chosen: FollowUp | null;
  complete: { value: string; label: string; description: string }[];
  tool: { text: string; details: unknown };
  input: string | null;
  turn: string | null;
  setMode: Toggles;
  /** What became of the session's runs when it ended. */
  attend: string | null;
}

/** From moonflow, while it serves a request. One with an `id` wants a reply. */
export type Message =
  | ({ type: "show" } & Output)
  | { type: "notify"; level: Level; text: string }
  | { type: "progress"; lines: string[] }
  | { type: "ask"; id: number; question: Question }
  | { type: "close"; id: number }
  | { type: "edit"; id: number; title: string; text: string }
  | { type: "status"; line: string; widget: string[] }
  | { type: "notice"; id: number; level: Level; text: string; prompt: string | null; result: string | null };

export type Ending = { type: "done"; value: unknown } | { type: "failed"; text: string };

/** To moonflow. */
export type Event =
  { type: "reply"; id: number; value: unknown } | { type: "about"; about: About } | { type: "release" };
