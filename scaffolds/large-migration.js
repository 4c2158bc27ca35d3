export const meta = {
  name: "large-migration",
  title: "Large migration",
  category: "use-case",
  order: 24,
  description: "Changes many files at once, each in a worktree, and lands those that pass review and the tests.",
  whenToUse: "One change applies to many files. Needs an agent a file, a reviewer for every 8, and more for repairs.",
  useCases: ["Replace a deprecated API everywhere", "Move a codebase to a new convention, keeping the tests green"],
  phases: [
    { title: "Discover", detail: "Take the files given, or else those that match the pattern" },
    { title: "Baseline", detail: "The check must pass before anything changes" },
    { title: "Migrate", detail: "Edit and check each file in a worktree of its own" },
    { title: "Review", detail: "One reviewer a batch, whose comments go back to the agent that made the change" },
    { title: "Land", detail: "Merge into the project and check there. What turns it red is taken back" },
  ],
  basedOn: [{ name: "Test, then commit or revert", role: "keep only changes that pass" }],
  input: {
    type: "object",
    anyOf: [{ required: ["instruction"] }, { required: ["task"] }, { required: ["text"] }],
    properties: {
      instruction: { description: "The change to make in each file" },
      files: { type: "array", items: { type: "string" }, description: "Files, folders or globs. Default: by pattern" },
      pattern: { type: "string", description: "code (default), docs, web, config, a glob, or a regular expression" },
      verifyCmd: { type: "string", description: "The gate. Without it, changes are applied unverified" },
      setup: { type: "string", description: "A command that prepares each worktree, if a copy is not enough" },
      maxFiles: { default: 50, description: "1 to 4096" },
      maxRepairs: { default: 2, description: "More tries for a file that fails the gate or its review, 0 to 20" },
      batchSize: { default: 8, description: "Files that are reviewed and gated together, 1 to 50" },
      review: { type: "boolean", default: true, description: "False lands what passes the gate, unreviewed" },
      triage: { type: "boolean", default: true, description: "Let the agent skip a file that needs no change" },
      dryRun: { type: "boolean", default: false, description: "Have read-only agents describe their changes" },
      models: { type: "object", description: "A model by role: migrate, review" },
    },
  },
  sample: {
    instruction: "Replace calls to console.log with the project's logger",
    verifyCmd: "npm test",
    maxFiles: 20,
  },
};

const REPORT = {
  type: "object",
  required: ["status", "notes"],
  properties: { notes: { type: "string" }, status: { enum: ["migrated", "skipped", "failed"] } },
};

const REVIEW = {
  type: "object",
  required: ["objections", "approvesAll"],
  properties: {
    objections: {
      type: "array",
      items: {
        type: "object",
        required: ["file", "comments"],
        properties: { file: { type: "string" }, comments: { type: "string" } },
      },
    },
    approvesAll: { type: "boolean" },
  },
};

const FAILED = "failed-rolled-back";

const instruction = kit.need("instruction", "task", "text");
const verifyCmd = kit.text("verifyCmd");
const maxRepairs = kit.number("maxRepairs", 2, 0, 20);

// Set when the project is red without any change of ours to blame.
let aborted;
let lastTurn = Promise.resolve();

phase("Discover");
const { files, leftOut, missing } = await kit.files(kit.number("maxFiles", 50, 1, 4096));
if (files.length === 0) return kit.giveUp("No file matches, so nothing was migrated.");
const batchSize = kit.number("batchSize", 8, 1, 50);
const batchCount = Math.ceil(files.length / batchSize);
kit.needsAgents(files.length + batchCount);

phase("Baseline");
const beforeBaseline = await checkpoint();
if (verifyCmd) {
  const baseline = await check();
  await writeArtifact("baseline.json", baseline);
  if (!baseline.green) return { aborted: true, reason: kit.giveUp("verifyCmd fails before any change."), baseline };
}
// What the check itself writes, such as a report, is no part of any change. A tracked file, such as
// a lock file, may be.
const checkOutput = await untracked((await beforeBaseline.files()).filter((file) => !files.includes(file)));

phase("Migrate");
const jobs = files.map((file, index) => ({ file, number: index + 1, attempts: 0 }));
if (args.dryRun) {
  await pipeline(jobs, preview);
} else {
  const batches = Array.from({ length: batchCount }, (_, at) => jobs.slice(at * batchSize, (at + 1) * batchSize));
  // The spare batches keep the agents busy while one is reviewed and another lands.
  await pipeline(batches, migrateBatch, { inFlight: Math.ceil(limits.concurrency / batchSize) + 2 });
}
const finalVerify = verifyCmd && !args.dryRun ? await check() : null;

