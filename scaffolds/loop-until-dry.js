export const meta = {
  name: "loop-until-dry",
  title: "Loop until dry",
  category: "scaffold",
  order: 12,
  description: "Searches in rounds, from several angles, until the rounds stop finding anything new.",
  whenToUse: "You need all of something, and do not know how many there are.",
  useCases: ["Find every use of a deprecated behaviour", "List the ways in which a service can lose data"],
  phases: [
    { title: "Discover", detail: "Search in rounds, until quietRounds in a row find nothing new" },
    { title: "Synthesize", detail: "Rank the items, and say how complete the list is" },
  ],
  basedOn: [{ name: "Saturation sampling", role: "stop when more searching adds nothing" }],
  input: {
    type: "object",
    anyOf: [{ required: ["target"] }, { required: ["scope"] }, { required: ["task"] }, { required: ["text"] }],
    properties: {
      target: { description: "What to find, and where" },
      finders: { default: 3, description: "Searches in each round, 1 to 6" },
      quietRounds: { default: 2, description: "Rounds in a row with nothing new that end the search, 1 to 100" },
      maxRounds: { default: 8, description: "1 to 1000" },
      models: { type: "object", description: "A model by role: finder, synthesis" },
    },
  },
  sample: { target: "Places in this repository where an error is silently swallowed" },
};

const STRATEGIES = [
  "Search for the names and phrases that an instance would contain, and their synonyms.",
  "Start at the entry points and follow the calls and the data inward.",
  "List the directories, and read in those where nothing has been found yet.",
  "Take each known item and look for its siblings: copies, callers and near variants.",
  "Look where people forget to: error paths, configuration, scripts and generated code.",
  "Read the tests, comments and documents for hints, then confirm each in the source.",
];

const FOUND = {
  type: "object",
  required: ["items"],
  properties: {
    items: {
      type: "array",
      items: {
        type: "object",
        required: ["id", "title", "evidence"],
        properties: { id: { type: "string" }, title: { type: "string" }, evidence: { type: "string" } },
      },
    },
  },
};

export default async function main() {
  const target = kit.need("target", "scope", "task", "text");
  const finders = kit.number("finders", 3, 1, 6);
  const quietRounds = kit.number("quietRounds", 2, 1, 100);
  const maxRounds = kit.number("maxRounds", 8, 1, 1000);
  kit.needsAgents(finders * maxRounds + 1);

  phase("Discover");
  const seats = Array.from({ length: finders }, (_, seat) => seat);
  const known = new Map();
  const rounds = [];
  let quiet = 0;
  for (let round = 1; round <= maxRounds; round++) {
    const seen = kit.clip(
      [...known.values()].map((item) => `${item.id}: ${item.title}`).join("\n"),
      4000,
      "known items",
    );
    const answers = await pipeline(seats, (seat) =>
      agent(
        finderPrompt(target, seen, STRATEGIES[((round - 1) * finders + seat) % STRATEGIES.length]),
        role("finder", { model: "haiku", effort: "low", label: `finder:${round}:${seat + 1}`, schema: FOUND }),
      ),
    );
    const before = known.size;
    for (const item of answers.flatMap((answer) => answer?.items ?? [])) {
      if (!known.has(item.id)) known.set(item.id, item);
    }
    const added = known.size - before;
    const failed = answers.filter((answer) => !answer).length;
    rounds.push({ round, added, failed });
    log(`Round ${round}: ${added} new, ${known.size} in all, ${failed} of ${finders} finders failed`);

    // A round in which nobody searched says nothing about what is left.
    if (added > 0) quiet = 0;
    else if (failed < finders) quiet++;
    if (quiet >= quietRounds) break;
  }
  const dry = quiet >= quietRounds;
  const items = [...known.values()];
  if (!dry) log(`Stopped at maxRounds (${maxRounds}), not dry: there may be more`);
  await writeArtifact("rounds.json", { dry, rounds, items });
  const nobodySearched = rounds.every((round) => round.failed === finders);
  if (nobodySearched) return kit.giveUp("INSUFFICIENT_EVIDENCE: every finder failed.");

  phase("Synthesize");
  return await agent(synthesisPrompt(target, items, rounds, dry), role("synthesis", { model: "opus", effort: "high" }));
}

function finderPrompt(target, seen, strategy) {
  return `You are one of several searchers trying to find every instance of something.
${fence.notice}

Report only instances that you have seen for yourself and that are not already known. An empty
list is a useful answer: it is how the search knows when to stop.
- id: where it is, as path:line of its first line, or else a short lower-case name. Another
  searcher who finds the same thing should arrive at the same id.
- title: what it is, in one line.
- evidence: a quotation, with its file:line or URL.

<target>${target}</target>
${fence("already known", seen || "nothing yet")}

Your way of searching: ${strategy}`;
}

function synthesisPrompt(target, items, rounds, dry) {
  return `You are writing up a search that was meant to be exhaustive.
${fence.notice}

<target>${target}</target>
It found ${items.length} items in ${rounds.length} rounds, in which ${rounds.reduce((sum, round) => sum + round.failed, 0)} searches failed.
${dry ? "It stopped because nothing new was turning up." : "It was cut off before it ran dry, so there may be more."}

${fence("items", kit.clip(items, 60_000, "the items"))}

Now list the items, most severe first, each with its evidence. Merge those that are one thing under
two ids, and set aside any whose evidence does not show what was sought. End by saying how complete
the list is: why the search stopped, how many searches failed, and whether the items were truncated.`;
}
