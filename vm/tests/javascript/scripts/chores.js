// The work on text that Rust does in one call, with enough rounds for the loops to be compiled.

const TEXTS = ["", "a", ",", "a,b,,c,", "é,漢, 😀,\ud83d", "ab12 cd345  é6", "one\r\ntwo\n\nthree", "x".repeat(300) + ",é 7,b"];

function onEach(...actions) {
  const once = () => $show(actions.map((action) => TEXTS.map((text) => attempt(() => action(text)))));
  const first = once();
  for (let round = 0; round < 40; round++) if (once() !== first) return `round ${round} differs`;
  return first.replaceAll("x".repeat(100), "X").replaceAll('"x", '.repeat(20), "X");
}

const PATTERNS = [/,/, /\s*/, /(?:)/u, /(,)|(\d)/, /\r?\n/, /(?=b)/, /$/, /(?<=\w\w)(\d)/, /[é,]/v];
const flagged = (pattern, flags) => new RegExp(pattern, pattern.flags + flags);
const TEMPLATES = ["", "$&$$", "$`|$'", "$1$2$3$01$10$0$", "é$<n>$<m>$<n"];

check(() => onEach(...PATTERNS.slice(0, -1).map((pattern) => (text) => text.split(pattern))));
check(() => onEach(...[0, 1, 2, 3, -1].flatMap((limit) => [/(,)|(\d)/, ",", ", "].map((by) => (text) => text.split(by, limit)))));
check(() => onEach(...PATTERNS.flatMap((pattern) => ["g", "gy"].map((flags) => (text) => text.match(flagged(pattern, flags))?.join("|")))));
check(() => digest(onEach(...[...PATTERNS, /(?<n>\d)(?<o>z)?/].flatMap((pattern) => ["", "g", "y"].flatMap((flags) =>
  TEMPLATES.map((template) => (text) => text.slice(-20).replace(flagged(pattern, flags), template)))))));
check(() => digest(onEach(...["", ",", "é,", "\ude00"].flatMap((part) =>
  TEMPLATES.map((template) => (text) => [text.slice(-20).replace(part, template), text.slice(-20).replaceAll(part, template)])))));
check(() => [3, 16, 17, 300].map((count) => digest("abc é ".repeat(120).replace(RegExp("(.)(z)?".repeat(count).slice(0, -4), "g"), (...all) => all.slice(0, -1).join()))));
check(() => [/a/, /a/g, /a/y].map((pattern) => { pattern.lastIndex = 2; return ["aba".replace(pattern, "-"), pattern.lastIndex, "ba".search(pattern), pattern.lastIndex]; }));
check(() => [/a/, /a/g].map((pattern) => kindOf(() => "a".replace(Object.freeze(pattern), "b"))));
check(() => { const made = [0, 1].map(() => /a/g); made[0].test("a"); return [made[0] === made[1], made.map((it) => it.lastIndex)]; });

check(() => onEach(...[/(\w+)(\d{2})/, /^(a)?(,)?(.*?)(\d*)$/s, /(?:(a)|(é)|(x)){1,2}[^,]*/, /(\d{2,3})\s+(.)/, /([^,]*),\1/, /(?=(\w+))\1\d|(?!(a))e/, /[\s\S]*?(é|c)/]
  .map((pattern) => (text) => text.match(pattern)?.slice())));
check(() => [/\ud83d\u0041/u, RegExp("\\ud83d\\u{D83D}", "u"), /[\ud83d\u0041]/u, /\ud83d\ud83d\ude00/u, /\ud83d\ude00/u, /\\ud83d/u, /\uD83D\u0041/v]
  .map((pattern) => ["\ud83dA", "\ud83d\ud83d", "\ud83d😀", "\ud83d0041", "\\ud83d", "A"].map((text) => pattern.exec(text)?.[0])));

