export const meta = {
  name: "tree-of-thoughts",
  title: "Tree of thoughts",
  category: "scaffold",
  order: 21,
  description: "Builds a solution step by step, keeping only the most promising paths at each step.",
  whenToUse: "An early wrong turn would spoil the result, and partial solutions can be judged.",
  useCases: ["Plan a change with many ordered decisions", "Search for a proof or a diagnosis"],
  phases: [
    { title: "Expand", detail: "Extend each kept path in several ways, score each, and keep only the best few" },
    { title: "Evaluate", detail: "Score each new path from 0 to 10" },
    { title: "Commit", detail: "Write the solution from the best path" },
  ],
  basedOn: [{ name: "Tree of Thoughts (Yao et al., 2023)", role: "beam search over partial solutions" }],
  input: {
    type: "object",
    anyOf: [{ required: ["problem"] }, { required: ["question"] }, { required: ["text"] }, { required: ["task"] }],
    properties: {
      problem: { description: "What to solve" },
      branching: { default: 3, description: "Next steps tried from each path, 2 to 8" },
      beam: { default: 2, description: "Paths kept at each level, 1 to 16" },
      depth: { default: 3, description: "Levels, 1 to 8" },
      models: { type: "object", description: "A model by role: expand, score, commit" },
    },
  },
  sample: { problem: "Split a monolith's billing code into a service without a maintenance window" },
};

const MOVES = [
  "the most direct step",
  "the step that tests the riskiest assumption",
  "a step that takes an unusual approach",
  "the step that most simplifies what is left",
  "a step found by working backward from the goal",
  "a step borrowed from a similar, solved problem",
  "the step that is easiest to undo",
  "the step that rules out the most alternatives",
];

const SCORE = {
  type: "object",
  required: ["score", "why"],
  properties: { why: { type: "string" }, score: { type: "number", minimum: 0, maximum: 10 } },
};

export default async function main() {
  const problem = kit.need("problem", "question", "text", "task");
  const branching = kit.number("branching", 3, 2, 8);
  const beam = kit.number("beam", 2, 1, 16);
  const depth = kit.number("depth", 3, 1, 8);
  kit.needsAgents(2 * branching * (1 + beam * (depth - 1)) + 1);

  phase("Expand");
  let ranked = [{ steps: [], score: 0 }];
  const levels = [];
  for (let level = 1; level <= depth; level++) {
    const paths = kit.take(ranked, beam, "paths, by score");
    const branches = paths.flatMap((path) => MOVES.slice(0, branching).map((move) => ({ path, move })));
    const grown = await pipeline(
      branches,
      ({ path, move }, _, index) =>
        agent(
          expandPrompt(problem, path.steps, depth, move),
          role("expand", { model: "sonnet", effort: "medium", label: `expand:${level}:${index + 1}` }),
        ),
      async (step, { path }, index) => {
        if (!step) return null;
        const steps = [...path.steps, step];
        const rating = await agent(
          scorePrompt(problem, steps),
          role("score", {
            model: "opus",
            effort: "high",
            label: `score:${level}:${index + 1}`,
            phase: "Evaluate",
            schema: SCORE,
          }),
        );
        return { steps, score: rating?.score ?? 0, why: rating?.why ?? "The scorer failed." };
      },
    );
    const children = grown.filter(Boolean).sort((a, b) => b.score - a.score);
    levels.push({ level, failed: branches.length - children.length, paths: children });
    log(`Level ${level}: ${children.length} of ${branches.length} branches grew`);
    if (children.length === 0) break;
    ranked = children;
  }
  await writeArtifact("scores.json", levels);
  const [best] = ranked;
  if (best.steps.length === 0) return kit.giveUp("INSUFFICIENT_EVIDENCE: no first step was produced, so no path remains.");

  phase("Commit");
  const answer = await agent(commitPrompt(problem, best), role("commit", { model: "opus", effort: "high" }));
  return { answer, bestScore: best.score, search: { branching, beam, depth } };
}

function shown(steps) {
  return fence("steps so far", steps.map((step, index) => `Step ${index + 1}: ${step}`).join("\n\n") || "none yet");
}

function expandPrompt(problem, steps, depth, move) {
  return `Add one step to a partial solution, which should be complete after ${depth} steps.
${fence.notice}

A step makes one decision or deduction and gives its reason, in a paragraph. It builds on the steps
so far and does not repeat them. Reply with the new step alone.

<problem>${problem}</problem>
${shown(steps)}

Others are trying other steps from here. Yours is ${move}.`;
}

function scorePrompt(problem, steps) {
  return `Rate a partial solution by how likely it is to lead to a correct and complete one. Do not mark it
down for being unfinished, or up for being eloquent.
${fence.notice}

0-2: it has an error or breaks a constraint. 3-5: sound, but with little progress or a serious doubt.
6-8: sound, with real progress. 9-10: the rest is routine.
In "why", name its weakest point. Then give the score.

<problem>${problem}</problem>
${shown(steps)}`;
}

function commitPrompt(problem, best) {
  return `Write the solution to a problem, following the best path that a search found.
${fence.notice}

<problem>${problem}</problem>
${shown(best.steps)}
${fence(`assessment, ${best.score} of 10`, best.why)}

Now solve the problem in full, the conclusion first, for a reader who has not seen these steps.
Check each step as you use it, correct any that is wrong, and finish what the path left undone.
End with what is still uncertain.`;
}
