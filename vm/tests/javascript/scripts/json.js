check(() => JSON.stringify({ b: [undefined, () => 1, NaN, -0, 1e21], a: undefined, 2: new Date(0), s: "\"\\\n\x01\x7f😀\ud800\ud7a3" }));
check(() => JSON.stringify({ a: [], b: {}, c: [1, { d: null }], e: { f: undefined } }, null, 2));
check(() => [JSON.stringify({ a: 1, b: { a: 2, c: 3 } }, ["b", "a"], "é-"), JSON.stringify([1], (key, value) => (key ? key : value))]);
check(() => [undefined, Symbol(), new Map([[1, 2]]), Object("s"), Object(false), new Error("e"), /a/, new Uint8Array(2), { toJSON: (key) => [key] }].map((v) => JSON.stringify(v)));
check(() => { const a = { b: [{ c: { d: {} } }] }; a.b[0].c.d.e = a; return JSON.stringify(a); });
check(() => { const a = {}; a.self = a; return JSON.stringify({ a }); });
check(() => JSON.parse(' {"b": [1, -0, 1e999, 0.1e1, [], {}, [[null]]], "1": "\\ud800\\u00e9\\/\\n😀", "__proto__": false, "b ": true, "b": 2} '));
check(() => ["null", "false", '""', "-0", "[]", "[false, [true], 3]"].map((s) => JSON.parse(s)));
check(() => JSON.parse('{"a": [1, 2], "b": 3}', (key, value) => (value === 2 || key === "b" ? undefined : value)));
check(() => { let depth = 0; for (let v = JSON.parse("[".repeat(20000) + "]".repeat(20000)); v; v = v[0]) depth++; return depth; });
for (const text of [
  "", undefined, {}, "{", "{a:1}", '{"a"', '{"a":1,}', '{"a":1,"b" 2}', '{"a":1 "b"', "[1,]", "[1 2]", "[1", '"a', '"\n"', '"\\x"', '"\\u12g4"',
  "01", "-", "1.", "1e", "tru", "nul1", "{} x", "```json\n{\"verdict\": true}\n```", "Sure! Here is the JSON", '{"é😀": [1, 2, 3, 4], "next": oops, "more": 12345}',
  '{"first": 1, "second": x}', "'a'", "\ufeff{}", '["0123456",x,"0123456789"]',
]) check(() => JSON.parse(text));
check(() => {
  const rows = Array.from({ length: 2000 }, (_, id) => ({ id, [`k${id % 40}`]: `é"${"x".repeat(id % 300)}`, list: [id / 7, null] }));
  return digest(JSON.stringify(JSON.parse(JSON.stringify(rows, null, 1))));
});
