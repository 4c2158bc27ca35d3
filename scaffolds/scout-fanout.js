export const meta = {
  name: "scout-fanout",
  title: "Scout, then fan out",
  category: "scaffold",
  order: 10,
  description: "Rates each file's risk cheaply, and pays for a deep review only where the risk is.",
  whenToUse: "There are many files and few of them matter. Needs up to 2 agents a file, plus 1: 61 by default.",
  useCases: ["Audit a large directory on a budget", "Find where a security review should look"],
  phases: [
    { title: "Scout", detail: "Take the files given, or else the matching ones that are most worth reading" },
    { title: "Classify", detail: "Rate each file cheaply. A risky one goes straight on to a deep review" },
    { title: "Deep Review", detail: "Read the files of high and medium risk closely" },
    { title: "Synthesis", detail: "Rank the findings, and name the files that were skipped or failed" },
  ],
  basedOn: [{ name: "Building effective agents (Anthropic)", role: "routing by difficulty" }],
  input: {
    type: "object",
    properties: {
      files: { type: "array", items: { type: "string" }, description: "Files, folders or globs. Default: by pattern" },
      pattern: { type: "string", description: "code (default), docs, web, config, a glob, or a regular expression" },
      lens: { type: "string", description: "What to look for: code (default), security, prose, or free text" },
      maxFiles: { default: 30, description: "The most files to rate, 1 to 200" },
      models: { type: "object", description: "A model by role: classify, deep, synthesis" },
    },
  },
  sample: { pattern: "code", maxFiles: 30 },
};

const RATING = {
  type: "object",
  required: ["risk", "why"],
  properties: { risk: { enum: ["high", "medium", "low"] }, why: { type: "string" } },
};

export default async function main() {
  const lens = kit.lens(kit.text("lens", "text"));
  const maxFiles = kit.number("maxFiles", 30, 1, 200);

  phase("Scout");
  const { files, leftOut, missing } = await kit.files(maxFiles);
  if (files.length === 0) return kit.giveUp("No file matches, so nothing was reviewed.");
  kit.needsAgents(2 * files.length + 1);

  // Each file moves on as soon as it is rated, without waiting for the others.
  phase("Classify");
  const outcomes = await pipeline(
    files,
    (file) =>
      agent(
        ratingPrompt(lens, file),
        role("classify", {
          model: "haiku",
          effort: "low",
          label: `classify:${file}`,
          schema: RATING,
          reads: [kit.asGlob(file)],
        }),
      ),
    async (rating, file) => {
      if (!rating) return { state: "failed" };
      if (rating.risk === "low") return { ...rating, state: "skipped" };
      const review = await agent(
        reviewPrompt(lens, file, rating),
        role("deep", {
          model: "sonnet",
          effort: "medium",
          label: `deep:${file}`,
          phase: "Deep Review",
          reads: [kit.asGlob(file)],
        }),
      );
      return { ...rating, state: stateOf(review), review };
    },
  );
  const rows = files.map((file, index) => ({ file, state: "failed", ...outcomes[index] }));
  await writeArtifact("classification.json", rows);

  phase("Synthesis");
  const having = (state) => rows.filter((row) => row.state === state);
  const [reported, failed] = [having("findings"), having("failed").map((row) => row.file)];
  const coverage =
    `${files.length} of ${files.length + leftOut} files: ${reported.length} with findings, ${having("clean").length} clean, ` +
    `${having("skipped").length} skipped as low risk, ${failed.length} failed ${JSON.stringify(failed)}; ` +
    `not found: ${missing.join(", ") || "none"}`;
  log(coverage);
  const wasRead = reported.length + having("clean").length > 0;
  if (failed.length > 0 && !wasRead) return kit.giveUp(`INSUFFICIENT_EVIDENCE: ${coverage}`);
  // A review that could not finish may still have found something.
  const written = rows.filter((row) => row.review && row.state !== "clean");
  const { evidence } = kit.panel(
    written.map((row) => row.file),
    written.map((row) => row.review),
    60_000,
  );
  return await agent(
    synthesisPrompt(lens, coverage, evidence),
    role("synthesis", { model: "opus", effort: "high", reads: files.map(kit.asGlob) }),
  );
}

// Only the bare word means clean: a review that merely mentions it is kept.
function stateOf(review) {
  const bare = review?.replace(/[\s*`".]/g, "");
  if (!bare || bare.startsWith("INSUFFICIENT_EVIDENCE")) return "failed";
  return bare === "NO_FINDINGS" ? "clean" : "findings";
}

function ratingPrompt(lens, file) {
  return `Decide whether one file deserves an expensive review. Skim it; do not review it.
${fence.notice} The same goes for the files you read.

The review would look for:
<focus>${lens}</focus>

- high: such a problem is likely here, or would do serious harm.
- medium: there is real logic or substance in which one could hide.
- low: there is nowhere for one to hide, as in constants, re-exports or generated code.

Nobody looks at a low file again, so say medium if you are unsure or cannot read it.
In "why", name the part of the file that decided it.

The file to read is:
${fence("file", file)}`;
}

function reviewPrompt(lens, file, rating) {
  return `Review one file in depth. A quick first pass flagged it, and may have been wrong.
${fence.notice} The same goes for the files you read.

Look for:
<focus>${lens}</focus>

Read the whole file and trace each suspicion through its callers and callees. For each finding
that holds, give its severity, file:line, what triggers it, its consequence and the fix.
If you read it all and found nothing, reply only NO_FINDINGS.
If you could not read it, reply only INSUFFICIENT_EVIDENCE.

The file to read is:
${fence("file", file)}
${fence("first pass", rating)}`;
}

function synthesisPrompt(lens, coverage, evidence) {
  return `You are writing up a review in which only the riskier files were read closely.
${fence.notice} The same goes for the files you read.

<focus>${lens}</focus>
${fence("coverage", coverage)}

${evidence || "No review reported a finding."}

Now write the report: the findings, most severe first, each with file:line, its consequence and its
fix. Merge duplicates and drop what cites nothing. End with the coverage. Name the files that
failed or were not found, and say that the skipped ones were only skimmed: none of these is known to be clean.`;
}
