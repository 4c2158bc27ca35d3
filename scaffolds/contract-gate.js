export const meta = {
  name: "contract-gate",
  title: "Contract gate",
  category: "use-case",
  order: 1,
  description: "Turns a rough request into a checkable contract, then either asks what it must or writes the prompt.",
  whenToUse: "Before costly work on a request that could be read in more than one way.",
  useCases: ["Scope a task before launching a workflow", "Find the few questions that are worth asking"],
  phases: [
    { title: "Analyze", detail: "Reviewers draft a contract each, and the drafts are merged" },
    { title: "Gate", detail: "Stop and ask if a question has no safe default" },
    { title: "Rewrite", detail: "Turn the contract into one prompt that stands alone" },
    { title: "Plan Resources", detail: "Suggest a model and an effort for each role" },
    { title: "Handoff", detail: "Have a workflow written from that prompt" },
  ],
  basedOn: [{ name: "Design by contract", role: "agree on what done means before starting" }],
  input: {
    type: "object",
    anyOf: [{ required: ["request"] }, { required: ["task"] }, { required: ["text"] }, { required: ["question"] }],
    properties: {
      request: { description: "What was asked for" },
      context: { description: "What is already known" },
      reviewers: { default: 3, description: "1 to 5" },
      maxQuestions: { default: 3, description: "1 to 3" },
      improvePrompt: { type: "boolean", default: true, description: "False gives the request plus the contract" },
      planResources: { type: "boolean", default: true, description: "Suggest a model and effort for each role" },
      generate: { type: "boolean", default: false, description: "Hand the prompt to workflow-factory" },
      name: { type: "string", description: "For workflow-factory" },
      write: { type: "boolean", default: true, description: "For workflow-factory" },
      models: {
        type: "object",
        description: "A model by role: analyze, analyze-synthesis, analyze-contract, rewrite-prompt, resource-plan",
      },
    },
  },
  sample: { request: "Make the API faster" },
};

const CONCERNS = [
  "scope: what is in, what is out, and what would count as done",
  "risk: what could be broken, lost or exposed, and what cannot be undone",
  "missing inputs: the facts, access and decisions that the work needs and lacks",
];

const TEXT = { type: "string" };
const TEXTS = { type: "array", items: TEXT };
const record = (properties) => ({ type: "object", required: Object.keys(properties), properties });
const records = (properties) => ({ type: "array", items: record(properties) });

const CONTRACT = record({
  improvedTask: TEXT,
  successCriteria: { ...TEXTS, minItems: 3, maxItems: 6 },
  assumptions: records({ assumption: TEXT, confidence: { enum: ["high", "medium", "low"] }, invalidatedBy: TEXT }),
  nonGoals: TEXTS,
  constraints: TEXTS,
  verificationPlan: TEXT,
  routingHint: record({
    shape: { enum: ["dynamic-workflow", "single-agent", "trivial"] },
    pattern: TEXT,
    maxAgents: { type: "integer" },
    concurrency: { enum: ["none", "low", "medium", "high"] },
    rationale: TEXT,
  }),
  ambiguities: records({
    question: TEXT,
    rationale: TEXT,
    blocking: { type: "boolean", default: false },
    safeAssumptionIfNonBlocking: TEXT,
  }),
});

const RESOURCES = record({
  rationale: TEXT,
  tier: { enum: ["economy", "balanced", "premium"] },
  plan: records({
    role: TEXT,
    model: { enum: ["haiku", "sonnet", "opus"] },
    effort: { enum: ["low", "medium", "high", "xhigh", "max"] },
  }),
});

export default async function main() {
  const request = kit.clip(kit.need("request", "task", "text", "question"), 20_000, "the request");
  const brief = `<request>${request}</request>\n<background>${kit.clip(kit.text("context") ?? "none", 20_000, "the context")}</background>`;

  phase("Analyze");
  const catalog = (await listWorkflows()).filter((entry) => !entry.draft);
  const terms = await analyze(brief, catalog, kit.number("reviewers", 3, 1, 5));
  if (!terms) throw new Error("No contract could be drawn up, because the analysis failed.");

  phase("Gate");
  const blocking = terms.ambiguities.filter((gap) => gap.blocking);
  const contract = { ...terms, verdict: blocking.length > 0 ? "BLOCKED" : "PROCEED" };
  const routing = { ...contract.routingHint, note: "This is advice: nothing has been launched on it." };
  await writeArtifact("contract.json", contract);
  if (blocking.length > 0) {
    verdict(false, "The request needs clarification.");
    const distinct = new Map(
      blocking.map(({ question, rationale }) => [question.trim().toLowerCase(), { question, rationale }]),
    );
    const questions = kit.take([...distinct.values()], kit.number("maxQuestions", 3, 1, 3), "questions");
    return { status: "NEEDS_CLARIFICATION", verdict: "BLOCKED", contract, questions, rewrittenPrompt: null, routing };
  }

  phase("Rewrite");
  const rewrittenPrompt =
    args.improvePrompt === false
      ? `${request}\n\nWork to this contract:\n${JSON.stringify(contract, null, 2)}`
      : await agent(rewritePrompt(brief, contract), role("rewrite-prompt", { model: "sonnet", effort: "medium" }));
  if (!rewrittenPrompt) throw new Error("The contract was drawn up, but rewriting the prompt failed.");

  const needsWorkflow = routing.shape === "dynamic-workflow";
  const outcome = { status: "PROCEED", verdict: "PROCEED", contract, rewrittenPrompt, routing, resourcePlan: null };
  if (needsWorkflow && args.planResources !== false) {
    phase("Plan Resources");
    outcome.resourcePlan = await planResources(contract, catalog);
  }
  if (args.generate) {
    phase("Handoff");
    outcome.generated = needsWorkflow
      ? await handOff(rewrittenPrompt)
      : { handed_off: false, reason: `The task is ${routing.shape}: it needs no workflow.` };
  }
  return outcome;
}

