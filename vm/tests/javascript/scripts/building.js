// Strings that grow long enough to be kept as ropes, which no script may notice.
const parts = Array.from({ length: 400 }, (_, index) => `é${index}😀,`);
const long = parts.join("");
check(() => [parts.reduce((text, part) => text + part), parts.reduceRight((text, part) => `${text}|${part}`, "")].map(digest));
check(() => digest(parts.reduce((text, part) => (text ? `${text}\n${part}` : part), "")));
check(() => digest(parts.reduce((text, part) => (text += part), 0) + parts.reduce(function (text, part) { text += part; return text; }, "")));
check(() => { const seen = []; parts.reduce((text, part) => (seen.push(typeof text, () => text), text + part), long); return [seen.at(-2), digest(seen[21]()), digest(seen.at(-1)())]; });
check(() => parts.reduce((text, part, index) => { try { return index > 398 ? [text].map(digest) : text + part; } finally { text += "x"; } }, ""));
check(() => { const own = { reduce: (add) => [add(add(long, "a"), "b"), add.call(own, long, "c")] }; return own.reduce((text, part) => text + part).map(digest); });
check(() => [parts.reduce(function (text, part) { return this ?? text + part; }), parts.reduce(function (text) { return text + arguments[0].length; }, long)].map(digest));
check(async () => digest(await parts.reduce(async (text, part) => (await text) + part, "")));
check(() => [[1, 2].reduce((sum, n) => sum + n), [1, 2].reduce((sum, n) => `${sum}${n}`), [1].reduce((sum) => sum + 1, {}), [1].reduce((sum = 5) => sum ?? 0, undefined)]);
check(() => { let text = { toString: () => long, valueOf: () => 1 }; const more = { toString: () => "s", valueOf: () => "v" }; text = `${text}${more}`; text = text + more; text = `${text}`; return [text.length, text.slice(-3)]; });
check(() => { let text = long; text = `${text}a${(text = "z")}${text.length}`; return text.slice(-4); });
check(() => { const byKey = {}; for (const [index, part] of parts.entries()) { byKey[index % 2] = (byKey[index % 2] || "") + part; byKey["k" + (index % 2)] ??= ""; byKey["k" + (index % 2)] += part; } return [digest(JSON.stringify(byKey)), digest(Object.values({ ...byKey }).join())]; });
check(() => { const calls = []; const box = { get text() { calls.push("get"); return long; }, set text(value) { calls.push(value.length); } }; box.text = `${box.text}a`; box.text ||= 1; box.text &&= "ab"; return calls; });
check(() => {
  const grown = () => { const lines = ["b", long, "c"]; for (const part of parts.slice(0, 3)) lines[1] += part; return lines; };
  const uses = [
    (a) => a, (a) => [...a], (a) => a.map(String), (a) => a.sort(), (a) => a.toSorted(), (a) => a.reverse(), (a) => a.slice(1), (a) => a.concat(a),
    (a) => [a.shift(), a.shift(), a], (a) => [a.pop(), a.pop(), a], (a) => (a.unshift(1), a), (a) => [a.splice(0, 2, 1), a], (a) => a.fill(0, 1),
    (a) => ((a.length = 1), a.push("d"), (a[1] += "e"), a), (a) => (delete a[1], (a[1] += "e"), a), (a) => ((a[1] = undefined), a), (a) => a.join(),
    (a) => [Object.freeze(a), kindOf(() => (a[1] += "e"))], (a) => structuredClone(a), (a) => a.indexOf(long + parts.slice(0, 3).join("")),
    (a) => Object.entries(a), (a) => Array.of(...a), (a) => [a].flat(), (a) => a.copyWithin(0, 1), (a) => [...new Set(a)], (a) => [a["1"], a[1].length],
  ];
  return uses.map((use) => digest(JSON.stringify(use(grown()))));
});
check(() => { const queue = Array.from({ length: 100 }, () => long); queue.shift(); queue[0] += "a"; queue[0] += "b"; return [queue.shift().slice(-2), queue.length]; });
check(() => { let text = long; const kept = []; for (let i = -5; i < 400; i++) { text += `${i}é${i / 4}${[i, null]}`; text += "n" + i + -0 + parts[i]; if (i % 99 === 0) kept.push(text.length); } return [digest(text), kept]; });
check(() => { const odd = { toString: () => "s", valueOf: () => "v" }; let text = long; text += "a"; text += `${odd}`; text += "" + odd + 1; text += ``; return text.slice(-6); });
check(() => { let text = long; text += "a"; text += `b${(text += "c").length}`; text += "d" + (text = "e"); return text.slice(-12); });
check(() => { let text = long; text += "a"; const error = kindOf(() => (text += `b${Symbol()}`)); text += `c${1}`; return [error, text.slice(-4)]; });
check(() => [1, null, undefined, [2], { valueOf: () => 3 }].map((total) => { total += `${4}`; total += "x" + 5; return total; }));
