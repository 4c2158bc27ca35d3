// What Node has had only since version 22.
function* naturals(seen = []) { try { for (let n = 0; ; n++) yield n; } finally { seen.push("closed"); } }
const [odd, low] = [new Set([5, 1, 3]), new Set([1, 2, 3, 4])];
check(() => ["union", "intersection", "difference", "symmetricDifference", "isSubsetOf", "isSupersetOf", "isDisjointFrom"].map((name) => [odd[name](low), low[name](odd), odd[name](new Map([[3, 0]]))]));
check(() => kindOf(() => odd.union([1])));
check(() => [Object.groupBy([1, 2, 3], (n) => n % 2), Map.groupBy("aéa", (c, i) => (i ? c : undefined))]);
check(() => { const seen = []; return [naturals(seen).drop(1).filter((n) => n % 2).map((n, i) => [n, i]).flatMap((pair) => pair).take(5).toArray(), seen]; });
check(() => { const seen = []; return [naturals(seen).find((n) => n > 2), naturals(seen).some(Boolean), naturals(seen).every(Boolean), kindOf(() => naturals(seen).forEach(() => null.x)), seen]; });
check(() => [low.values().reduce((a, b, i) => a + b * i), low.values().reduce((a, b, i) => a + b * i, 0), kindOf(() => [].values().reduce(Math.max)), kindOf(() => naturals().take(-1))]);
check(() => { const seen = [], mapped = naturals(seen).map(String); return [mapped.next(), mapped.return(), mapped.next(), seen, String(mapped)]; });
check(() => [Iterator.from({ next: () => ({ value: 1 }) }).take(2).toArray(), [...Iterator.from("a😀")], "a1".matchAll(/\d/g).map((m) => m.index).toArray()]);
check(() => Promise.all([Array.fromAsync([Promise.resolve(1), 2], async (n) => n * 2), Array.fromAsync((async function* () { yield 1; })()), Array.fromAsync({ length: 1, 0: Promise.resolve(3) })]));
