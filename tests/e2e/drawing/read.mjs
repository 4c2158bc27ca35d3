// Has the real tool read each file, and prints the text that it would show, by file.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(`${process.env.TOOLS}/`);
const { JSDOM } = require("jsdom");
const { window } = new JSDOM("", { pretendToBeVisual: true });
Object.assign(globalThis, { window, document: window.document, CSSStyleSheet: window.CSSStyleSheet });
// jsdom lays nothing out, and Mermaid only needs some size for each label.
window.SVGElement.prototype.getBBox = () => ({ x: 0, y: 0, width: 100, height: 20 });
window.SVGElement.prototype.getComputedTextLength = () => 100;
const { default: mermaid } = await import(require.resolve("mermaid"));
const graphviz = await (await import(require.resolve("@hpcc-js/wasm-graphviz"))).Graphviz.load();

/** @type {(markup: string, contentType: string) => string} */
const textOf = (markup, contentType) => new JSDOM(markup, { contentType }).window.document.documentElement.textContent;

/** @type {Record<string, (source: string) => Promise<string>>} */
const readers = {
  mermaid: async (source) => textOf((await mermaid.render("drawing", source)).svg, "text/html"),
  dot: async (source) => textOf(graphviz.dot(source), "image/svg+xml"),
  svg: async (source) => textOf(source, "image/svg+xml"),
};

const texts = {};
for (const file of process.argv.slice(2)) {
  texts[file] = await readers[file.split(".").at(-1)](readFileSync(file, "utf8"));
}
console.log(JSON.stringify(texts));
