export const meta = {
  name: "judge-escalate",
  title: "Judge and escalate",
  category: "scaffold",
  order: 18,
  description: "Picks the best of several answers, and pays for more only while the judge is unsure.",
  whenToUse: "A question has several defensible answers, and you cannot tell in advance how hard it is.",
  useCases: ["Choose a design", "Decide how to fix a tricky bug"],
  phases: [
    { title: "Generate", detail: "Add one candidate for each angle" },
    { title: "Judge", detail: "Pick the best so far. Any doubt pays for another round" },
    { title: "Synthesize", detail: "Build the answer on the winner" },
  ],
  basedOn: [{ name: "LLM-as-a-judge (Zheng et al., 2023)", role: "best of N by a model's verdict" }],
  input: {
    type: "object",
    anyOf: [{ required: ["question"] }, { required: ["q"] }, { required: ["text"] }],
    properties: {
      question: { description: "What to answer" },
      angles: { type: "array", minItems: 1, description: "One candidate each in every round, up to 8. Default: three" },
      maxEscalations: { default: 2, description: "Extra rounds, 0 to 10" },
      models: { type: "object", description: "A model by role: cand, judge, synthesis" },
    },
  },
  sample: { question: "How should a public API limit each customer's request rate?" },
};

const VERDICT = {
  type: "object",
  required: ["winner", "confidence", "why"],
  properties: { why: { type: "string" }, winner: { type: "integer" }, confidence: { enum: ["high", "medium", "low"] } },
};

export default async function main() {
  const question = kit.need("question", "q", "text");
  const angles = kit.take(args.angles ?? ["risk-first", "simplicity-first", "user-first"], 8, "angles");
  if (angles.length === 0) throw new Error('angles cannot be empty. Usage: {"angles": ["risk-first"]}');
  const maxEscalations = kit.number("maxEscalations", 2, 0, 10);
  kit.needsAgents((angles.length + 1) * (maxEscalations + 1) + 1);

  const candidates = [];
  const rounds = [];
  let verdict = null;
  for (let round = 1; round <= maxEscalations + 1; round++) {
    phase("Generate");
    const answers = await pipeline(angles, (angle) =>
      agent(
        candidatePrompt(question, angle, round, verdict),
        role("cand", { model: "sonnet", effort: "medium", label: `cand:${round}:${angle}` }),
      ),
    );
    const failed = angles.filter((_, index) => !answers[index]);
    candidates.push(...answers.filter(Boolean).map((answer) => kit.clip(answer, 8000, "a candidate")));
    if (failed.length > 0) log(`Round ${round}: ${failed.length} of ${angles.length} candidates failed`);
    if (candidates.length === 0) continue;

    phase("Judge");
    const latest = await agent(
      judgePrompt(question, candidates),
      role("judge", { model: "opus", effort: "high", label: `judge:${round}`, schema: VERDICT }),
    );
    rounds.push({ round, failed, verdict: latest });
    if (latest && candidates[latest.winner - 1]) verdict = latest;
    else log(`Round ${round}: the judge named none of the ${candidates.length} candidates`);
    if (verdict?.confidence === "high") break;
  }
  await writeArtifact("judgements.json", { candidates, rounds });
  if (candidates.length === 0) return kit.giveUp("INSUFFICIENT_EVIDENCE: every candidate failed.");
  if (verdict?.confidence !== "high") log(`The judge is still unsure after ${maxEscalations} escalations`);

  phase("Synthesize");
  verdict ??= { winner: 1, confidence: "low", why: "The judge gave no valid verdict. The first candidate stands in." };
  return await agent(
    synthesisPrompt(question, candidates, verdict),
    role("synthesis", { model: "opus", effort: "high" }),
  );
}

function numbered(candidates) {
  return candidates.map((text, index) => fence(`candidate ${index + 1}`, text)).join("\n\n");
}

function candidatePrompt(question, angle, round, verdict) {
  return `Propose one answer to a question. It will be judged against answers written from other angles.
${fence.notice}

Commit to a single recommendation. Make it concrete enough to act on, give your reasons and what it
costs, and cite file:line for anything that you say about this project. Stay under 900 words.

<question>${question}</question>
<angle>${angle}</angle>
${round > 1 ? "No earlier answer convinced the judge. Be more rigorous: test your assumptions and meet the strongest objection." : ""}
${verdict ? fence("the judge's view so far", verdict.why) : ""}`;
}

function judgePrompt(question, candidates) {
  return `You are choosing the best answer to a question. Weigh correctness first, then fit to the
question, then practicality. Length, polish and position count for nothing.
${fence.notice}

<question>${question}</question>

${numbered(candidates)}

Now judge. In "why", give the deciding difference and any doubt that a better answer would remove.
"winner" is a number from 1 to ${candidates.length}. "confidence" is high only if you would act on the winner as
it stands; anything lower pays for more candidates.`;
}

function synthesisPrompt(question, candidates, verdict) {
  return `You are writing the final answer to a question, from candidates that have been judged.
${fence.notice}

<question>${question}</question>

${numbered(candidates)}

${fence("verdict", verdict)}

Now answer the question, the recommendation first. Build on candidate ${verdict.winner}, and borrow from the others
only what strengthens it without contradicting it. The reader has not seen the candidates. End with
the risks that remain, and say so if the judge's confidence was not high.`;
}
