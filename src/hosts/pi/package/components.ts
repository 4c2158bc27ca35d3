// What Pi's TUI has no ready-made element for.

import { getMarkdownTheme, type Theme } from "@earendil-works/pi-coding-agent";
import { type Component, Input, Markdown, Text, truncateToWidth } from "@earendil-works/pi-tui";
import type { Output } from "./protocol.ts";

/** The kind of the session entries that hold a command's result. The model never sees them. */
export const OUTPUT_ENTRY = "moonflow-output";

export function output({ text, markdown }: Output): Component {
  // Agents wrote some of it, so a link shows its address and cannot be clicked.
  const theme = { ...getMarkdownTheme(), resolveLink: () => undefined };
  return markdown ? new Markdown(text, 1, 0, theme) : new Text(text, 1, 0);
}

/** Lines that are cut and not wrapped, so that the editor above them stays where it is. */
export function widget(lines: string[]): Component {
  return { render: (width) => lines.map((line) => truncateToWidth(` ${line}`, width, "…")), invalidate: () => {} };
}

export function secretInput(title: string, theme: Theme, done: (value: string | undefined) => void): Component {
  const input = new Input();
  input.onSubmit = done;
  input.onEscape = () => done(undefined);
  return {
    render: (width) => {
      const rule = theme.fg("border", "─".repeat(width));
      const dots = "•".repeat([...input.getValue()].length);
      const body = `${theme.fg("accent", title)}\n\n> ${dots}\n\n${theme.fg("dim", "enter submit  escape cancel")}`;
      return [rule, ...new Text(body, 1, 1).render(width), rule];
    },
    handleInput: (data) => input.handleInput(data),
    invalidate: () => {},
  };
}
