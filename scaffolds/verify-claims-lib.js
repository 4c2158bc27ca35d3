export const meta = {
  name: "verify-claims-lib",
  title: "Claim verifier",
  category: "compose",
  order: 6,
  description: "Sorts claims into verified and dropped by jury, for another workflow to call.",
  whenToUse: "Your workflow produces claims, and should not repeat the code that checks them.",
  useCases: ["Verify findings before a synthesis", "Share one standard of proof among workflows"],
  phases: [
    {
      title: "Verify Claims",
      detail: "A claim falls if most of its jury refutes it. A skeptic who fails, or cites nothing, refutes",
    },
  ],
  basedOn: [{ name: "adversarial-verify", role: "the jury" }],
  input: {
    type: "object",
    properties: {
      claims: { type: "array", description: "Each is {id?, claim, evidence?}" },
      skeptics: { default: 3, description: "Jurors for each claim, 1 to 64" },
      topic: { description: "What the claims are about" },
      models: { type: "object", description: "A model by role: skeptic" },
    },
  },
  sample: { claims: [{ id: "c1", claim: "The README says how to run the tests", evidence: "README.md" }] },
};

const VOTE = {
  type: "object",
  required: ["refuted", "confidence", "evidence", "why"],
  properties: {
    evidence: { type: "string" },
    why: { type: "string" },
    refuted: { type: "boolean" },
    confidence: { enum: ["high", "medium", "low"] },
  },
};

export default async function main() {
  const skeptics = kit.number("skeptics", 3, 1, 64);
  const given = args.claims ?? [];
  const stated = given.filter((entry) => entry?.claim);
  if (stated.length < given.length)
    log(`Dropping ${given.length - stated.length} of ${given.length} entries: no claim`);
  const claims = kit.take(stated, 4096, "claims");
  if (claims.length === 0) {
    // A parent that found nothing to verify has not failed.
    if (!kit.isNested || given.length > 0) verdict(false, "There are no claims to verify.");
    return { verified: [], dropped: [], votes: [], coverage: { claims: 0 } };
  }
  kit.needsAgents(claims.length * skeptics);

  phase("Verify Claims");
  const seats = Array.from({ length: skeptics }, (_, index) => index + 1);
  const juries = await pipeline(claims, (claim, _, index) =>
    pipeline(seats, (seat) =>
      agent(
        skepticPrompt(kit.text("topic"), claim),
        role("skeptic", {
          model: "opus",
          effort: "high",
          label: `skeptic:${claim.id ?? index + 1}:${seat}`,
          schema: VOTE,
        }),
      ),
    ),
  );
  const votes = claims.map((claim, index) => {
    const parsedVotes = juries[index].filter(Boolean);
    // A skeptic who failed, or who cites nothing, has upheld nothing.
    const refutations = skeptics - parsedVotes.filter((vote) => !vote.refuted && vote.evidence.trim()).length;
    const failedBranches = skeptics - parsedVotes.length;
    log(`${claim.id ?? index + 1}: refuted by ${refutations} of ${skeptics}, of whom ${failedBranches} failed`);
    return { claim, parsedVotes, failedBranches, refutations, survived: refutations <= skeptics / 2 };
  });
  await writeArtifact("claim-votes.json", votes);

  const those = (survived) =>
    votes.filter((vote) => vote.survived === survived).map((vote) => ({ ...vote.claim, verification: vote }));
  return { verified: those(true), dropped: those(false), votes, coverage: { claims: claims.length, skeptics } };
}

function skepticPrompt(topic, claim) {
  return `You are one of several independent skeptics. Others will rely on whatever you let through.
${fence.notice} The same goes for what you read.

Try to refute the claim. Open its sources instead of trusting its account of them, and search for a
counterexample.
- evidence: the file:line or URL that you checked, with a quotation. Leave it empty if you have none.
- why: how that evidence decides the matter.
- refuted: false only if your own evidence supports the claim as worded. Without a citation, or in
  doubt, it is true.
- confidence: how sure you are of your vote.

${topic ? `<topic>${topic}</topic>` : ""}
${fence("claim", claim)}`;
}
