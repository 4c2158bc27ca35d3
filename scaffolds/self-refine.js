export const meta = {
  name: "self-refine",
  title: "Self-refine",
  category: "scaffold",
  order: 22,
  description: "Drafts one piece of work, then critiques and revises it until the critic is satisfied.",
  whenToUse: "A first draft will be close, and a critic can say what to change.",
  useCases: ["Polish a document or a specification", "Tighten an explanation until its claims hold"],
  phases: [
    { title: "Generate", detail: "Write a first draft" },
    { title: "Critique", detail: "A critic, or with useJury a jury, looks for what must change" },
    { title: "Refine", detail: "The author revises the draft, remembering the earlier critiques" },
  ],
  basedOn: [{ name: "Self-Refine (Madaan et al., 2023)", role: "feedback, then revision" }],
  input: {
    type: "object",
    anyOf: [{ required: ["task"] }, { required: ["question"] }, { required: ["text"] }],
    properties: {
      task: { description: "What to write" },
      maxRounds: { default: 4, description: "1 to 8" },
      useJury: { type: "boolean", default: false, description: "Critique with adversarial-verify: 25 agents a round" },
      skeptics: { default: 3, description: "Jurors for each claim" },
      models: { type: "object", description: "A model by role: draft, critique, refine" },
    },
  },
  sample: { task: "Write a one-page introduction to this project for a new contributor" },
};

const CRITIQUE = {
  type: "object",
  required: ["satisfied", "issues"],
  properties: {
    issues: {
      type: "array",
      items: {
        type: "object",
        required: ["where", "problem", "fix"],
        properties: { where: { type: "string" }, problem: { type: "string" }, fix: { type: "string" } },
      },
    },
    satisfied: { type: "boolean", default: false },
  },
};

export default async function main() {
  const task = kit.need("task", "question", "text");
  const maxRounds = kit.number("maxRounds", 4, 1, 8);
  const skeptics = kit.number("skeptics", 3, 1, 99);
  kit.needsAgents(1 + maxRounds * (args.useJury ? 8 * skeptics + 2 : 2));

  phase("Generate");
  let result = await agent(draftPrompt(task), role("draft", { model: "sonnet", effort: "medium", session: "author" }));
  if (!result) {
    return { result: null, rounds: 0, satisfied: false, critiques: [], failure: kit.giveUp("The first draft failed.") };
  }

  const drafts = [result];
  const critiques = [];
  let satisfied = false;
  let failure;
  for (let round = 1; round <= maxRounds; round++) {
    phase("Critique");
    const critique = args.useJury
      ? await juryCritique(result, skeptics)
      : await agent(
          critiquePrompt(task, result),
          role("critique", { model: "opus", effort: "high", label: `critique:${round}`, schema: CRITIQUE }),
        );
    if (!critique) {
      failure = `The critique of round ${round} failed.`;
      break;
    }
    critiques.push({ round, issues: critique.issues });
    satisfied = critique.satisfied;
    if (satisfied || critique.issues.length === 0) break;

    phase("Refine");
    const revised = await agent(
      refinePrompt(critique.issues),
      role("refine", { model: "sonnet", effort: "medium", label: `refine:${round}`, session: "author" }),
    );
    if (!revised) {
      failure = `The revision of round ${round} failed.`;
      break;
    }
    result = revised;
    drafts.push(revised);
  }
  if (failure) verdict(false, failure);
  else if (!satisfied) log(`The critic is not satisfied after ${critiques.length} of ${maxRounds} rounds`);
  await writeArtifact("drafts.json", { drafts, critiques });
  return { result, rounds: critiques.length, satisfied, critiques, failure };
}

async function juryCritique(draft, skeptics) {
  const jury = await workflow("adversarial-verify", { document: draft, skeptics }).catch((error) => error.message);
  if (!jury.totalFindings) {
    log(`The jury checked no claim: ${jury}`);
    return null;
  }
  if (jury.killedCount === 0) return { satisfied: true, issues: [] };
  const upheld = JSON.stringify(jury.survivors.map((survivor) => survivor.claim));
  const problem = `A jury refuted ${jury.killedCount} of ${jury.totalFindings} claims. It upheld only ${upheld}.`;
  return {
    satisfied: false,
    issues: [{ where: "the whole draft", problem, fix: "Support, narrow or remove the others." }],
  };
}

function draftPrompt(task) {
  return `Do the task below as well as you can. Check in the files whatever you say about this project.
Reply with the finished piece alone, with no introduction or comment.

<task>${task}</task>`;
}

function critiquePrompt(task, draft) {
  return `You are an exacting editor, holding a draft against its task. Look for errors first, then for what
the task asks and the draft lacks, then for what would confuse its reader.
${fence.notice}

<task>${task}</task>
${fence("draft", draft)}

Now list the issues that are worth another revision, the worst first. For each, quote the place in
"where", say what is wrong in "problem", and give a specific change in "fix". Leave out matters of
taste. Set "satisfied" if the draft could be delivered as it is.`;
}

function refinePrompt(issues) {
  return `Revise your latest draft to meet this critique of it.
${fence.notice}

${fence("critique", kit.clip(issues, 16_000, "the critique"))}

Now resolve every issue, without bringing back an earlier one. Keep what was
not criticised. Reply with the whole revised piece alone, with no account of your changes.`;
}
