// Adds to Pi's editor, or to another extension's: two keys, a border label and coloured words.

import { stripVTControlCharacters } from "node:util";
import { CustomEditor, type ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type EditorComponent, matchesKey } from "@earendil-works/pi-tui";

const KEYS = [
  ["down", "dashboard"],
  ["left", "sessions"],
] as const;
const WORDS = /(?<![\w/-])(?:ultracode|workflows?)(?![\w-])/gi;
const RAINBOW = [203, 209, 221, 114, 80, 75, 141];
const FRAME_MS = 120;

export interface EditorHooks {
  created(editor: EditorComponent): void;
  /** Runs a subcommand of /workflow. */
  open(subcommand: string): void;
  border(): string | null;
}

export function extendEditor(ctx: ExtensionContext, hooks: EditorHooks): void {
  const previous = ctx.ui.getEditorComponent();
  ctx.ui.setEditorComponent((tui, theme, keys) => {
    const editor = previous?.(tui, theme, keys) ?? new CustomEditor(tui, theme, keys, { embedWorkingStatus: true });
    const handleInput = withKeys(editor, hooks);
    const render = withPaint(editor, hooks, () => tui.requestRender());
    hooks.created(editor);
    return overlaid(editor, { handleInput, render });
  });
}

/**
 * The editor may be another extension's proxy that passes writes on, so it is never written to. For the same reason,
 * an extension that replaces one of these methods replaces it here.
 */
function overlaid(editor: EditorComponent, methods: Pick<EditorComponent, "handleInput" | "render">): EditorComponent {
  return new Proxy(editor, {
    get(target, key) {
      if (Object.hasOwn(methods, key)) return Reflect.get(methods, key);
      const value: unknown = Reflect.get(target, key);
      return typeof value === "function" ? value.bind(target) : value;
    },
    set: (target, key, value) => Reflect.set(Object.hasOwn(methods, key) ? methods : target, key, value),
  });
}

function withKeys(editor: EditorComponent, hooks: EditorHooks): EditorComponent["handleInput"] {
  return (data) => {
    const wasEmpty = editor.getText() === "";
    editor.handleInput(data);
    const subcommand = KEYS.find(([key]) => matchesKey(data, key))?.[1];
    if (subcommand && wasEmpty && editor.getText() === "") hooks.open(subcommand);
  };
}

function withPaint(editor: EditorComponent, hooks: EditorHooks, redraw: () => void): EditorComponent["render"] {
  const hasColours = process.stdout.isTTY && process.stdout.getColorDepth() >= 8;
  let nextFrame: NodeJS.Timeout | undefined;
  return (width) => {
    const [top = "", ...rest] = editor.render(width);
    const isAnimated = hasColours && editor.getText().search(WORDS) >= 0;
    clearTimeout(nextFrame);
    if (isAnimated) nextFrame = setTimeout(redraw, FRAME_MS).unref();
    return [labelled(top, hooks.border(), editor), ...(isAnimated ? rest.map(rainbow) : rest)];
  };
}

/** A border that already says something, such as how much is scrolled away, is left alone. */
function labelled(border: string, label: string | null, editor: EditorComponent): string {
  const rule = stripVTControlCharacters(border);
  const end = ` ${label} ──`;
  if (!label || !/^─+$/.test(rule) || rule.length < end.length + 4) return border;
  const line = rule.slice(end.length) + end;
  return editor.borderColor?.(line) ?? line;
}

function rainbow(line: string): string {
  const frame = Math.floor(Date.now() / FRAME_MS);
  const paint = (letter: string, at: number): string => `\x1b[38;5;${RAINBOW[(at + frame) % RAINBOW.length]}m${letter}`;
  return line.replace(WORDS, (word) => `${[...word].map(paint).join("")}\x1b[39m`);
}
