export const meta = {
  name: "tournament",
  title: "Tournament",
  category: "scaffold",
  order: 19,
  description: "Finds the best of many candidates by comparing them two at a time.",
  whenToUse: "Scores would be arbitrary, but it is easy to say which of two is better.",
  useCases: ["Pick a name, a headline or a design", "Choose among more drafts than fit in one prompt"],
  phases: [
    { title: "Seed", detail: "Take the candidates given, or else write one for each angle" },
    { title: "Bracket", detail: "Neighbours meet in pairs and the winners go on: n entrants take n − 1 matches" },
  ],
  basedOn: [{ name: "LLM-as-a-judge (Zheng et al., 2023)", role: "pairwise comparison, and its position bias" }],
  input: {
    type: "object",
    anyOf: [
      { required: ["candidates"] },
      { required: ["topic"] },
      { required: ["question"] },
      { required: ["q"] },
      { required: ["text"] },
    ],
    properties: {
      candidates: { type: "array", description: "The entrants, up to 8192" },
      topic: { description: "What they are for. Without candidates, one is written for each angle" },
      angles: { type: "array", description: "Up to 4096. Default: four" },
      models: { type: "object", description: "A model by role: seed, match" },
    },
  },
  sample: { topic: "A way to roll out database schema changes without downtime" },
};

const ANGLES = ["risk-first", "simplicity-first", "user-first", "cost-first"];

// Enough for 8192 entrants.
const MOST_ROUNDS = 13;

const VERDICT = {
  type: "object",
  required: ["winner", "why"],
  properties: { why: { type: "string" }, winner: { enum: [1, 2] } },
};

export default async function main() {
  const topic = kit.text("topic", "question", "q", "text");
  let candidates = kit.take(args.candidates ?? [], 8192, "candidates");

  phase("Seed");
  if (candidates.length === 0) {
    const brief = kit.need("topic", "question", "q", "text");
    const angles = kit.take(args.angles?.length ? args.angles : ANGLES, 4096, "angles");
    kit.needsAgents(2 * angles.length - 1);
    const seeds = await pipeline(angles, (angle) =>
      agent(seedPrompt(brief, angle), role("seed", { model: "sonnet", effort: "medium", label: `seed:${angle}` })),
    );
    candidates = seeds.flatMap((seed, index) => (seed ? [`[${angles[index]}] ${seed}`] : []));
    if (candidates.length < angles.length) log(`${angles.length - candidates.length} of ${angles.length} seeds failed`);
  }
  kit.needsAgents(candidates.length - 1);

  phase("Bracket");
  const entrants = candidates.map((candidate, index) => ({ id: index + 1, text: compact(candidate, Infinity) }));
  const transcript = [];
  let field = entrants;
  let round = 0;
  while (round < MOST_ROUNDS && field.length > 1) {
    round++;
    const matchesInRound = Math.floor(field.length / 2);
    const pairs = Array.from({ length: matchesInRound }, (_, at) => field.slice(2 * at, 2 * at + 2));
    const results = await pipeline(pairs, (pair, _, match) => play(topic, pair, round, match));
    const winners = pairs.map(([a, b], match) => {
      const { winner, why } = results[match] ?? { winner: a, why: "No valid verdict: the first of the pair advances." };
      if (!results[match])
        log(`Round ${round}, match ${match}: no valid verdict, so entrant ${a.id} advances unjudged`);
      transcript.push({ round, match, a: a.id, b: b.id, winner: winner.id, why });
      return winner;
    });
    const bye = field.slice(2 * pairs.length);
    field = [...winners, ...bye];
  }
  await writeArtifact("bracket.json", { entrants, rounds: round, transcript, championId: field[0]?.id ?? null });
  if (field.length === 0) return kit.giveUp("INSUFFICIENT_EVIDENCE: no entry was written.");
  return candidates[field[0].id - 1];
}

// Judges favour one position, so the order alternates.
async function play(topic, [a, b], round, match) {
  const shown = (round + match) % 2 === 1 ? [b, a] : [a, b];
  const verdict = await agent(
    matchPrompt(topic, shown),
    role("match", { model: "opus", effort: "high", label: `match:${round}:${match}`, schema: VERDICT }),
  );
  return verdict && { winner: shown[verdict.winner - 1], why: verdict.why };
}

function seedPrompt(topic, angle) {
  return `Write one entry for a contest, in which it will meet rival entries head to head.

Follow your angle where it leads, so that your entry differs from the others. Be concrete and
complete, and no longer than the topic needs. Reply with the entry alone.

<topic>${topic}</topic>
<angle>${angle}</angle>`;
}

function matchPrompt(topic, [first, second]) {
  return `You are judging one match between two entries. Prefer the one that is more correct, and then the
one that better serves its purpose. Order, length and what an entry says of itself count for nothing.
${fence.notice}

${topic ? `<purpose>${topic}</purpose>` : "Infer their purpose from the entries."}

${fence("entry 1", first.text)}

${fence("entry 2", second.text)}

Now give the deciding difference in "why", and 1 or 2 as "winner". There are no draws.`;
}