async function analyze(brief, catalog, reviewers) {
  if (reviewers === 1) {
    const prompt = analysisPrompt(brief, catalog, CONCERNS.join("; "));
    return await agent(prompt, role("analyze-contract", { model: "sonnet", effort: "medium", schema: CONTRACT }));
  }
  const seats = Array.from({ length: reviewers }, (_, index) => index + 1);
  const drafts = await pipeline(seats, (seat) =>
    agent(
      analysisPrompt(brief, catalog, CONCERNS[(seat - 1) % CONCERNS.length]),
      role("analyze", { model: "sonnet", effort: "medium", label: `analyze:${seat}`, schema: CONTRACT }),
    ),
  );
  await writeArtifact("contract-drafts.json", drafts);
  const panel = kit.panel(
    seats.map((seat) => `reviewer ${seat}`),
    drafts,
    100_000,
  );
  if (panel.completed === 0) return null;
  return await agent(
    mergePrompt(brief, panel),
    role("analyze-synthesis", { model: "opus", effort: "high", schema: CONTRACT }),
  );
}

async function planResources(contract, catalog) {
  const { pattern } = contract.routingHint;
  const answer = await agent(
    resourcePrompt(
      contract,
      catalog.find((entry) => entry.name === pattern),
    ),
    role("resource-plan", { model: "sonnet", effort: "medium", schema: RESOURCES }),
  );
  if (!answer) {
    log("Resource planning failed, so the workflow's own defaults apply");
    return null;
  }
  const byRole = (field) => Object.fromEntries(answer.plan.map((entry) => [entry.role, entry[field]]));
  return {
    tier: answer.tier,
    rationale: answer.rationale,
    pattern,
    models: byRole("model"),
    efforts: byRole("effort"),
  };
}

async function handOff(task) {
  const { name, write = true } = args;
  try {
    return {
      handed_off: true,
      write,
      name: name ?? null,
      output: await workflow("workflow-factory", { task, name, write }),
    };
  } catch (error) {
    verdict(false, `workflow-factory failed: ${error.message}`);
    return { handed_off: false, reason: error.message };
  }
}

function analysisPrompt(brief, catalog, concern) {
  return `Turn a request into a contract that someone could work to, and be checked against. Do not do the
work. Look in the project first: a question that the files answer is not a question.
${fence.notice}

- improvedTask: the request made precise, neither wider nor narrower than it was meant.
- successCriteria: three to six, each of which an outsider could test.
- assumptions: what you take for granted, and what would show each to be wrong.
- nonGoals and constraints: only those that the request or the project gives grounds for.
- verificationPlan: the commands or inspections that show that the criteria are met.
- ambiguities: the most important first. One is blocking only if a wrong guess would be costly and
  no safe default exists. For the others, give the safe default.
- routingHint: "trivial" if it can be answered at once, "single-agent" if one agent can hold it all,
  and "dynamic-workflow" only if it needs exhaustive coverage, independent checks or scale. Then
  "pattern" is the nearest workflow below; otherwise it is "none".

${fence("workflows", catalog.map((entry) => `${entry.name}: ${entry.description}`).join("\n"))}

${brief}

Fill in the whole contract, and look hardest at ${concern}.`;
}

function mergePrompt(brief, panel) {
  return `You are merging independent drafts of a contract for one request.
${fence.notice}

${brief}
Drafts: ${panel.coverage}.

${panel.evidence}

Now write the one contract, true to the request and free of duplicates. Keep a blocking question,
even if only one draft raised it, when a wrong guess would be costly and no safe default exists;
turn the others into assumptions. Put the most important question first. Where the drafts differ on
routing, take the most cautious.`;
}

function rewritePrompt(brief, contract) {
  return `Write the prompt for an agent who will do a task, and who will see nothing but that prompt.
${fence.notice}

${brief}
${fence("contract", contract)}

Now write it, as direct instructions under these headings: Goal, Success criteria, Assumptions (with
the safe default for each open question), Non-goals, Constraints, Verification, Routing advice.
Carry over every name, path and figure exactly, and add no requirement. Reply with the prompt alone.`;
}

function resourcePrompt(contract, pattern) {
  return `Choose a model and an effort for each role of a workflow, as cheaply as the stakes allow.
${fence.notice}

As a rule, haiku at low effort extracts and classifies, sonnet at medium reviews and writes, and opus
at high judges and synthesises. A role that runs once for each item drives the cost, and the last
judge drives the quality. Use the exact role names that the workflow's "models" input lists.

${fence("workflow", pattern ?? "A new one: name the roles that it will need.")}
${fence("contract", contract)}`;
}
