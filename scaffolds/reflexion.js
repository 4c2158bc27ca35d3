export const meta = {
  name: "reflexion",
  title: "Reflexion",
  category: "scaffold",
  order: 23,
  description: "Tries a task afresh until it passes, carrying a lesson from each failure to the next try.",
  whenToUse: "An attempt clearly passes or fails, and starting over beats patching.",
  useCases: ["Write a script that must pass a check", "Solve a problem whose first approach tends to be wrong"],
  phases: [
    { title: "Act", detail: "Start afresh, with the lessons of earlier trials" },
    { title: "Evaluate", detail: "A sceptic judges the attempt, which must also pass verifyCmd if there is one" },
    { title: "Reflect", detail: "Draw one lesson from the failure" },
  ],
  basedOn: [{ name: "Reflexion (Shinn et al., 2023)", role: "actor, evaluator and a memory of lessons" }],
  input: {
    type: "object",
    anyOf: [{ required: ["task"] }, { required: ["question"] }, { required: ["text"] }],
    properties: {
      task: { description: "What to do" },
      verifyCmd: { type: "string", description: "Must succeed in the scratch directory where the attempt was built" },
      maxTrials: { default: 3, description: "1 to 50" },
      memoryCap: { default: 3, description: "How many of the latest lessons the actor sees" },
      actorModel: { type: "string" },
      evaluatorModel: { type: "string" },
      actorTools: { type: "array" },
      models: { type: "object", description: "A model by role: actor, evaluator, reflection" },
    },
  },
  sample: { task: "Write a regular expression that matches exactly the valid IPv4 addresses", maxTrials: 3 },
};

const EVALUATION = {
  type: "object",
  required: ["pass", "score", "feedback", "evidence"],
  properties: {
    evidence: { type: "string" },
    feedback: { type: "string" },
    grounded: { type: "boolean" },
    score: { type: "number", minimum: 0, maximum: 1 },
    pass: { type: "boolean" },
  },
};

const LESSON = { type: "object", required: ["lesson"], properties: { lesson: { type: "string" } } };

export default async function main() {
  const task = kit.need("task", "question", "text");
  const verifyCmd = kit.text("verifyCmd");
  const maxTrials = kit.number("maxTrials", 3, 1, 50);
  const memoryCap = kit.number("memoryCap", 3, 1);
  args.models = { actor: args.actorModel, evaluator: args.evaluatorModel, ...args.models };
  kit.needsAgents(3 * maxTrials);

  const history = [];
  let lessons = [];
  let best = { trial: 0, attempt: "", score: -1, pass: false };
  for (let trial = 1; trial <= maxTrials; trial++) {
    phase("Act");
    const scratch = verifyCmd && `${runDir}/trials/${trial}`;
    if (scratch) await writeArtifact(`trials/${trial}/TASK.md`, task);
    const actor = role("actor", {
      model: "sonnet",
      effort: "medium",
      label: `actor:${trial}`,
      cwd: scratch,
      canEdit: Boolean(scratch),
    });
    const tools = args.toolsByRole?.actor ?? args.actorTools ?? actor.tools;
    const attempt = await agent(actorPrompt(task, verifyCmd, lessons), { ...actor, tools });

    phase("Evaluate");
    const evaluation = attempt ? await evaluate(task, attempt, verifyCmd, scratch, trial) : null;
    const feedback = attempt ? "The evaluator failed." : "The actor failed.";
    const entry = {
      trial,
      attempt: attempt ?? "",
      pass: false,
      score: 0,
      feedback,
      evidence: "",
      grounded: false,
      lesson: null,
    };
    history.push(Object.assign(entry, evaluation));
    log(`Trial ${trial} of ${maxTrials}: ${entry.pass ? "passed" : "failed"} with score ${entry.score}`);
    if (evaluation && (entry.pass || entry.score >= best.score)) best = entry;
    if (entry.pass) break;

    phase("Reflect");
    const reflection = await agent(
      reflectionPrompt(task, entry, lessons),
      role("reflection", { model: "opus", effort: "high", label: `reflection:${trial}`, schema: LESSON }),
    );
    entry.lesson = reflection?.lesson || entry.feedback;
    if (lessons.length === memoryCap) log(`Forgetting the oldest of ${memoryCap + 1} lessons`);
    lessons = [...lessons, entry.lesson].slice(-memoryCap);
  }
  await writeArtifact("trials.json", history);
  if (!best.pass) verdict(false, `None of the ${history.length} trials passed.`);
  return {
    result: best.attempt,
    passed: best.pass,
    trials: history.length,
    maxTrials,
    verifyCmd: Boolean(verifyCmd),
    grounded: history.some((entry) => entry.grounded),
    bestTrial: best.trial,
    bestScore: best.score,
    lessons,
    history,
  };
}

// The command's result is a fact: the evaluator can fail an attempt that it passed, never the reverse.
async function evaluate(task, attempt, verifyCmd, scratch, trial) {
  const check = verifyCmd ? kit.outcome(await bash(verifyCmd, { cwd: scratch })) : null;
  const evaluation = await agent(
    evaluatorPrompt(task, attempt, verifyCmd, check),
    role("evaluator", { model: "opus", effort: "high", label: `evaluator:${trial}`, cwd: scratch, schema: EVALUATION }),
  );
  if (!evaluation) return null;
  const grounded = check !== null && evaluation.grounded !== false;
  const pass = evaluation.pass && (!check || (check.green && grounded));
  return {
    pass,
    score: evaluation.score,
    feedback: evaluation.feedback,
    evidence: check?.evidence ?? evaluation.evidence,
    grounded,
  };
}

function actorPrompt(task, verifyCmd, lessons) {
  const building = `Build your solution in the current directory, which is scratch space. You may read the project at
${cwd}, but change nothing there. This command will then be run here, and must succeed on merit:
<command>${verifyCmd}</command>`;
  return `Do the task below from scratch, and reply with your complete solution.
${fence.notice}

<task>${task}</task>
${verifyCmd ? building : ""}
${lessons.length > 0 ? `Earlier attempts failed. Apply what they taught:\n${fence("lessons", lessons)}` : ""}`;
}

function evaluatorPrompt(task, attempt, verifyCmd, check) {
  const ran = `The attempt was built in the current directory, where this command was then run. Set "grounded"
to false if the command did not really exercise the attempt, or if the attempt games it.
<command>${verifyCmd}</command>
${fence("its result", check?.evidence)}`;
  return `Decide whether an attempt accomplishes its task. Assume that it does not until you have checked
each requirement and tried the cases most likely to break it. What it says of itself is not evidence.
${fence.notice}

<task>${task}</task>
${fence("attempt", attempt)}
${check ? ran : ""}

Now give your "evidence" (the cases that you traced, with quotations), "feedback" on exactly what
fails, a "score" from 0 to 1, and "pass" only if every requirement is met.`;
}

function reflectionPrompt(task, entry, lessons) {
  return `An attempt at a task has failed. The next will start over, and will see only the lessons.
${fence.notice}

<task>${task}</task>
${fence("attempt", kit.clip(entry.attempt, 30_000, "the attempt"))}
${fence("evaluation", { feedback: entry.feedback, evidence: entry.evidence })}
${fence("earlier lessons", lessons)}

Now write one new lesson, in two sentences at most: the mistaken belief or choice behind the failure,
and what to do instead. It must make sense to someone who never saw this attempt.`;
}
