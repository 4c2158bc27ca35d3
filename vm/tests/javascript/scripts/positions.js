// Positions in texts of every size, asked for in any order, since each answer starts from the one before.

let seed = 5;
const next = (below) => (seed = (seed * 48271) % 2147483647) % below;
const PIECES = ["a", "bc ", "é", "漢字", "😀", "\ud83d", "plain words ", "\n"];

function textOf(length, pieces) {
  let text = "";
  while (text.length < length) text += pieces[next(pieces.length)];
  return text.slice(0, length);
}

function matchFrom(text, at) {
  const pattern = /字[^a]/g;
  pattern.lastIndex = at;
  return [pattern.exec(text)?.index, pattern.lastIndex];
}

const QUESTIONS = [
  (text, at) => text.charCodeAt(at),
  (text, at) => text.codePointAt(at),
  (text, at) => text[at]?.charCodeAt(0),
  (text, at) => digest(text.slice(at, at + next(600))),
  (text, at) => digest(text.slice(-at).substring(0, 9)),
  (text, at) => text.indexOf("é漢", at),
  (text, at) => text.lastIndexOf("😀a", at),
  (text, at) => text.startsWith("a", at),
  matchFrom,
];

// Each step stays, moves a little either way, or jumps to anywhere, the ends and beyond included.
function walk(texts) {
  const answers = [];
  let at = 0;
  for (let step = 0; step < 1500; step++) {
    const text = texts[next(texts.length)];
    const places = [at, at + 1, at - 1, at + next(600) - 300, next(text.length + 2), text.length - next(3), 64 * next(9)];
    at = Math.max(0, places[next(places.length)]);
    answers.push(QUESTIONS[next(QUESTIONS.length)](text, at));
  }
  return digest(answers.join());
}

const texts = [0, 63, 190, 256, 700, 3000, 4096, 4097, 12800, 20001].map((length) => textOf(length, PIECES));
for (const text of texts) check(() => walk([text]));
check(() => walk([textOf(9000, ["漢", "字"]), textOf(9000, ["a", "b"])]));
check(() => walk([500, 501, 502].map((length) => textOf(length, PIECES))));
check(() => walk(texts));
