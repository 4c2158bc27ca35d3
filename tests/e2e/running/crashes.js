const arrivals = [];
const items = Array.from({ length: 6 }, (_, i) => `item${i}`);
await writeFile("log", "");
const results = await pipeline(
  items,
  async (item, _, index) => {
    const answer = await agent(`${item} [[delay ${(index * 7) % 11}]]`);
    arrivals.push(item);
    // The prompt depends on the order of arrival, so a resume that changes it pays again.
    return agent(`${answer} came after ${arrivals.slice(0, -1)}`);
  },
  async (answer, item) => {
    await appendFile("log", `${item}\n`);
    await bash(`echo ${item} >> steps`, { throwOnError: true });
    return answer;
  },
);
// No resume rewinds this file, so it shows every start of a command.
await parallel(items.map((item) => () => bash(`echo ${item} >> ~/starts`, { once: false, reads: [] })));
const won = await race([8, 0, 4].map((ms) => () => agent(`racer [[delay ${ms}]] [[reply ${ms}]]`)));
const nested = await parallel([1, 2].map((n) => () => workflow("child", { n, after: won.winner })));
return { arrivals, results, won, nested, log: await readFile("log") };
