export const meta = {
  name: "bug-verify",
  title: "Bug verification",
  category: "use-case",
  order: 16,
  description: "Confirms suspected bugs by making them happen, each in a copy of the project.",
  whenToUse: "You have leads, and want proof from running code.",
  useCases: ["Confirm the leads of repo-bug-hunt", "Get a failing test, and a proven fix, as a patch"],
  phases: [
    { title: "Source", detail: "Take the bugs given, or else look for some, and drop duplicates" },
    { title: "Reproduce", detail: "Only a real failure confirms a bug. Each trial has a worktree, and leaves a patch" },
  ],
  basedOn: [{ name: "SWE-bench (Jimenez et al., 2023)", role: "a test that fails before the fix and passes after" }],
  input: {
    type: "object",
    anyOf: [{ required: ["bugs"] }, { required: ["findings"] }, { required: ["topic"] }, { required: ["text"] }],
    properties: {
      bugs: { type: "array", description: "Each is text, or {id, claim, file, evidence}" },
      topic: { description: "Where to look for bugs, if none are given" },
      verifyCmd: { type: "string", description: "Runs the tests. It must fail on a reproduction, and pass on its fix" },
      attemptFix: { type: "boolean", default: false, description: "Also prove a fix, which is kept as a patch" },
      minimize: { type: "boolean", default: false, description: "Shrink each failing case" },
      setup: { type: "string", description: "A command that prepares each worktree, if a copy is not enough" },
      concurrency: { description: "Bugs at once. Use 1 if the tests share a port or a database" },
      maxBugs: { default: 12, description: "1 to 4096" },
      models: { type: "object", description: "A model by role: finder, repro" },
    },
  },
  sample: { bugs: [{ id: "b1", claim: "An empty configuration file crashes the parser" }] },
};

const BUGS = {
  type: "object",
  required: ["bugs"],
  properties: {
    bugs: {
      type: "array",
      items: {
        type: "object",
        required: ["id", "claim"],
        properties: {
          id: { type: "string" },
          claim: { type: "string" },
          file: { type: "string" },
          evidence: { type: "string" },
        },
      },
    },
  },
};

const VERDICT = {
  type: "object",
  required: ["status", "repro", "evidence"],
  properties: {
    repro: { type: "string" },
    evidence: { type: "string" },
    status: { enum: ["reproduced", "not-reproduced", "inconclusive"] },
    notes: { type: "string" },
  },
};

const FIX = {
  type: "object",
  required: ["fixVerified", "notes"],
  properties: { notes: { type: "string" }, fixVerified: { type: "boolean" } },
};

const GROUND_RULES = `You work in a copy of the project. Use paths from the current directory, touch nothing outside it,
and run no git command that changes anything. Leave your files in place: they are saved as a patch.`;

const FIX_PROMPT = `You have reproduced the bug. Fix the cause, with the smallest change that does so. Do not alter, skip
or special-case any test.

Describe the change in "notes". Set "fixVerified" only if you then saw your test pass, and no other
test start to fail.`;

export default async function main() {
  const maxBugs = kit.number("maxBugs", 12, 1, 4096);
  const verifyCmd = kit.text("verifyCmd");
  const attemptFix = args.attemptFix === true;

  phase("Source");
  let reported = args.bugs ?? args.findings;
  const noneGiven = !reported || (reported.length === 0 && kit.text("topic", "text"));
  if (noneGiven) {
    const prompt = finderPrompt(kit.need("topic", "text"), maxBugs);
    const found = await agent(prompt, role("finder", { model: "haiku", effort: "low", schema: BUGS }));
    if (!found) return kit.giveUp("INSUFFICIENT_EVIDENCE: the finder failed, so nothing was tested.");
    reported = found.bugs;
  }
  const bugs = kit.take(distinct(reported.map(asBug)), maxBugs, "bugs");
  if (bugs.length === 0) {
    // A parent that found nothing to verify has not failed.
    if (!kit.isNested) verdict(false, "Nothing was tested.");
    return "There are no bugs to verify.";
  }
  kit.needsAgents(bugs.length * (attemptFix ? 2 : 1) + 1);

  phase("Reproduce");
  if (verifyCmd) {
    const untouched = await worktree({ name: "baseline", setup: kit.text("setup") });
    if (!(await test(verifyCmd, untouched)).ok) log("verifyCmd already fails, so its failing again proves little");
    await untouched.discard();
  }
  const inFlight = kit.number("concurrency", limits.concurrency, 1);
  const tried = await pipeline(bugs, (bug, _, index) => examine(bug, index + 1, verifyCmd, attemptFix), { inFlight });
  const results = bugs.map((bug, index) => ({ ...bug, ...(tried[index] ?? inconclusive("It could not be tried.")) }));
  await writeArtifact("reproductions.json", results);

  const having = (status) => results.filter((result) => result.status === status);
  const confirmed = having("reproduced");
  const counts = {
    total: results.length,
    reproduced: confirmed.length,
    notReproduced: having("not-reproduced").length,
    inconclusive: having("inconclusive").length,
    fixVerified: confirmed.filter((result) => result.fixVerified).length,
  };
  if (counts.inconclusive === counts.total) verdict(false, "No bug got a fair test.");
  return { confirmed, counts, attemptFix, results, coverage: { bugs: bugs.length } };
}

