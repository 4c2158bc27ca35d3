check(() => [Object.keys({ b: 1, 2: 1, a: 1, 1: 1, "-1": 1, "01": 1 }), Object.entries("é😀"), Object.assign({}, null, "ab", [7])]);
check(() => [[], null, () => {}, new Date(), /a/, new Map().keys(), JSON, Object(1), new Error()].map((v) => Object.prototype.toString.call(v)));
check(() => { const o = Object.freeze({ a: 1 }); return [() => (o.a = 2), () => (o.b = 2), () => delete o.a, () => Object.defineProperty(o, "a", { value: 2 })].map(attempt); });
check(() => [() => Object.keys(null), () => Object.fromEntries([1]), () => new Map([1]), () => Map(), () => new WeakMap().set(1), () => [1].map(), () => `${Symbol()}`].map(attempt));
check(() => Object.getOwnPropertyDescriptors({ a: 1, get b() {} }));
check(() => { function f(a, b) { return [this, a, b]; } const g = f.bind(1, 2); return [g(3), g.name, g.length, f.call(4, 5), f.apply(6, [7]), new g() instanceof Array]; });
check(() => { class A {} const B = A.bind(null); return [new B() instanceof A, new A() instanceof B]; });
check(() => { const e = new AggregateError([1], "m", { cause: 2 }); return [e.errors, e.cause, String(e), Object.keys(e), e.stack.split("\n")[0]]; });
check(() => { const o = {}; return [Reflect.set(o, "a", 1), Reflect.ownKeys(o), Reflect.has(o, "a"), Reflect.set(Object.freeze(o), "a", 2), Reflect.deleteProperty(o, "a"), Reflect.construct(Date, [5])]; });
check(() => new Map([[NaN, 1], [-0, 2], [undefined, 3], [null, false], [false, 5], ["0", 6], [NaN, undefined]]));
check(() => { const key = {}, map = new WeakMap([[key, false]]); return [map.get(key), map.has({}), map.get(undefined), map.has(NaN), map.delete(key), map.has(key)]; });
check(() => {
  const random = randomFrom(3), map = new Map(), seen = [];
  let cursors = [];
  for (let step = 0; step < 20000; step++) {
    const action = random(1000), key = random(60);
    if (action < 450) map.set(key, step);
    else if (action < 900) seen.push(map.delete(key));
    else if (action < 990) seen.push(cursors[key % 4]?.next().value, map.size, map.get(key));
    else if (action < 999) cursors = [map.entries(), ...cursors.slice(0, 3)];
    else map.clear();
  }
  return digest(JSON.stringify([seen, [...map]]));
});
check(() => { const mark = Symbol(); return ["a", "b", "c", mark, "d", "a"].map((key) => { const o = { a: 1, b: undefined, c: 3, [mark]: 4 }; delete o[key]; const rest = { ...o }; o.a = 5; return [o, rest, key in rest, Reflect.ownKeys(o).length]; }); });
check(() => { class Point { x = 1; y = 2; z = 3; } const [p, q, seen] = [new Point(), new Point(), []]; for (const key in p) { seen.push(key); delete p.y; } return [p, q, seen, p instanceof Point]; });
check(() => { const { groups } = /(?<a>.)(?<b>.)/.exec("xy"); delete groups.a; return [groups, Object.getPrototypeOf(groups), /(?<a>.)(?<b>.)/.exec("xy").groups]; });
