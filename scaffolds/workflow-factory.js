export const meta = {
  name: "workflow-factory",
  title: "Workflow factory",
  category: "compose",
  order: 7,
  description: "Designs, writes, reviews and checks a new workflow for a task, and saves it as a draft.",
  whenToUse: "No existing workflow fits, and the design is hard enough to deserve a review.",
  useCases: ["Build a workflow for a recurring job", "Get a checked first draft to edit"],
  phases: [
    { title: "Catalog", detail: "List the workflows that could be reused, and find a free name" },
    { title: "Plan", detail: "Design the roles, the prompts and the checks" },
    { title: "Generate", detail: "Write the code" },
    { title: "Review", detail: "A reviewer and the real checker look for faults" },
    { title: "Refine", detail: "Correct the code until the checker is content" },
    { title: "Write", detail: "Save it as a draft, if it passes the check" },
  ],
  basedOn: [{ name: "self-refine", role: "generate, review, revise" }],
  input: {
    type: "object",
    anyOf: [{ required: ["task"] }, { required: ["request"] }, { required: ["text"] }],
    properties: {
      task: { description: "What the new workflow should do" },
      name: { type: "string", description: "The draft's name. Default: made from the task" },
      write: { type: "boolean", default: true, description: "False gives the code without saving it" },
      models: {
        type: "object",
        description: "A model by role: workflow-plan, workflow-codegen, workflow-review, workflow-refine",
      },
    },
  },
  sample: { task: "Check that every public function's documentation matches its code", name: "doc-drift" },
};

const MOST_REFINEMENTS = 3;
const TWENTY_MINUTES = 1_200_000;

const TEXT = { type: "string" };
const TEXTS = { type: "array", items: TEXT };
const record = (properties) => ({ type: "object", required: Object.keys(properties), properties });

const PLAN = record({
  name: TEXT,
  pattern: TEXT,
  why: TEXT,
  inputs: TEXTS,
  scout: TEXT,
  primitives: TEXTS,
  reuse: TEXTS,
  promptContracts: TEXTS,
  verification: TEXTS,
  risks: TEXTS,
  budget: { type: "array", items: record({ role: TEXT, model: TEXT, effort: TEXT, why: TEXT }) },
});

const REVIEW = record({
  findings: {
    type: "array",
    items: {
      type: "object",
      required: ["snippet", "problem", "fix"],
      properties: { snippet: TEXT, problem: TEXT, fix: TEXT, severity: TEXT },
    },
  },
  verdict: { enum: ["APPROVED", "CHANGES_REQUESTED"] },
});

const GUIDE = `A moonflow workflow is one plain JavaScript file, with no import, require or process. It starts with
  export const meta = { name, description, phases: [{ title }], basedOn: [{ name, role }], input: <JSON Schema> };
which is a pure literal. Top-level await works, and the file ends by returning its result. Its globals:
- args: the input. phase(title), for titles in meta.phases. log(message).
- await agent(prompt, options): the answer as text, or as a value if options.schema is a JSON Schema, or
  null if the agent failed. The agent sees nothing but its prompt and the project's files.
- role(name, { model, effort, label, schema, canEdit }): makes those options, with read-only tools unless
  canEdit is set. Use haiku/low to extract, sonnet/medium to review or write, and opus/high to judge.
- await pipeline(items, ...stages): takes each item through the stages, each called with (previous, item,
  index). await parallel(functions). Both keep the order, and give null for a branch that threw.
- await workflow(name, input): runs another workflow, which may not call workflow() itself.
- await listFiles(dir, { gitignore: true }), readFile(path), writeFile(path, text), writeArtifact(name, value).
- await bash(command): { ok, code, stdout, stderr }. Never put a file name or an answer into a command.
- fence(kind, value): wraps outside text, such as a file or another agent's answer, for a prompt, which
  should also hold the sentence fence.notice. The person's own instruction is never fenced.
- await worktree(): a copy of the project for agents that edit side by side. Pass its path as their cwd, then
  await its merge(), which gives { ok, conflicts }, or its discard().
- verdict(passed, reason): makes the run exit with 5 unless passed. Use it when nothing was achieved.
A good workflow takes facts from listFiles and bash, not from a model. It never counts null as clean or
as a pass. It bounds every loop and fan-out, within 64 agents by default, and logs what it leaves out. Its
prompts put the stable part first, ask for citations, and restate the task after long evidence.`;