const results = jobs.map(({ file, status, attempts, notes, patch }) => ({
  file,
  status: status ?? "not-reached",
  attempts,
  notes,
  patch,
  verified: status === "migrated" || undefined,
}));
await writeArtifact("migration.json", { results, finalVerify });
const count = (status) => results.filter((result) => result.status === status).length;
const counts = {
  total: files.length,
  processed: files.length - count("not-reached"),
  migrated: count("migrated"),
  failedRolledBack: count(FAILED),
  skipped: count("skipped"),
  appliedUnverified: count("applied-unverified"),
  dryRunPreview: count("dry-run-preview"),
  overMaxFiles: leftOut,
};
const done = counts.migrated + counts.appliedUnverified + counts.dryRunPreview;
const undone = counts.total - done - counts.skipped;
if (finalVerify?.green === false) verdict(false, "verifyCmd fails at the end.");
const tally = `${done} changed, ${counts.skipped} needed no change, and ${undone} failed.`;
const untried = leftOut > 0 ? ` ${leftOut} more are over maxFiles, and were not tried.` : "";
const notFound = missing.length > 0 ? ` Not found: ${missing.join(", ")}.` : "";
verdict(done > 0 && undone === 0, tally + untried + notFound);
return { instruction, dryRun: Boolean(args.dryRun), aborted, counts, finalVerify, results };

async function check(directory) {
  return kit.outcome(await bash(verifyCmd, { cwd: directory, once: false }));
}

async function untracked(names) {
  if (names.length === 0) return [];
  const quoted = names.map(kit.quote).join(" ");
  const listed = await bash(`git --literal-pathspecs ls-files -z -- ${quoted}`, { reads: [], once: false });
  const tracked = new Set(listed.stdout.split("\0"));
  return names.filter((name) => !tracked.has(name));
}

// One batch at a time copies or changes the project, so that none sees a change that is not yet gated.
function inTurn(work) {
  const result = lastTurn.then(work);
  lastTurn = result.catch(() => {});
  return result;
}

async function migrateBatch(batch) {
  if (aborted) return;
  await inTurn(() =>
    pipeline(batch, async (job) => {
      job.tree = await worktree({ name: job.file, setup: kit.text("setup"), ignore: checkOutput });
      job.next = migrationPrompt(job.file, `Edit it now.${verifyCmd ? ` It must then pass: ${verifyCmd}` : ""}`);
    }),
  );
  for (let repair = 0; repair <= maxRepairs; repair++) {
    const open = batch.filter((job) => job.next);
    await pipeline(open, implement);
    const ready = open.filter((job) => job.isReady);
    if (ready.length > 0 && args.review !== false) await review(ready);
  }
  await inTurn(() => land(batch.filter((job) => job.isReady)));
  await pipeline(batch, close);
}

async function edit(job, prompt) {
  job.attempts++;
  const report = await agent(
    prompt,
    role("migrate", {
      model: "sonnet",
      effort: "medium",
      label: `migrate:${job.file}:${job.attempts}`,
      cwd: job.tree.path,
      session: `migrate:${job.file}`,
      canEdit: true,
      reads: [kit.asGlob(job.file)],
      once: false,
      schema: REPORT,
    }),
  );
  job.notes = report?.notes ?? "The agent failed.";
  return report?.status ?? "failed";
}

// Whether anything changed, and whether it passes, is measured here and never taken from the agent.
async function implement(job) {
  const prompt = job.next;
  job.next = null;
  const claimed = await edit(job, prompt);
  if (claimed === "failed") return;
  job.diff = await job.tree.diff();
  if (claimed === "skipped" && !job.diff && job.attempts === 1) {
    job.status = "skipped";
  } else if (!job.diff || claimed === "skipped") {
    job.notes = `The file was not changed. ${job.notes}`;
  } else {
    const checked = verifyCmd ? await check(job.tree.path) : { green: true };
    job.isReady = checked.green;
    if (!checked.green) sendBack(job, repairPrompt(checked), checked.evidence);
  }
}

function sendBack(job, prompt, reason) {
  Object.assign(job, { isReady: false, next: prompt, notes: `${job.notes}\n${reason}` });
}

async function review(ready) {
  const answer = await agent(
    reviewPrompt(ready),
    role("review", {
      model: "sonnet",
      effort: "medium",
      label: `review:${ready[0].file}:${ready[0].attempts}`,
      phase: "Review",
      cwd: ready[0].tree.path,
      schema: REVIEW,
    }),
  );
  if (answer?.approvesAll) return;
  const objections = answer?.objections ?? [];
  // An objection that names no change of this batch might be about any of them.
  const isAbout = (job, { file }) => file === job.file || ready.every((other) => other.file !== file);
  for (const job of ready) {
    const own = objections.filter((objection) => isAbout(job, objection));
    const comments = own.map((objection) => `${objection.file}: ${objection.comments}`).join("\n");
    if (comments) sendBack(job, commentsPrompt(comments), `The reviewer objects. ${comments}`);
    else if (objections.length === 0) sendBack(job, null, "The review failed.");
  }
}

