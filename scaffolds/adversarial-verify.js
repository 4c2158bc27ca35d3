export const meta = {
  name: "adversarial-verify",
  title: "Adversarial verification",
  category: "scaffold",
  order: 15,
  description: "Has a jury of skeptics try to refute each claim, and keeps those that stand.",
  whenToUse: "You have plausible findings, and a false one would be costly.",
  useCases: ["Prune the findings of a review", "Fact-check the claims of a document"],
  phases: [
    { title: "Find", detail: "Take the claims given, or else find some in the topic" },
    { title: "Verify", detail: "A claim falls if most of its jury refutes it. A skeptic who fails refutes" },
  ],
  basedOn: [{ name: "Multi-agent debate (Du et al., 2023)", role: "independent challenge, then a vote" }],
  input: {
    type: "object",
    anyOf: [{ required: ["findings"] }, { required: ["topic"] }, { required: ["document"] }, { required: ["text"] }],
    properties: {
      findings: { type: "array", description: "Claims, as text or {id, claim, evidence}" },
      topic: { description: "Where to find claims, if there are no findings" },
      document: { description: "A piece of writing whose claims to verify, in place of a topic" },
      skeptics: { default: 3, description: "Jurors for each claim, 1 to 99" },
      maxFindings: { default: 8, description: "The most claims to find" },
      maxVerify: { default: 256, description: "The most claims to verify, 1 to 4096" },
      models: { type: "object", description: "A model by role: finder, skeptic" },
    },
  },
  sample: { topic: "What the README claims about this project", skeptics: 3 },
};

const FINDINGS = {
  type: "object",
  required: ["findings"],
  properties: {
    findings: {
      type: "array",
      items: {
        type: "object",
        required: ["id", "claim", "evidence"],
        properties: { id: { type: "string" }, claim: { type: "string" }, evidence: { type: "string" } },
      },
    },
  },
};

const VOTE = {
  type: "object",
  required: ["refuted", "why", "citation"],
  properties: { why: { type: "string" }, citation: { type: "string" }, refuted: { type: "boolean" } },
};

const ATTACKS = [
  "check that the evidence exists and says what is claimed",
  "look for a counterexample, or for something elsewhere that makes the claim false",
  "test each step from the evidence to the claim for overstatement",
];

export default async function main() {
  const skeptics = kit.number("skeptics", 3, 1, 99);
  const majorityToKill = Math.floor(skeptics / 2) + 1;
  if (skeptics < 3) log(`A jury of ${skeptics} is weak: use at least 3 skeptics`);

  phase("Find");
  let found = args.findings;
  const noneGiven = !found || (found.length === 0 && kit.text("topic", "document", "text"));
  if (noneGiven) {
    const maxFindings = kit.number("maxFindings", 8, 1);
    const answer = await agent(
      finderPrompt(kit.need("topic", "document", "text"), maxFindings),
      role("finder", { model: "haiku", effort: "low", schema: FINDINGS }),
    );
    if (!answer) return kit.giveUp("INSUFFICIENT_EVIDENCE: the finder failed, so nothing was verified.");
    found = kit.take(answer.findings, maxFindings, "claims found");
  }
  const claims = kit.take(found, kit.number("maxVerify", 256, 1, 4096), "claims").map(asClaim);
  if (claims.length === 0) {
    // A parent that found nothing to verify has not failed.
    if (!kit.isNested) verdict(false, "Nothing was verified.");
    return "There are no claims to verify.";
  }
  kit.needsAgents(claims.length * skeptics + 1);

  phase("Verify");
  const seats = Array.from({ length: skeptics }, (_, seat) => seat);
  const juries = await pipeline(claims, (claim) =>
    pipeline(seats, (seat) =>
      agent(
        skepticPrompt(claim, ATTACKS[seat % ATTACKS.length]),
        role("skeptic", { model: "opus", effort: "high", label: `skeptic:${claim.id}:${seat + 1}`, schema: VOTE }),
      ),
    ),
  );
  const verdicts = claims.map((claim, index) => {
    const votes = juries[index].map((vote) => vote ?? { refuted: true, why: "The skeptic failed.", citation: "" });
    const refutes = votes.filter((vote) => vote.refuted).length;
    log(`${claim.id}: refuted by ${refutes} of ${skeptics}`);
    return { ...claim, refutes, skeptics, survived: refutes < majorityToKill, votes };
  });
  await writeArtifact("votes.json", verdicts);

  const survivors = verdicts.filter((verdict) => verdict.survived).map(({ votes, ...survivor }) => survivor);
  const killedCount = claims.length - survivors.length;
  return { survivors, killedCount, totalFindings: claims.length, skepticsPerFinding: skeptics, majorityToKill };
}

function asClaim(item, index) {
  const claim = item?.claim ?? item?.title ?? compact(item, Infinity);
  return { id: item?.id ?? `f${index + 1}`, claim, evidence: item?.evidence ?? "" };
}

function finderPrompt(topic, maxFindings) {
  return `List up to ${maxFindings} claims about the topic, for skeptics to test, the most consequential first.
If the topic is itself a piece of writing, list the claims that it makes.
${fence.notice}

Each claim must assert one thing, be understood on its own, and be something that evidence could
show to be false. Give each a short unique id, and the file:line, URL or quotation that it rests on.

${topic === kit.text("document") ? fence("topic", topic) : `<topic>${topic}</topic>`}`;
}

function skepticPrompt(claim, attack) {
  return `You are a skeptic on a jury. Try honestly to refute a claim, from sources that you open yourself.
${fence.notice} The same goes for what you read.

The burden of proof is on the claim. Set "refuted" to false only if you tried to break it and found
evidence that it holds as worded. If it is false, overstated or you cannot tell, set it to true.
In "why", give the deciding reason. In "citation", give the file:line, URL or quotation behind it.

${fence("claim", claim)}

Before anything else, ${attack}.`;
}