export default async function main() {
  const task = kit.need("task", "request", "text");

  phase("Catalog");
  const catalog = await listWorkflows();
  const name = freeName(kit.text("name") ?? task, catalog);

  phase("Plan");
  const plan = await agent(
    planPrompt(task, catalog),
    role("workflow-plan", { model: "opus", effort: "high", schema: PLAN }),
  );
  if (!plan) throw new Error("Planning the workflow failed.");
  const reused = catalog.filter((entry) => plan.reuse.includes(entry.name));
  const brief = `${GUIDE}\n${fence.notice}\n\n<task>${task}</task>\n${fence("plan", { ...plan, name, reuse: reused })}`;

  phase("Generate");
  let code = codeIn(
    await agent(
      codePrompt(brief),
      role("workflow-codegen", { model: "sonnet", effort: "medium", session: "author", timeoutMs: TWENTY_MINUTES }),
    ),
  );
  if (!code) throw new Error("No code was generated.");

  phase("Review");
  const review = await agent(
    reviewPrompt(brief, code),
    role("workflow-review", { model: "sonnet", effort: "medium", schema: REVIEW }),
  );
  let check = await validate(code);

  // The review is answered once. The checker is answered until it is content.
  phase("Refine");
  let isReviewOpen = review?.verdict !== "APPROVED" || review.findings.length > 0;
  for (let round = 1; round <= MOST_REFINEMENTS; round++) {
    if (!isReviewOpen && check.problems === "") break;
    const revised = codeIn(
      await agent(
        refinePrompt(isReviewOpen ? review?.findings : [], check.problems),
        role("workflow-refine", {
          model: "sonnet",
          effort: "medium",
          label: `workflow-refine:${round}`,
          session: "author",
          timeoutMs: TWENTY_MINUTES,
        }),
      ),
    );
    if (!revised) break;
    code = revised;
    check = await validate(code);
    isReviewOpen = false;
  }
  if (check.problems) log(`The checker still has findings after refinement:\n${check.problems}`);
  await writeArtifact("design.json", { plan, review, check, code });

  phase("Write");
  const path = `.pi/workflows/drafts/${name}.js`;
  if (!check.ok) verdict(false, "The workflow does not pass the check.");
  const isWritten = check.ok && args.write !== false;
  if (isWritten) await writeFile(path, `${code}\n`);
  const summary = [
    `Draft: ${name}`,
    isWritten ? `Written to: ${path}` : `Not written: ${check.ok ? "write is false" : "it does not pass the check"}`,
    `Review: ${review?.verdict ?? "FAILED, so the code is unreviewed"}${isReviewOpen ? " (not acted on)" : ""}`,
    `Validation: ${check.ok ? "passed" : "failed"}\n${check.problems}`.trim(),
    `Pattern: ${plan.pattern}`,
    `Why: ${plan.why}`,
    isWritten
      ? `Next: read it, then try: moonflow run ${name} --dry-run`
      : `Next: save and check the code below.\n\n${code}`,
  ].join("\n");
  return summary;
}

// A draft hides any workflow of its name, so it gets a name that is not in use.
function freeName(wish, catalog) {
  const words = wish
    .toLowerCase()
    .replace(/[^a-z0-9._/-]+/g, "-")
    .replace(/\.{2,}/g, "-")
    .slice(0, 80);
  const parts = words
    .replace(/\.[cm]?js$/, "")
    .split("/")
    .map((part) => part.replace(/^[-.]+|[-.]+$/g, ""));
  const base = parts.filter(Boolean).join("/") || "workflow";
  let name = base;
  for (let n = 2; catalog.some((entry) => entry.name === name); n++) name = `${base.slice(0, 75)}-${n}`;
  if (name !== base) log(`There is already a workflow named ${base}, so the draft is ${name}`);
  return name;
}

function codeIn(answer) {
  if (!answer || /^(export|\/\/|\/\*)/.test(answer)) return answer;
  return answer.match(/^```\w*\n([^]*)\n```/m)?.[1] ?? answer;
}

async function validate(code) {
  const check = await checkWorkflow(code);
  const lacks = [
    /^export const meta\b/m.test(code) ? "" : "error: the file must export meta",
    /\b(agents?|workflow)\(/.test(code) ? "" : "error: the workflow never calls an agent",
  ].filter(Boolean);
  const problems = [...(check.diagnostics.some((found) => found.severity !== "note") ? [check.text] : []), ...lacks];
  return { ok: check.ok && lacks.length === 0, problems: problems.join("\n") };
}

function planPrompt(task, catalog) {
  return `Design the simplest workflow that does a task reliably. Do not do the task, and write no code yet.

${GUIDE}
${fence.notice}

${fence(
  "existing workflows",
  catalog
    .filter((entry) => !entry.draft)
    .map((entry) => `${entry.name}: ${entry.description}`)
    .join("\n"),
)}
<task>${task}</task>

Now give the design. "pattern" is the nearest existing workflow, and "reuse" names any to call in
place of rewriting them. "scout" says how the items to work on are found. "promptContracts" says, for
each role, what it is given and what it must return. "verification" says how a wrong answer gets
caught. "budget" gives each role its model and effort.`;
}

function codePrompt(brief) {
  return `Write a workflow to a plan.

${brief}

Now write the whole file, short and clear, with a model and an effort on every agent call. The
prompts in it decide its quality, so write them with care. Reply with the JavaScript alone.`;
}

function reviewPrompt(brief, code) {
  return `Review a new workflow before anyone pays to run it. A checker covers syntax and names.

${brief}
${fence("code", code)}

Now trace a run, then one with no items, then one in which each agent in turn gives null. Report
where it fails its task, passes off a failure as a result, can run without bound, lets untrusted text
act as an instruction or a command, or gives an agent too little to go on. Quote each place in
"snippet". The verdict is APPROVED only if nothing needs to change.`;
}

function refinePrompt(findings, diagnostics) {
  return `Correct a workflow: the one that you have just written.
${fence.notice}

${fence("review findings", findings ?? "The review failed. Check the code against the plan yourself.")}
${fence("checker diagnostics", diagnostics || "none")}

Now resolve every finding and diagnostic, and change nothing else. Reply with the whole corrected
file, as JavaScript alone.`;
}