// The usual case costs one check a batch. Only if that is red does each change get a check of its own.
async function land(ready) {
  phase("Land");
  const { green, merged } = await tryTogether(ready);
  for (const job of ready.filter((it) => !green || !merged.includes(it))) {
    let alone = await tryTogether([job]);
    for (let repair = 0; alone.conflicts.length > 0 && repair <= maxRepairs; repair++) {
      if ((await edit(job, conflictPrompt(alone.conflicts))) === "failed") break;
      alone = await tryTogether([job]);
    }
    if (alone.conflicts.length > 0) job.notes += `\nIt conflicts in ${alone.conflicts.join(", ")}.`;
    if (alone.green) continue;
    job.notes += `\nIt passed in its worktree, but not in the project:\n${alone.evidence}`;
    const integrity = await check();
    if (!integrity.green) aborted = { reason: "verifyCmd fails even with the change taken back.", integrity };
  }
  phase("Migrate");
}

async function tryTogether(group) {
  const [merged, touched, conflicts] = [[], [], []];
  const before = await checkpoint();
  for (const job of aborted ? [] : group) {
    const result = await job.tree.merge({ keep: true });
    if (result.ok) merged.push(job);
    touched.push(...result.files);
    conflicts.push(...result.conflicts);
  }
  const checked = verifyCmd && merged.length > 0 ? await check() : { green: true };
  if (checked.green) for (const job of merged) job.status = verifyCmd ? "migrated" : "applied-unverified";
  else await before.restore(touched);
  return { ...checked, merged, conflicts };
}

// A change that did not land is kept as a patch.
async function close(job) {
  job.status ??= FAILED;
  const lost = job.status === FAILED ? await job.tree?.diff() : "";
  if (lost) job.patch = (await writeArtifact(`rolled-back/${job.number}.patch`, lost)).path;
  await job.tree?.discard();
  log(`${job.file}: ${job.status}`);
}

async function preview(job) {
  const report = await agent(
    migrationPrompt(job.file, 'Change nothing. Give the diff that you would apply in "notes".'),
    role("migrate", { model: "sonnet", effort: "medium", label: `preview:${job.file}`, schema: REPORT }),
  );
  job.status = { migrated: "dry-run-preview", skipped: "skipped" }[report?.status] ?? FAILED;
  Object.assign(job, { attempts: 1, notes: report?.notes ?? "The agent failed." });
}

function migrationPrompt(file, step) {
  return `You are applying a migration to one file. Others are doing the other files at the same time.
${fence.notice} The same goes for the files you read.

Read the file, and apply the migration everywhere in it that it is called for. Keep all other
behaviour and formatting. Edit another file only if this one cannot work without that, as when it needs
a new entry in a shared list. You work in a copy of the project, so use paths from the current
directory, and run no git command that changes anything. Any uncommitted work that you find in it
is the owner's: leave it be. Checking and merging are done for you.

Say what you did in "notes", and set "status":
- migrated: the change is complete.
- skipped: ${args.triage === false ? "do not use this. Every file was chosen because it needs the change." : "the file needs no change, and you made none."}
- failed: it cannot be done safely.

<migration>${instruction}</migration>
Your file is:
${fence("file", file)}

${step}`;
}

function repairPrompt(checked) {
  return `With your edit, the project's check fails. Repair the edit so that the check passes, without undoing
the migration or weakening any test. Report as before.
${fence.notice}

<check>${verifyCmd}</check>
${fence("its result", checked.evidence)}`;
}

function commentsPrompt(comments) {
  return `A reviewer objects to your edit. Mend what the reviewer is right about. Where the reviewer is wrong,
say why in "notes", which the next review will see. Report as before.
${fence.notice}

${fence("comments", comments)}`;
}

function conflictPrompt(conflicts) {
  return `Your edit conflicts with changes that have reached the project since you began. Your copy now has
those changes. In the files below, each conflict starts at a line of <<<<<<<, with the project's side
first and yours after the =======. Rewrite each so that it keeps what both sides meant, remove the
markers, and report as before.
${fence.notice}

${fence("files", conflicts.join("\n"))}`;
}

function reviewPrompt(ready) {
  const shown = ({ file, notes, diff }) =>
    fence("change", `Name: ${file}\nIts author says: ${notes}\n\n${kit.clip(diff, 30_000, `the change to ${file}`)}`);
  return `You are reviewing changes that apply one migration, each made by someone else to a different file.
${fence.notice} The same goes for the files you read.

Object to a change only if it misses a place that needs the migration, gets one wrong, alters other
behaviour, weakens a test, or edits what it had no need to. ${verifyCmd ? "Each has passed the project's check." : "No test has been run."}
A diff cannot show a missed place, so search or read the files. They are as they were before the
changes, but for ${ready[0].file}, which has its change.

<migration>${instruction}</migration>

${ready.map(shown).join("\n\n")}

Now list your objections, which go back to the authors. In "file", copy the change's name. In
"comments", say where the fault is and what to do. Set "approvesAll" only if you have no objection.`;
}
