export const meta = {
  name: "large-migration",
  title: "Large migration",
  category: "use-case",
  order: 24,
  description: "Changes files one at a time behind a build or test gate, and rolls back any change that fails it.",
  whenToUse: "One change applies to many files. Needs up to 3 agents a file. Do not edit the project while it runs.",
  useCases: ["Replace a deprecated API everywhere", "Move a codebase to a new convention, keeping the tests green"],
  phases: [
    { title: "Discover", detail: "Take the files given, or else those that match the pattern" },
    { title: "Baseline", detail: "The check must pass before anything changes" },
    { title: "Migrate", detail: "Edit, check and repair each file. One that still fails is rolled back" },
  ],
  basedOn: [{ name: "Test, then commit or revert", role: "keep only changes that pass" }],
  input: {
    type: "object",
    anyOf: [{ required: ["instruction"] }, { required: ["task"] }, { required: ["text"] }],
    properties: {
      instruction: { description: "The change to make in each file" },
      files: { type: "array", items: { type: "string" }, description: "Default: those that match pattern" },
      pattern: { type: "string", description: "code (default), docs, web, config, or a regular expression" },
      verifyCmd: { type: "string", description: "The gate. Without it, changes are applied unverified" },
      maxFiles: { default: 50, description: "1 to 4096" },
      maxRepairs: { default: 2, description: "More tries for a file that fails the gate" },
      triage: { type: "boolean", default: true, description: "Let the agent skip a file that needs no change" },
      dryRun: { type: "boolean", default: false, description: "Have read-only agents describe their changes" },
      models: { type: "object", description: "A model by role: migrate" },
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

export default async function main() {
  const instruction = kit.need("instruction", "task", "text");
  const verifyCmd = kit.text("verifyCmd");
  const maxRepairs = kit.number("maxRepairs", 2, 0);
  const dryRun = Boolean(args.dryRun);
  const isGated = Boolean(verifyCmd) && !dryRun;

  phase("Discover");
  const found = args.files?.length
    ? args.files
    : kit.matching(await listFiles(".", { gitignore: true, maxFiles: 500_000 }), args.pattern);
  const files = kit.take(found, kit.number("maxFiles", 50, 1, 4096), "files");
  if (files.length === 0) return "No file matches, so nothing was migrated.";
  kit.needsAgents(files.length * (isGated ? 1 + maxRepairs : 1));

  phase("Baseline");
  if (verifyCmd) {
    const baseline = kit.outcome(await bash(verifyCmd));
    await writeArtifact("baseline.json", baseline);
    if (!baseline.green) return { aborted: true, reason: "verifyCmd fails before any change.", baseline };
  }

  phase("Migrate");
  const results = [];
  let aborted;
  for (const [index, file] of files.entries()) {
    const integrity = await integrityAfter(results.at(-1), verifyCmd);
    if (!integrity.green) {
      aborted = { reason: "The working tree is no longer known to be good.", integrity, stoppedBefore: file };
      log(`Stopping after ${results.length} of ${files.length} files: ${aborted.reason}`);
      break;
    }
    const result = dryRun
      ? await preview(instruction, file)
      : await migrate(instruction, file, verifyCmd, maxRepairs, index + 1);
    log(`${file}: ${result.status}`);
    results.push({ file, ...result });
  }
  const finalVerify = isGated ? kit.outcome(await bash(verifyCmd)) : null;
  await writeArtifact("migration.json", { results, finalVerify });

  const count = (status) => results.filter((result) => result.status === status).length;
  const counts = {
    total: files.length,
    processed: results.length,
    migrated: count("migrated"),
    failedRolledBack: count("failed-rolled-back"),
    verifyMismatchNotRolledBack: count("verify-mismatch-not-rolled-back"),
    skipped: count("skipped"),
    appliedUnverified: count("applied-unverified"),
    dryRunPreview: count("dry-run-preview"),
  };
  return { instruction, dryRun, aborted, counts, finalVerify, results };
}

// A migrated file has just passed the gate, and a skipped one changed nothing. A rollback needs checking.
async function integrityAfter(last, verifyCmd) {
  if (last?.status === "verify-mismatch-not-rolled-back") return { green: false, evidence: last.notes };
  if (last?.status === "failed-rolled-back" && verifyCmd) return kit.outcome(await bash(verifyCmd));
  return { green: true };
}

async function preview(instruction, file) {
  const report = await agent(
    migrationPrompt(instruction, file, 'Change nothing. Give the diff that you would apply in "notes".'),
    role("migrate", { model: "sonnet", effort: "medium", label: `preview:${file}`, schema: REPORT }),
  );
  const status = { migrated: "dry-run-preview", skipped: "skipped" }[report?.status] ?? "failed-rolled-back";
  return { status, attempts: 1, notes: report?.notes ?? "The agent failed." };
}

// Whether anything changed, and whether it passes, is measured here and never taken from the agent.
async function migrate(instruction, file, verifyCmd, maxRepairs, number) {
  const saved = await bash(kit.snapshotCommand(file));
  if (!saved.ok) {
    const notes = `Left as it was, since a change could not have been undone: ${kit.outcome(saved).evidence}`;
    return { status: "failed-rolled-back", attempts: 0, notes };
  }
  const snapshot = saved.stdout;
  const [patch, strayPatch] = [`rolled-back/${number}.patch`, `other-files/${number}.patch`];
  let attempts = 0;
  let check = null;
  let notes;
  for (let repair = 0; repair <= maxRepairs; repair++) {
    attempts++;
    // With the snapshot in the prompt, a resume never reuses an edit that was made to another tree.
    const report = await agent(
      migrationPrompt(
        instruction,
        file,
        `${check ? repairNote(verifyCmd, check) : "Edit it now."}\nFor the record only: snapshot ${snapshot}`,
      ),
      role("migrate", {
        model: "sonnet",
        effort: "medium",
        label: `migrate:${file}:${attempts}`,
        canEdit: true,
        schema: REPORT,
      }),
    ).catch(async (error) => {
      await bash(kit.restoreCommand(snapshot, patch, file));
      throw error;
    });
    notes = report?.notes ?? "The agent failed.";
    if (!report || report.status === "failed") break;

    const { stdout: changes } = await bash(kit.compareCommand(snapshot, strayPatch, file), { throwOnError: true });
    // Under --dry-run nothing is compared, so the agent's word stands.
    const fileChanged = changes ? changes.includes("file-changed") : report.status === "migrated";
    const othersChanged = changes.includes("others-changed");
    const neededNoChange = report.status === "skipped" && !fileChanged && !othersChanged && !check;
    if (neededNoChange) return { status: "skipped", attempts, notes };
    if (!fileChanged) {
      notes = `The file was not changed. ${notes}`;
      break;
    }
    if (othersChanged) {
      notes = `${notes}\nOther files changed too. To undo that: git apply -R ${runDir}/${strayPatch}`;
      log(`${file}: ${notes}`);
    }
    if (!verifyCmd) return { status: "applied-unverified", attempts, notes };
    check = kit.outcome(await bash(verifyCmd));
    if (check.green) return { status: "migrated", attempts, notes, verified: true };
    notes = `${notes}\n${check.evidence}`;
  }
  const restored = kit.outcome(await bash(kit.restoreCommand(snapshot, patch, file)));
  if (restored.green) return { status: "failed-rolled-back", attempts, notes };
  return {
    status: "verify-mismatch-not-rolled-back",
    attempts,
    notes: `${notes}\nThe rollback is incomplete: ${restored.evidence}`,
  };
}

function repairNote(verifyCmd, check) {
  return `The file has been edited, and the project's check now fails. Repair the edit so that the check passes,
without undoing the migration or weakening any test.
${fence("check", verifyCmd)}
${fence("its result", check.evidence)}`;
}

function migrationPrompt(instruction, file, step) {
  return `You are applying a migration to one file. The other files get their own turn.
${fence.notice} The same goes for the files you read.

Read the file, and apply the migration everywhere in it that it is called for. Keep all other
behaviour and formatting, and edit no other file. The working tree holds someone's uncommitted work,
so run no git command that changes anything. Checking and rolling back are done for you.

Say what you did in "notes", and set "status":
- migrated: the change is complete.
- skipped: ${args.triage === false ? "do not use this. Every file was chosen because it needs the change." : "the file needs no change, and you made none."}
- failed: it cannot be done safely within this file.

<migration>${instruction}</migration>
${fence("file", file)}

${step}`;
}
