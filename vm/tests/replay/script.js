// Everything that it asks depends on the order of earlier results, on chance and on the clock.
const seen = [];
const note = (what) => seen.push([what, Math.random(), Date.now(), budget.spent()].join());
const ask = (what) => agent(`${what} after ${seen}`).finally(() => note(what));

const [stages, won] = await Promise.all([
  pipeline(
    [0, 1, 2, 3],
    (item) => ask(`first ${item}`),
    (answer, item) => (answer ? appendFile("log", `${item}`) : sleep(5)),
    (_, item) => (item % 2 ? workflow("child", seen.length) : ask(`second ${item}`)),
  ),
  race([() => ask("a").then(() => ask("b")), () => parallel([() => ask("c"), () => ask("d")]), () => sleep(9).then(() => 1)]),
]);
const batch = await agents(["x", "y", "z"], { settle: true });
return { seen, stages, won, batch, id: crypto.randomUUID() };