check(() => {
  const replaced = (object, key, get) => {
    const usual = Object.getOwnPropertyDescriptor(object, key);
    Object.defineProperty(object, key, { get, configurable: true });
    try { return kindOf(() => [..."aA".matchAll(/a/g)].join()); } finally { Object.defineProperty(object, key, usual); }
  };
  return [
    replaced(RegExp.prototype, "flags", () => "gi"), replaced(RegExp.prototype, "ignoreCase", () => true), replaced(RegExp.prototype, "global", () => false),
    replaced(RegExp, Symbol.species, () => function () { return /A/g; }), [..."aA".matchAll(/a/g)].join(),
  ];
});

// Positions in long text, taken forwards, backwards and in two texts by turns.
check(() => {
  const texts = ["é word 😀 ".repeat(400) + "漢".repeat(2000) + " end", "plain word ".repeat(400)], pattern = /\w+/g, places = [];
  for (const text of texts) for (let found; (found = pattern.exec(text)); ) places.push(found.index, pattern.lastIndex);
  for (let i = 3000; i > 0; i -= 7) places.push(texts[0].indexOf("word", i), texts[i % 2].lastIndexOf("d", i));
  return digest([places, [...texts[0].matchAll(/😀|end/g)].map((found) => found.index)].join());
});

const PLACES = [undefined, 0, 1, 2.9, 5, -1, -0.5, -3.5, 255, 400, -400, NaN, Infinity, -Infinity, 2 ** 32, "2", null];
check(() => digest(onEach((text) => PLACES.map((from) => PLACES.map((to) => text.slice(from, to) + "|" + text.substring(from, to)).join()).join())));
check(() => Array.from({ length: 26 }, (_, i) => ("é漢a".repeat(9).slice(0, i) + "x").length).join());
check(() => onEach((text) => `\u00a0\t${text}\u3000\ufeff\n`.trim(), (text) => `${text}àöø÷þÿµß«`.toUpperCase(), (text) => `${text}ÀÞ×ª«`.toLowerCase()));

check(() => ["0", "-0", "-0.5", "007", "1.", "1.2.3", "-", "", ".5", "0.1", "4.35", "999999999999999", "9007199254740993", "0.0000000000001", "1e3", "12é", "0x1f"]
  .map((text) => [Number(text), parseFloat(text), parseInt(text), parseInt(text, 16)]));
check(() => { const random = randomFrom(3); return digest(Array.from({ length: 3000 }, () => JSON.parse(`${random(1e7)}.${random(1e7)}`)).join()); });
check(() => [0, -0, 100, 1000, -1234567.8915, 1200.5, 0.0004, 1e21].map((x) => `${x.toLocaleString()} ${x.toLocaleString("en-US")}`));
check(() => ["a", "A", "ab", "aB", "Ab", "a b", "a-b", "a_b", "á", "a\u0301", "áb", "a10", "a9", "B", "", "é", "éa", "éB", "e\0f", "~", "漢a", "漢B"]
  .sort((a, b) => a.localeCompare(b)));
check(() => { const random = randomFrom(9), letters = ["a", "b", "é", "😀", "\uffff", "\0", ""];
  const word = () => letters[random(7)] + letters[random(7)] + letters[random(7)];
  return digest($show(Array.from({ length: 200 }, (_, count) => [...Array.from({ length: count }, word), undefined, , "z"].sort())));
});
check(() => onEach((text) => [text.padStart(5), text.padEnd(9, "é"), text.padStart(8, "😀-"), text.padEnd(4, "")].join("|")));
check(() => [0, 1, 20, 1023, 1024, -1, 0.5].map((exponent) => 2 ** exponent));

// Inner loops that mostly end after one round, whose closures each keep their own variable.
check(() => {
  const kept = [];
  let total = 0;
  outer: for (let i = 0; i < 3000; i++) {
    for (const [, digits] of `é #${i}${i % 50 ? "" : " #7 #8"}`.matchAll(/#(\d+)/g)) {
      if (digits === "7") continue outer;
      total += Number(digits);
    }
  }
  for (const part of ["a", "b"]) for (const key in { x: 1, y: 2 }) kept.push(() => part + key);
  return [total, kept.map((f) => f())];
});
