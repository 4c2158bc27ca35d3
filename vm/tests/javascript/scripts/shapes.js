// Objects of a shape that comes often are made and read by functions written for it.

// What `action` gives the first time, and whether it gives the same once it is hot.
function often(action) {
  const first = $show(attempt(action));
  for (let round = 0; round < 400; round++) if ($show(attempt(action)) !== first) return `round ${round} differs`;
  return attempt(action);
}

const odd = () => ({ 'a"b\\': 1, "\n\0": undefined, é漢: null, "😀": false, "%s%1": "x", KEY: [], length: 2, end: 3 });
const wide = (count) => Object.fromEntries(Array.from({ length: count }, (_, i) => [`k${i}`, i]));
const holed = () => { const o = wide(30); delete o.k3; return o; };
const sources = [
  odd, () => ({}), () => ({ b: 1, 2: 2, a: 3, 1: 4 }), () => ({ a: 1, [Symbol.iterator]: 2 }), () => [7, 8], () => "é😀",
  () => ({ get a() { return 5; }, b: 6 }), () => Object.defineProperty({ a: 1 }, "b", { value: 2 }), () => Object.freeze({ a: 1 }),
  () => Object.assign(Object.create({ inherited: 1 }), { a: 2 }), () => "x1".match(/(?<a>x)(?<b>y)?/).groups, () => new Uint8Array(2),
  () => new Map([[1, 2]]), () => Object.assign(() => 1, { a: 1 }), () => JSON.parse('{"__proto__": 1, "a": 2}'), holed, () => 5, () => null,
];

check(() => sources.map((source) => often(() => ({ ...source() }))));
check(() => sources.map((source) => often(() => ({ z: 0, a: 0, ...source(), b: undefined, ["c" + 1]: 1, 0: 2, z: 3, ...{ y: 4 } }))));
check(() => sources.slice(0, -1).map((source) => often(() => { const { a, b = 9, ...rest } = source(); return [a, b, rest]; })));
check(() => often(() => { const { 0: a, ["b"]: b, c, c: d, ...rest } = { 0: 1, b: 2, c: 3, e: 4 }; return [a, b, c, d, rest]; }));
check(() => often(() => { const { ...rest } = odd(); return rest; }));
check(() => [Object.keys, Object.values, Object.entries].map((list) => sources.map((source) => often(() => list(source())))));
check(() => sources.map((source) => often(() => [JSON.stringify(source()), JSON.stringify([source()], null, 1)])));

check(() => often(() => { const a = { x: 1 }, log = []; return [{ ...a, y: (a.x = 2), ...a, z: log.push(a.x++) }, log, a]; }));
check(() => often(() => { const a = holed(), b = { ...a }; b.more = 1; delete b.k0; return [Object.keys(a).join(), Object.keys(b).join()]; }));
check(() => often(() => { const o = { ...{ a: 1 }, f: () => 1, g() { return super.toString === {}.toString; } }; return [o.f.name, o.g()]; }));
check(() => often(() => { const o = { ...{ a: 1 }, f: () => 1, __proto__: null }; return [o.f.name, Object.getPrototypeOf(o)]; }));
check(() => often(() => { const o = { ...{ a: 1 }, f: () => 1, ["g"]: () => 2 }; return [o.f.name, o.g.name]; }));
check(() => often(() => { const o = { text: "" }; for (let i = 0; i < 40; i++) o.text += "é long line\n"; return [{ ...o }.text, Object.values(o)[0]].map(digest); }));
check(() => often(() => { const copy = { ...Object.preventExtensions({ a: 1 }) }; copy.b = 2; return copy; }));
check(() => often(() => { const [a, , ...rest] = [1], [, ...more] = [1, undefined, false]; return [a, rest, more, [0, ...more, ...[, 1], 2]]; }));
check(() => often(() => { const keys = Object.keys(odd()); keys.push("more"); keys[0] = 1; return keys; }));
check(() => often(() => { const o = { a: { toJSON() { delete o.b; o.d = 4; return 1; } }, b: 2, c: () => 3, e: 5 }; return JSON.stringify(o); }));
check(() => often(() => [JSON.stringify(odd(), ["end", "KEY"]), JSON.stringify({ a: 1, b: 2 }, (key, value) => (key === "a" ? undefined : value))]));
check(() => often(() => { const o = { a: { b: {} } }; o.a.b.c = o; return JSON.stringify(o); }));

check(() => [
  JSON.stringify(odd()), '{"a":1,"b":2,"a":3}', '{"b":1,"1":2,"0":3}', '{"":1}', "{}", "[]", "[[],{},[[1]],[{}]]", '{"__proto__":{"a":[1]}}',
  '{"\\u0061":[1,{"a":[null,false]},"é\\n"],"b":{"c":{}},"d":[]}', "null", "false", '"\\ud83d"', '{"a":[1,{"b":2', '[{"a":1},]',
].map((text) => often(() => JSON.parse(text))));
check(() => [24, 25, 64, 65].map((count) => often(() => { const o = JSON.parse(JSON.stringify(wide(count))); o.x = 1; delete o.k1; return digest(JSON.stringify(o)); })));
check(() => digest(JSON.stringify(Array.from({ length: 3000 }, (_, i) => JSON.parse(`{"key${i % 700}":${i},"é":[${i}]}`)))));
check(() => { let depth = 0; for (let v = JSON.parse('[{"a":'.repeat(5000) + "0" + "}]".repeat(5000)); v; v = v[0].a) depth++; return depth; });
check(() => Array.from({ length: 20 }, (_, i) => ['"', "\\", "\x1f", "\ud83d", "😀", "\x7f é"].map((sign) => {
  const text = "x".repeat(i) + sign + "y".repeat(i % 9);
  return JSON.parse(JSON.stringify(text)) === text && JSON.stringify(text).length;
}).join()));

check(() => often(() => Object.keys({ ["01"]: 1, ["4294967295"]: 2, ["4294967294"]: 3, ["2026-01"]: 4, ["0"]: 5, ["1e3"]: 6, ["7é"]: 7, ["99999999999"]: 8 })));
check(() => often(() => [[...new Map([[undefined, false]])], [...[undefined, 1].entries()]]));
check(() => [Map.prototype.get, Map.prototype.has, Map.prototype.set, Set.prototype.has, Set.prototype.add].map((f) => attempt(() => f.call({}))));
