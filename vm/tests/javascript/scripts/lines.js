// Short, middling and long strings take different paths, and so do interpreted and compiled code.
const next = randomFrom(5);
const pieces = ["a", "b", "ab", "found 1", " ", "\t", "\u00a0", "\u0085", "\u3000", "\ufeff", "É", "ß", "Σ", "İ", "漢", "🚀", "𐐀", "\ud83d", "\ude80", "\0"];
const texts = Array.from({ length: 400 }, (_, i) => Array.from({ length: i % 200 }, () => pieces[next(pieces.length)]).join(""));
const overTexts = (f) => digest(JSON.stringify(texts.map(f)));

check(() => overTexts((s) => [s.trim(), s.trimStart(), s.trimEnd(), s.slice(0, 2).trim()]));
check(() => overTexts((s) => [s.toLowerCase(), s.toUpperCase(), s.normalize("NFD")]));
check(() => overTexts((s) => Array.from({ length: s.length + 1 }, (_, i) => [s[i], s.charCodeAt(i), s.codePointAt(i)])));
check(() => overTexts((s) => [0, 1, 7, 8, 47, 48, 49, 120].map((i) => [s.slice(i), s.slice(-i), s.substr(i, i), s.indexOf("漢", i), s.lastIndexOf("b", i)])));

const patterns = [/ab/, /ab?/, /ab*/, /ab{0}/, /ab+/, /a{/, /found (\d)/, /b|É/, /é/i, /漢(?<=b.)/, /a🚀?/u, /🚀?a/u, /\ude80/, /a$/m, /(?:)/, /ab/y];
for (const { source, flags } of patterns) {
  const regexp = new RegExp(source, `${flags}g`);
  const from = (s, lastIndex) => [Object.assign(regexp, { lastIndex }).exec(s)?.index, regexp.lastIndex];
  check(() => [source, overTexts((s) => [s.replace(regexp, "<$&>"), from(s, 3), from(s, 150), from(s, 2 ** 40)])]);
}

const numbers = Array.from({ length: 3000 }, (_, i) => (next(200000) - 100000) / [8, 1000, 7, 1e9, 1e-3][i % 5]);
check(() => digest(numbers.map((n, i) => [n, n.toFixed(i % 4), n.toPrecision(1 + (i % 7)), n.toExponential(i % 3), Number(` ${n} `)]).join()));
check(() => [0, 9.9996, 0.15, 0.25, 0.35, 1.005, 5e-324].map((n) => [1, 2, 3, 100].map((count) => n.toPrecision(count)).join(" ")));
check(() => [Math.min(3, 2, 1), Math.max(1, NaN, 2), Math.min(0, 1, -0), Math.max(1, 2, undefined)]);
check(() => texts.slice(0, 120).map((a, n) => { const [b, c] = [texts[n + 1], texts[n + 2]]; let all = ""; for (let i = a.length; i >= -1; i--) all += [a[i], b.charAt(a.length - i), c.at(-i)]; return all; }).map(digest).slice(-3));
check(() => overTexts((s) => [[...s], s.split(""), [...Object(s)].length, Object(s)[3]]));
check(() => overTexts((s) => ["", "a", "🚀", "\ud83d", "\ude80", s, s + "a", s.slice(2, 5)].map((part) => [s.startsWith(part), s.endsWith(part), s.startsWith(part, 2), s.endsWith(part, 5)])));
check(() => overTexts((s) => [/\p{L}+/gu, /[^\p{L}\s]/gu, /.(?=\S)/gsu, /(?<=\P{Lu})./gu, /.*?\u{1F680}/gu, /\W*\ude80/gu, /[𐐨é]|ß|s/giu, /\B(?=(\w{2})+(?!\w))/g, /\0/g, /(?:)/gu].map((pattern) => s.replace(pattern, "<$&$1>"))));
check(() => overTexts((s) => ["$2-$1$$", "$0$3$01$10$", "$`$'", "$<x>$<y>$<", "$&$&"].map((to) => [s.replace(/(a)|(É)/g, to), s.replace(/(?<x>b)/, to), s.replaceAll("漢", to)])));
check(() => overTexts((s) => [encodeURI, encodeURIComponent].map((encode) => kindOf(() => [encode(s), decodeURI(encode(s)) === s, decodeURIComponent(s)]))));
