export const meta = {
  name: "adversarial-plan-review",
  title: "Adversarial plan review",
  category: "use-case",
  order: 17,
  description: "Has four sceptical reviewers attack a plan, then revises it.",
  whenToUse: "A plan is written, and its mistakes are still cheap to fix.",
  useCases: ["Review a design before building it", "Stress a migration or rollout plan"],
  phases: [
    { title: "Review", detail: "Correctness, security, maintainability and scope each get a reviewer" },
    { title: "Synthesize", detail: "One judge weighs the objections and rewrites the plan" },
  ],
  basedOn: [{ name: "fan-out-and-synthesize", role: "one reviewer a concern, then one judge" }],
  input: {
    type: "object",
    anyOf: [{ required: ["plan"] }, { required: ["text"] }],
    properties: {
      plan: { description: "As text or JSON. The first 40,000 characters are reviewed" },
      models: { type: "object", description: "A model by role: reviewer, plan-synthesis" },
    },
  },
  sample: { plan: "Move sessions from memory to Redis: write to both for a week, switch reads, delete the old code." },
};

const CONCERNS = [
  { name: "correctness", brief: "false assumptions, missing or misordered steps, edge cases, and failure halfway" },
  { name: "security", brief: "new attack surface, trust boundaries, permissions, secrets and exposed data" },
  { name: "maintainability", brief: "needless complexity, coupling, and how it is tested, observed and undone" },
  { name: "scope", brief: "work that the goal does not need, work that it needs and lacks, and a simpler way" },
];

export default async function main() {
  const plan = kit.clip(kit.need("plan", "text"), 40_000, "the plan");

  phase("Review");
  const reviews = await pipeline(CONCERNS, (concern) =>
    agent(
      reviewPrompt(plan, concern),
      role("reviewer", { model: "sonnet", effort: "medium", label: `reviewer:${concern.name}` }),
    ),
  );
  const panel = kit.panel(
    CONCERNS.map((concern) => concern.name),
    reviews,
    60_000,
  );
  await writeArtifact("critiques.json", { coverage: panel.coverage, reviews: panel.reports });
  if (panel.examined === 0) return kit.giveUp(`INSUFFICIENT_EVIDENCE: no reviewer delivered. ${panel.coverage}`);

  phase("Synthesize");
  return await agent(synthesisPrompt(plan, panel), role("plan-synthesis", { model: "opus", effort: "high" }));
}

function reviewPrompt(plan, concern) {
  return `Suppose that this plan was carried out as written and went badly. Work out why.
${fence.notice}

Where the plan refers to this project, check what it assumes against the files. For each objection,
quote the step or name the omission, describe how it goes wrong, cite any file:line, and give the
smallest change that prevents it. Mark it must-fix or can-wait, and put the worst first. Leave out
advice that would fit any plan. If your concern turns up nothing, reply only NO_FINDINGS.

${fence("plan", plan)}

Your concern is ${concern.name}: ${concern.brief}.`;
}

function synthesisPrompt(plan, panel) {
  return `You are revising a plan in the light of independent reviews. The reviewers were told to find
fault, so weigh each objection before you act on it.
${fence.notice}

${fence("plan", plan)}
Reviews: ${panel.coverage}.

${panel.evidence}

Now write, with the most important first under each heading:
1. Revised plan: whole, ready to follow, and no larger than its goal needs.
2. Must-fix: what you changed, and the objection behind each change.
3. Deferred: what can wait, and until when.
4. Accepted risks: objections that you overruled, and why.
5. Checklist: checks that show that the plan has worked.
6. Gaps: each review that failed, was empty or was truncated, and any part of the plan that was
   truncated. A concern that nobody reviewed is still open.`;
}
