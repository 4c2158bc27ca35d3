export const meta = {
  name: "self-consistency",
  title: "Self-consistency",
  category: "scaffold",
  order: 20,
  description: "Solves a problem several times independently, and takes the commonest answer.",
  whenToUse: "There is one short right answer, and a single line of reasoning may slip.",
  useCases: ["Settle a calculation or a logic puzzle", "Classify a borderline case, and see how sure the answer is"],
  phases: [
    { title: "Sample", detail: "Solve the same problem several times, independently" },
    { title: "Tally", detail: "Equal answers are counted together. A sample that fails has no vote" },
    { title: "Decide", detail: "The commonest answer wins. Only a tie goes to a judge" },
  ],
  basedOn: [{ name: "Self-Consistency (Wang et al., 2022)", role: "a vote over reasoning paths" }],
  input: {
    type: "object",
    anyOf: [{ required: ["question"] }, { required: ["q"] }, { required: ["text"] }],
    properties: {
      question: { description: "One that has a short answer" },
      samples: { default: 5, description: "2 to 20" },
      models: { type: "object", description: "A model by role: sample, tiebreak" },
    },
  },
  sample: { question: "How many times a day do the hands of a clock overlap?", samples: 5 },
};

const SAMPLE = {
  type: "object",
  required: ["answer", "reasoning"],
  properties: { reasoning: { type: "string" }, answer: { type: "string" } },
};

const PICK = {
  type: "object",
  required: ["answer", "why"],
  properties: { why: { type: "string" }, answer: { type: "string" } },
};

export default async function main() {
  const question = kit.need("question", "q", "text");
  const totalSamples = kit.number("samples", 5, 2, 20);

  // Calls with one prompt are still separate calls, each with its own place in the journal.
  phase("Sample");
  const samples = await pipeline(
    Array.from({ length: totalSamples }, (_, index) => index + 1),
    (number) =>
      agent(
        samplePrompt(question),
        role("sample", { model: "haiku", effort: "low", label: `sample:${number}`, schema: SAMPLE }),
      ),
  );

  phase("Tally");
  const tally = new Map();
  samples.forEach((sample, index) => {
    const key = canonical(sample?.answer);
    if (!key) return;
    if (!tally.has(key)) tally.set(key, { answer: sample.answer.trim(), votes: 0, samples: [] });
    tally.get(key).votes++;
    tally.get(key).samples.push(index + 1);
  });
  const distribution = [...tally.values()].sort((a, b) => b.votes - a.votes);
  const counted = distribution.reduce((sum, entry) => sum + entry.votes, 0);
  log(`${counted} of ${totalSamples} samples voted, for ${distribution.length} different answers`);
  await writeArtifact("samples.json", { samples, distribution });
  if (counted === 0) return kit.giveUp("INSUFFICIENT_EVIDENCE: every sample failed.");

  phase("Decide");
  const { answer, votes } = distribution[0];
  const leaders = distribution.filter((entry) => entry.votes === votes);
  if (leaders.length === 1) return { answer, votes, method: "plurality", totalSamples, counted, distribution };

  const cases = leaders.map((entry) => ({
    answer: entry.answer,
    reasoning: entry.samples.map((n) => samples[n - 1].reasoning),
  }));
  const pick = await agent(
    tiebreakPrompt(question, cases),
    role("tiebreak", { model: "opus", effort: "high", schema: PICK }),
  );
  const chosen = leaders.find((entry) => canonical(entry.answer) === canonical(pick?.answer));
  if (!chosen) log(`The judge picked none of the ${leaders.length} leaders, so the first stands`);
  await writeArtifact("tiebreak.json", pick);
  const tiedAmong = leaders.map((entry) => entry.answer);
  return {
    answer: chosen?.answer ?? answer,
    votes,
    method: "judge-tiebreak",
    tiedAmong,
    totalSamples,
    counted,
    distribution,
  };
}

function canonical(answer) {
  return answer?.trim().toLowerCase();
}

function samplePrompt(question) {
  return `Solve a problem from scratch. In "reasoning", work step by step, then check the result another way.

Your "answer" will be matched letter for letter against other people's, so give its shortest usual
form: digits for a number, yes or no, the label of an option, or a bare name. Add no sentence, no
full stop, and no unit that the question already gives.

<question>${question}</question>`;
}

function tiebreakPrompt(question, cases) {
  return `Independent attempts at a problem have ended in a tie. Find where the wrong ones go wrong.
${fence.notice}

<question>${question}</question>
${fence("tied answers", cases)}

Now check each line of reasoning step by step. Name the deciding error in "why", and copy exactly
one of the tied answers into "answer".`;
}