async function examine(bug, number, verifyCmd, attemptFix) {
  const tree = await worktree({ name: `bug-${bug.id}`, setup: kit.text("setup") });
  const ask = (prompt, step, schema) =>
    agent(
      prompt,
      role("repro", {
        model: "sonnet",
        effort: "medium",
        label: `${step}:${bug.id}`,
        cwd: tree.path,
        session: `bug ${number}`,
        canEdit: true,
        once: false,
        schema,
      }),
    );
  const result = await confirm(await ask(reproPrompt(bug, verifyCmd), "repro", VERDICT), verifyCmd, tree);
  if (attemptFix && result.status === "reproduced") {
    const attempt = await ask(FIX_PROMPT, "fix", FIX);
    result.notes = attempt?.notes ?? "The fixing agent failed.";
    result.fixVerified = Boolean(attempt?.fixVerified) && (!verifyCmd || (await test(verifyCmd, tree)).ok);
  }
  await writeArtifact(`patches/${number}.patch`, await tree.diff());
  await tree.discard();
  log(`${bug.id}: ${result.status}`);
  return result;
}

function test(verifyCmd, tree) {
  return bash(verifyCmd, { cwd: tree.path, once: false });
}

function inconclusive(notes, repro = "", evidence = "") {
  return { status: "inconclusive", repro, evidence, notes };
}

async function confirm(report, verifyCmd, tree) {
  if (!report) return inconclusive("The agent failed.");
  const { status, repro, evidence, notes } = report;
  if (status !== "reproduced") return { status, repro, evidence, notes };
  if (!evidence.trim()) return inconclusive("No failure was quoted.", repro, evidence);
  if (!verifyCmd) return { status, repro, evidence, notes };

  const run = await test(verifyCmd, tree);
  if (!run.ok && !run.killed) return { status, repro, evidence: kit.outcome(run).evidence, notes };
  return inconclusive("verifyCmd did not show the failure.", repro, evidence);
}

function asBug(item, index) {
  const claim = item?.claim ?? item?.title ?? item?.description ?? compact(item, Infinity);
  return { id: item?.id ?? `b${index + 1}`, claim, file: item?.file ?? "", reportedEvidence: item?.evidence ?? "" };
}

function distinct(bugs) {
  const groups = Map.groupBy(bugs, (bug) => JSON.stringify([bug.claim, bug.file]).toLowerCase());
  if (groups.size < bugs.length) log(`Dropping ${bugs.length - groups.size} of ${bugs.length} bugs as duplicates`);
  return [...groups.values()].map((group) => group[0]);
}

function finderPrompt(topic, maxBugs) {
  return `Read the code that the topic concerns, and list up to ${maxBugs} suspected bugs, the likeliest first.

Someone will try to make each one happen. So a claim gives the input or sequence of events, the wrong
result and the right one. Add a short unique id, the file, and as evidence the lines at fault.

<topic>${topic}</topic>`;
}

function reproPrompt(bug, verifyCmd) {
  return `Find out whether a reported bug is real, by running code. Reading it is not proof.
${fence.notice}
${GROUND_RULES}

Write a test that asserts the right behaviour against the project's real code, and run it. If a test
command is given, put the test where that command finds it. Do not fix or alter the code under test.
${args.minimize ? "Once it fails, cut it down until nothing more can go without the failure going too." : ""}
- reproduced: it failed, for the reason claimed. A failure in your own setup does not count.
- not-reproduced: it exercised the claimed case, and the code behaved correctly.
- inconclusive: you could not run a fair test.
In "repro", give the test and the command. In "evidence", quote the real output.

${verifyCmd ? `This test command will be run after you:\n<command>${verifyCmd}</command>` : ""}
${fence("bug", bug)}`;
}
