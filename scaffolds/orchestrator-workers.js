export const meta = {
  name: "orchestrator-workers",
  title: "Orchestrator and workers",
  category: "compose",
  order: 4,
  description: "Has a planner split a goal into subtasks, runs them in order of dependency, and joins the results.",
  whenToUse: "You know the goal but not its parts. Workers only read, unless toolsByRole says otherwise.",
  useCases: ["Assess what an upgrade would take", "Write a report whose sections build on each other"],
  phases: [
    { title: "Plan", detail: "Split the goal into subtasks, some of which wait for others" },
    { title: "Execute", detail: "Each subtask runs once, in the first round in which it waits for no other" },
    { title: "Integrate", detail: "Join the results, and name the gaps" },
  ],
  basedOn: [{ name: "Building effective agents (Anthropic)", role: "orchestrator-workers" }],
  input: {
    type: "object",
    anyOf: [{ required: ["goal"] }, { required: ["task"] }, { required: ["text"] }],
    properties: {
      goal: { description: "What to achieve" },
      context: { description: "Background for every agent" },
      maxSubtasks: { default: 8, description: "1 to 30" },
      concurrency: { description: "Workers at once. Default: the run's limit" },
      models: { type: "object", description: "A model by role: planner, worker, integrator" },
    },
  },
  sample: { goal: "Work out what it would take to run this project on Windows" },
};

const PLAN = {
  type: "object",
  required: ["subtasks"],
  properties: {
    rationale: { type: "string" },
    subtasks: {
      type: "array",
      items: {
        type: "object",
        required: ["id", "description", "dependsOn"],
        properties: {
          id: { type: "string" },
          description: { type: "string" },
          dependsOn: { type: "array", items: { type: "string" } },
        },
      },
    },
  },
};

export default async function main() {
  const goal = kit.need("goal", "task", "text");
  const maxSubtasks = kit.number("maxSubtasks", 8, 1, 30);
  const inFlight = kit.number("concurrency", limits.concurrency, 1, limits.concurrency);
  const brief = `<goal>${goal}</goal>\n<background>${kit.text("context") ?? "none"}</background>`;

  phase("Plan");
  const planned = await agent(
    planPrompt(brief, maxSubtasks),
    role("planner", { model: "opus", effort: "high", schema: PLAN }),
  );
  const subtasks = tidy(kit.take(planned?.subtasks ?? [], maxSubtasks, "subtasks"), goal);

  phase("Execute");
  const workers = subtasks.map((subtask) => ({ ...subtask, status: "unreached", output: null }));
  const inputsOf = (worker) => workers.filter((other) => worker.dependsOn.includes(other.id));
  const isWaiting = (worker) => worker.status === "unreached";
  const schedule = [];
  // Each round runs at least one subtask.
  for (let round = 0; round < maxSubtasks; round++) {
    const ready = workers.filter((worker) => isWaiting(worker) && !inputsOf(worker).some(isWaiting));
    if (ready.length === 0) break;
    schedule.push(ready.map((worker) => worker.id));
    const outputs = await pipeline(
      ready,
      (worker) =>
        agent(
          workerPrompt(brief, worker, inputsOf(worker)),
          role("worker", { model: "sonnet", effort: "high", label: `worker:${worker.id}` }),
        ),
      { inFlight },
    );
    ready.forEach((worker, index) => {
      worker.output = outputs[index] || null;
      worker.status = worker.output ? "completed" : "failed";
    });
  }
  const unreached = workers.filter(isWaiting).map((worker) => worker.id);
  const stopReason = unreached.length > 0 ? "stuck-or-cycle" : "completed";
  if (unreached.length > 0) log(`${unreached.length} of ${workers.length} subtasks wait on a cycle: ${unreached}`);
  const plan = { goal, rationale: planned?.rationale ?? null, subtasks, maxSubtasks, schedule, stopReason, unreached };
  await writeArtifact("subtasks.json", { plan, workers });

  phase("Integrate");
  const panel = kit.panel(
    workers.map((worker) => worker.id),
    workers.map((worker) => worker.output),
    60_000,
  );
  if (panel.examined === 0) {
    return { result: kit.giveUp("INSUFFICIENT_EVIDENCE: no subtask was completed."), plan, workers };
  }
  const result = await agent(
    integratePrompt(brief, workers, panel),
    role("integrator", { model: "opus", effort: "high" }),
  );
  return { result, plan, workers };
}

function tidy(subtasks, goal) {
  if (subtasks.length === 0) {
    log("There is no plan, so the whole goal is one subtask");
    return [{ id: "t1", description: goal, dependsOn: [] }];
  }
  const ids = subtasks.map((subtask) => subtask.id);
  const unique = subtasks.filter(({ id }, index) => ids.indexOf(id) === index);
  if (unique.length < ids.length)
    log(`Dropping ${ids.length - unique.length} of ${ids.length} subtasks: their ids repeat`);
  return unique.map(({ id, description, dependsOn }) => {
    const valid = dependsOn.filter((other) => other !== id && ids.includes(other));
    if (valid.length < dependsOn.length)
      log(`${id}: dropping ${dependsOn.length - valid.length} impossible dependencies`);
    return { id, description, dependsOn: valid };
  });
}

function planPrompt(brief, maxSubtasks) {
  return `Split a goal into as few subtasks as cover it without overlap, at most ${maxSubtasks}. Look at the project
just enough to split it well.

Each goes to a worker who sees only the goal, its own description and the results that it depends
on. So a description says what to do, where to look, what to leave to others and what to hand back.
Use short unique ids. List in "dependsOn" only the subtasks whose results it cannot do without, since
the rest run at the same time; there must be no cycle. Add no subtask to combine the results.

${brief}`;
}

function workerPrompt(brief, worker, inputs) {
  const shown = ({ id, output }) =>
    fence(`result of ${id}`, output ? kit.clip(output, 12_000, `the result of ${id}`) : "FAILED: there is no result.");
  return `Carry out one subtask of a larger goal. Others have the rest.
${fence.notice}

Hand back the result itself, not an account of your work. Cite file:line or a URL for each fact, and
say what you could not do. If a subtask that you depend on failed, do what you can without it, and
do not guess at what it would have said.

${brief}
${inputs.map(shown).join("\n")}
<subtask>${worker.description}</subtask>`;
}

function integratePrompt(brief, workers, panel) {
  return `You are joining the results of several subtasks into one deliverable.
${fence.notice}

${brief}
${fence(
  "subtasks",
  workers.map(({ id, description, status }) => ({ id, description, status })),
)}

${panel.evidence}

Now deliver what the goal asks for, the most important first, arranged for its reader and not by
subtask. Keep the citations, and settle or point out any conflict between results. End with the
gaps: each subtask that failed, was unreached or was truncated, and what is missing because of it.`;
}
