check(() => [[3, 1, 10, undefined, , 2].sort(), ["é", "😀", "\uffff", "Z", "a"].sort()]);
check(() => [Array(3).fill(0), Array(2), Array(1, 2), Array.of(7), Array.from({ length: 3 }, (_, i) => i * i)]);
check(() => [Array.from("a😀"), Array.from(new Map([[1, 2]])), Array(3).map(() => 1), Array(3).join("-")]);
check(() => [[1, [2, [3, [4]]], , 5].flat(), [1, [2, [3, [4]]]].flat(Infinity), [1, 2].flatMap((n) => [n, [n]])]);
check(() => [[NaN].includes(NaN), [NaN].indexOf(NaN), [,].includes(undefined), [0].indexOf(-0), [false].at(0)]);
check(() => { const a = [1, 2, 3, 4, 5]; return [a.splice(1, 2, "x"), a.splice(-1), a.splice(0, 0, 8, 9), a]; });
check(() => { const a = [1, , 3]; return [a.unshift(0), a.shift(), a.reverse(), a.pop(), a]; });
check(() => { const a = [1, 2, 3]; return a.map((n) => { a.pop(); return n; }); });
check(() => { const a = [1, 2]; a.push(a); return [a.join(), String([null, undefined, [1, [2]]])]; });
check(() => { class Stack extends Array {} return [Stack.from([1]), new Stack(1, 2).map(String), new Stack(2).slice()].map((s) => s instanceof Stack); });
check(() => [[1, 2, 3].with(-1, 0), [3, 1].toSorted(), [1, , 2].toReversed(), [1, 2, 3].toSpliced(1, 1, 7, 8)]);
check(() => [[1, 2, 3].reduce((a, b) => a + b), ["a", "b"].reduceRight((a, b, i) => a + b + i, "")]);
check(() => [[].reduce, [].sort, [].map, [].with].map((f) => attempt(() => f.call([], f === [].reduce ? Math.max : 3))));
check(() => [attempt(() => Array(-1)), attempt(() => Object.freeze([1]).push(2)), attempt(() => Array.from(null))].map((e) => e.name));
check(() => { const a = Array.from({ length: 100000 }, (_, i) => i), b = []; b.push(...a); return [Math.max(...a), b.length, [].concat(...a).length, String.fromCharCode(...a).length]; });

// A long queue, mixed with everything else that an array can do.
check(() => {
  const random = randomFrom(5), queue = Array.from({ length: 3000 }, (_, i) => i), seen = [];
  const actions = [
    () => queue.shift(), () => queue.push(undefined), () => queue[random(50)], () => queue.at(-1), () => queue.pop(),
    () => (queue[random(50)] = -1), () => queue.indexOf(-1), () => queue.slice(0, 2), () => 0 in queue,
    () => queue.unshift(1), () => [...queue].length, () => Object.keys(queue).length, () => queue.length--,
    () => JSON.stringify(queue).length, () => Array.isArray(queue), () => queue.push(1, 2), () => queue[queue.length],
  ];
  for (let step = 0; step < 1500; step++) seen.push(actions[random(3) ? random(2) : random(actions.length)]());
  return digest(JSON.stringify([seen, queue]));
});

// The same comparisons in the same order, so that a careless comparator gives the same result.
for (const size of [5, 40, 70, 300, 2500]) {
  check(() => [3, 1000].flatMap((spread) => [0, 1].map((isRagged) => {
    const random = randomFrom(size), calls = [];
    const items = Array.from({ length: size }, (_, id) => ({ id, n: isRagged ? (id % 211) * 9 + random(spread) : random(spread) }));
    const careless = [(a, b) => (a.n > b.n ? 1 : -1), (a, b) => a.n > b.n, () => random(3) - 1];
    const orders = [(a, b) => (calls.push(a.id, b.id), a.n - b.n), ...careless].map((compare) => items.toSorted(compare));
    return digest(JSON.stringify([calls, orders]));
  })));
}
