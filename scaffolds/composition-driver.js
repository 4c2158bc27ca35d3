export const meta = {
  name: "composition-driver",
  title: "Composition driver",
  category: "compose",
  order: 5,
  description: "Finds claims, hands them to the verify-claims-lib workflow, and sums up its verdicts.",
  whenToUse: "You want a model of a parent workflow that delegates one step to another.",
  useCases: ["Learn how workflow() is used", "Write a briefing from verified claims only"],
  phases: [
    { title: "Discover", detail: "Collect claims that can be tested" },
    { title: "Verify", detail: "Another workflow puts each claim to a jury" },
    { title: "Synthesize", detail: "Only the verified claims are stated as fact" },
  ],
  basedOn: [{ name: "verify-claims-lib", role: "the sub-workflow" }],
  input: {
    type: "object",
    anyOf: [{ required: ["topic"] }, { required: ["question"] }, { required: ["text"] }],
    properties: {
      topic: { description: "What to find claims about" },
      maxClaims: { default: 8, description: "1 to 20" },
      skeptics: { default: 3, description: "Jurors for each claim, 1 to 8" },
      models: { type: "object", description: "A model by role: claim-finder, composition-synthesis" },
    },
  },
  sample: { topic: "How this project handles errors" },
};

const CLAIMS = {
  type: "object",
  required: ["claims"],
  properties: {
    claims: {
      type: "array",
      items: {
        type: "object",
        required: ["id", "claim", "evidence"],
        properties: { id: { type: "string" }, claim: { type: "string" }, evidence: { type: "string" } },
      },
    },
  },
};

export default async function main() {
  const topic = kit.need("topic", "question", "text");
  const maxClaims = kit.number("maxClaims", 8, 1, 20);
  const skeptics = kit.number("skeptics", 3, 1, 8);
  kit.needsAgents(maxClaims * skeptics + 2);

  phase("Discover");
  const found = await agent(
    finderPrompt(topic, maxClaims),
    role("claim-finder", { model: "haiku", effort: "low", schema: CLAIMS }),
  );
  if (!found) return kit.giveUp("INSUFFICIENT_EVIDENCE: the claim finder failed, so nothing was verified.");
  const claims = kit.take(found.claims, maxClaims, "claims");
  if (claims.length === 0) return kit.giveUp("There are no claims to verify.");
  await writeArtifact("claims.json", claims);

  // The error of a failed verifier is left to end the run: nothing was verified, and a resume retries.
  phase("Verify");
  const verdicts = await workflow("verify-claims-lib", { claims, skeptics, topic });

  phase("Synthesize");
  return await agent(
    synthesisPrompt(topic, verdicts),
    role("composition-synthesis", { model: "opus", effort: "high" }),
  );
}

function finderPrompt(topic, maxClaims) {
  return `Investigate a topic, and state the most important things that are true of it, at most ${maxClaims}.

Skeptics will test each claim without seeing the others. So make each one specific, complete in
itself and no stronger than its evidence. Give it a short unique id, and as evidence the file:line
or URL where you saw it.

<topic>${topic}</topic>`;
}

function synthesisPrompt(topic, { verified, dropped }) {
  const brief = ({ claim, verification }) => ({
    claim,
    votes: verification.parsedVotes,
    failedSkeptics: verification.failedBranches,
  });
  return `You are writing a briefing from claims that a jury has tested.
${fence.notice}

<topic>${topic}</topic>
Verified: ${verified.length}. Dropped: ${dropped.length}.

${fence("verdicts", kit.clip({ verified: verified.map(brief), dropped: dropped.map(brief) }, 50_000, "the verdicts"))}

Now write the briefing. State as fact only the verified claims, the most important first, with their
citations. Then list the dropped claims and why each fell, keeping those that were shown to be
false apart from those whose skeptics failed or could not tell.`;
}
