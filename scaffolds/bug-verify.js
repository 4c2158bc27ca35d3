export const meta = {
  name: "bug-verify",
  title: "Bug verification",
  category: "use-case",
  order: 16,
  description: "Confirms suspected bugs by making them happen, and puts the working tree back after each.",
  whenToUse: "You have leads, and want proof from running code. Do not edit the project while it runs.",
  useCases: ["Confirm the leads of repo-bug-hunt", "Get a failing test, and a proven fix, as a patch"],
  phases: [
    { title: "Source", detail: "Take the bugs given, or else look for some, and drop duplicates" },
    { title: "Reproduce", detail: "Only a real failure confirms a bug. Each attempt is saved as a patch, then undone" },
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

const GROUND_RULES = `The working tree holds someone's uncommitted work. Run no git command that changes anything, and
touch nothing outside the project or ignored by git. Leave your files in place: they are saved as a
patch and then removed for you.`;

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
  if (bugs.length === 0) return "There are no bugs to verify.";
  kit.needsAgents(bugs.length * (attemptFix ? 2 : 1) + 1);

  // One at a time, since they share the working tree.
  phase("Reproduce");
  if (verifyCmd && !(await bash(verifyCmd)).ok) log("verifyCmd already fails, so its failing again proves little");
  const results = [];
  for (const [index, bug] of bugs.entries()) {
    const snapshot = (await bash(kit.snapshotCommand(), { throwOnError: true })).stdout;
    const result = { ...bug };
    try {
      Object.assign(result, await reproduce(bug, verifyCmd, snapshot));
      if (attemptFix && result.status === "reproduced") Object.assign(result, await fix(result, verifyCmd, snapshot));
    } finally {
      const restored = await bash(kit.restoreCommand(snapshot, `patches/${index + 1}.patch`));
      if (attemptFix || !restored.ok) result.treeDirty = !restored.ok;
      if (!restored.ok) log(`${bug.id}: the working tree was not fully restored:\n${kit.outcome(restored).evidence}`);
    }
    log(`${bug.id}: ${result.status}`);
    results.push(result);
  }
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
  return { confirmed, counts, attemptFix, results, coverage: { bugs: bugs.length } };
}

async function reproduce(bug, verifyCmd, snapshot) {
  const verdict = await agent(
    reproPrompt(bug, verifyCmd, snapshot),
    role("repro", { model: "sonnet", effort: "medium", label: `repro:${bug.id}`, canEdit: true, schema: VERDICT }),
  );
  if (!verdict) return { status: "inconclusive", repro: "", evidence: "", notes: "The agent failed." };
  const { status, repro, evidence, notes } = verdict;
  if (status !== "reproduced") return { status, repro, evidence, notes };
  if (!evidence.trim()) return { status: "inconclusive", repro, evidence, notes: "No failure was quoted." };
  if (!verifyCmd) return { status, repro, evidence, notes };

  const run = await bash(verifyCmd);
  if (!run.ok && !run.killed) return { status, repro, evidence: kit.outcome(run).evidence, notes };
  return { status: "inconclusive", repro, evidence, notes: "verifyCmd did not show the failure." };
}

async function fix(result, verifyCmd, snapshot) {
  const attempt = await agent(
    fixPrompt(result, verifyCmd, snapshot),
    role("repro", { model: "sonnet", effort: "medium", label: `fix:${result.id}`, canEdit: true, schema: FIX }),
  );
  if (!attempt?.fixVerified) return { fixVerified: false, notes: attempt?.notes ?? "The fixing agent failed." };
  return { fixVerified: !verifyCmd || (await bash(verifyCmd)).ok, notes: attempt.notes };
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

// With the snapshot in the prompt, a resume never reuses an answer whose files have been removed.
function testCommand(verifyCmd, snapshot) {
  return verifyCmd
    ? `${fence("test command, which will be run after you", verifyCmd)}\nFor the record only: snapshot ${snapshot}`
    : "";
}

function finderPrompt(topic, maxBugs) {
  return `Read the code that the topic concerns, and list up to ${maxBugs} suspected bugs, the likeliest first.

Someone will try to make each one happen. So a claim gives the input or sequence of events, the wrong
result and the right one. Add a short unique id, the file, and as evidence the lines at fault.

<topic>${topic}</topic>`;
}

function reproPrompt(bug, verifyCmd, snapshot) {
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

${testCommand(verifyCmd, snapshot)}
${fence("bug", bug)}`;
}

function fixPrompt(result, verifyCmd, snapshot) {
  return `A bug has been reproduced, and its failing test is in the working tree. Fix the cause, with the
smallest change that does so. Do not alter, skip or special-case any test.
${fence.notice}
${GROUND_RULES}

Describe the change in "notes". Set "fixVerified" only if you then saw that test pass, and no other
test start to fail.

${testCommand(verifyCmd, snapshot)}
${fence("bug and reproduction", result)}`;
}
