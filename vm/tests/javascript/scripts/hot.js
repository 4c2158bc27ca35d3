// Each runs often enough to be compiled, on values that change their kind along the way.
const VALUES = [0, -0, 1, -1, 7, 2.5, -2.5, 2 ** 31, -(2 ** 31), 2 ** 32 + 1, 2 ** 53, 1e21, NaN, Infinity, -Infinity, "", "3", "é", null, undefined, true, [], [2]];
const hot = (step) => digest($show(Array.from({ length: 400 }, (_, i) => kindOf(() => step(i - 300)))));
const pairs = (step) => {
  const out = [];
  for (let i = 0; i < 200; i++) out.push(step(i, 3));
  for (const a of VALUES) for (const b of VALUES) out.push(step(a, b));
  return digest($show(out));
};

check(() => [(a, b) => a + b, (a, b) => a - b, (a, b) => a * b, (a, b) => a / b, (a, b) => a % b, (a, b) => -a * +b].map(pairs));
check(() => [(a, b) => a | b, (a, b) => a << b, (a, b) => a >> b, (a, b) => a >>> b, (a, b) => ~a ^ b, Math.imul].map(pairs));
check(() => [(a, b) => a < b, (a, b) => !(a >= b), (a, b) => a == b, (a, b) => a !== b, (a, b) => (a > b ? a : b), Object.is].map(pairs));
check(() => [Math.min, Math.max, (a, b) => Math.min(a, b, 1), (a, b) => Math.round(a / b), (a, b) => Math.trunc(a / b), (a, b) => Math.ceil(a / b), (a, b) => Math.abs(a * b)].map(pairs));
check(() => [(a, b) => "<" + a + b + ">", (a, b) => a + b + "" + a + 1, (a, b) => `${a}${b}`, (a, b) => "héllo😀".slice(a, b), (a, b) => [1, 2, 3].slice(a, b), (a, b) => ({ [a]: b })[a]].map(pairs));
check(() => [(a, b) => new Set([a, b]), (a, b) => new Map([[a, 1]]).get(b), (a, b) => [a].includes(b), (a, b) => [a].indexOf(b), (a, b) => [a, b].sort(), (a, b) => [a, b].join(), (a, b) => JSON.stringify(a) + JSON.stringify([b])].map(pairs));
check(() => [(i) => -(i | 0), (i) => (i | 0) * 0, (i) => (i | 0) * -1, (i) => (i | 0) % 5, (i) => 0 / (i | 0), (i) => -(i & 3) + -(i & 1), (i) => (i >> 3) - (i >> 3), (i) => -"".length * i].map(hot));
check(() => [(i) => (i + 2147483600 | 0) + 100, (i) => (i << 23) * 4096, (i) => -(i << 31), (i) => Math.abs(i << 31), (i) => (i * 1e9 + 0.5) | 0, (i) => (i * 2 ** 45) >>> 0, (i) => (i + 0.5) & 255].map(hot));
check(() => [(i) => String(i * 1e12), (i) => `${i / 8}`, (i) => String(i * 0), (i) => (i / 7).toFixed(1), (i) => [5, 6][i * 0], (i) => [5, 6][i / 2], (i) => "añb"[i % 4], (i) => "a😀".charCodeAt(i % 5)].map(hot));
check(() => { let h = 5381, k = 0; const s = "añb😀".repeat(300); for (let i = 0; i < s.length; i++) { h = (h << 5) + h + s.charCodeAt(i); k = (k * 31 + s.codePointAt(i)) % 1000000007; } return [h, k]; });
check(() => { let h = 0x811c9dc5; for (let i = 0; i < 2000; i++) { h ^= i; h = (h * 16777619) >>> 0; h += (h << 1) + (h << 4) + (h << 24); } return h; });
check(() => { class A { get v() { return 1; } m() { return 2; } } const a = new A(); let t = 0; for (let i = 0; i < 900; i++) { if (i === 300) A.prototype.m = () => 5; if (i === 500) a.m = undefined; if (i === 700) Object.defineProperty(a, "v", { value: 9 }); t += a.v + (a.m?.() ?? 100); } return t; });
check(() => { const a = []; let t = 0; for (let i = 0; i < 900; i++) { a.push(i % 50 ? i : undefined); if (i === 400) delete a[3]; if (i === 600) a.length = 10; if (i % 7 === 0) a.shift(); if (i % 11 === 0) a.pop(); t += a[i % 9] ?? 0.5; } return [t, digest($show(a))]; });
check(() => { const o = {}, next = randomFrom(3); for (let i = 0; i < 3000; i++) { const key = next(3) ? "k" + next(40) : next(20); if (next(3)) o[key] = next(5) ? i : undefined; else delete o[key]; } return o; });
check(() => { const m = new Map(), next = randomFrom(4); for (let i = 0; i < 3000; i++) { const key = VALUES[next(21)]; m.delete(key); m.set(key, i); if (m.size > 9) m.delete(m.keys().next().value); } return m; });
check(() => { const o = { text: "" }, kept = []; let s = ""; for (let i = 0; i < 900; i++) { s += i % 3 ? "é" : i; o.text = o.text + i + "😀"; if (i % 100 === 0) kept.push(s, o.text.length, { ...o }); if (i === 500) s = s.slice(9); } return digest($show([kept, s, o])); });
check(() => { const fs = []; let t = 0; outer: for (let i = 0; i < 400; i++) for (const j of [1, 2, 3]) { try { if (j === i % 5) continue outer; if (i % 17 === j) throw j; fs.push(() => i * j); } catch (e) { t += e; } finally { t++; } } return [t, fs.reduce((sum, f) => sum + f(), 0)]; });
check(() => { const next = randomFrom(5); return digest($show([5, 31, 64, 65, 700].map((n) => Array.from({ length: n }, (_, i) => [next(9), i]).sort((a, b) => (a[0] > b[0] ? 1 : -1))))); });
check(() => { const text = "a1 é22 😀 ".repeat(40); return [/\d+/g, /\d*/g, /(?:)/gu, /(?<w>\w)|😀/dg, /[^ ]* /gy].map((re) => digest($show([...text.matchAll(re)].map((m) => [m.index, ...m, m.groups, m.indices])))); });
check(() => hot((i) => [[i, [i, ["a".replace("a", () => [i, JSON.stringify(`${i}"`)].join("|"))]]].join("-"), JSON.stringify({ toJSON: () => [i].join() })]));
check(() => { const grid = Array.from({ length: 70 }, () => new Array(70).fill(0)); for (let i = 1; i < 70; i++) for (let j = 1; j < 70; j++) grid[i][j] = Math.max(grid[i - 1][j], grid[i][j - 1], grid[i - 1][j - 1] + ((i * j) % 7 === 0)); return grid[69]; });
check(() => { const next = randomFrom(6), q = Array.from({ length: 300 }, (_, i) => i), steps = [() => q.shift(), () => q.shift(), () => q.pop(), () => q.at(-1), (i) => q.push(i % 9 ? i : undefined), (i) => q.push(i, i), (i) => (q[q.length] = i), () => q.find((x) => x > 99), (i) => (i % 40 ? q[2] : [q.slice(0, 3), q.indexOf(q[5]), q.splice(1, 1), q.reverse().length, q.unshift(i)])]; const seen = Array.from({ length: 3000 }, (_, i) => steps[next(steps.length)](i)); while (q.length) seen.push(q.shift(), q.pop()); return [digest($show(seen)), q]; });
check(() => { let s = "", n = 0; const o = { t: "" }; for (let i = 0; i < 400; i++) { s += (s ? "," : "") + i; o.t += o.t === "" ? "é" : ";"; if (!s || !o.t || s === "" || (o?.t && o.t !== "")) n++; } return [n, digest(s), digest(o.t), s && s.length, (s || 0).length]; });
check(() => { let s = "añ😀b".repeat(400); const seen = []; for (let i = 0; s; i++) { seen.push(s.slice(0, i % 60), s.at(i % 7), s.startsWith("b", i % 5)); s = s.slice(1 + (i % 9)); } return digest($show(seen)); });
