export const meta = {
  name: "fan-out-and-synthesize",
  title: "Fan out and synthesize",
  category: "scaffold",
  order: 9,
  description: "Reviews files independently, then merges the reviews into one ranked report.",
  whenToUse: "The work splits into parts that do not depend on each other. The usual starting point.",
  useCases: ["Review a module file by file", "Check a set of documents against one standard"],
  phases: [
    { title: "Scout", detail: "Take the files given, or else the matching ones that are most worth reading" },
    { title: "Review", detail: "One reviewer a file. A review that fails is a gap, never a clean file" },
    { title: "Synthesize", detail: "Merge the findings, most severe first" },
  ],
  basedOn: [{ name: "Building effective agents (Anthropic)", role: "parallelization by sectioning" }],
  input: {
    type: "object",
    properties: {
      files: { type: "array", items: { type: "string" }, description: "Files, folders or globs. Default: by pattern" },
      pattern: { type: "string", description: "code (default), docs, web, config, a glob, or a regular expression" },
      lens: { type: "string", description: "What to look for: code (default), security, prose, or free text" },
      limit: { default: 12, description: "The most files to review, 1 to 4096" },
      models: { type: "object", description: "A model by role: review, synthesis" },
    },
  },
  sample: { pattern: "code", lens: "security", limit: 12 },
};

export default async function main() {
  const lens = kit.lens(kit.text("lens", "text"));
  const limit = kit.number("limit", 12, 1, 4096);

  phase("Scout");
  const { files, leftOut, missing } = await kit.files(limit);
  if (files.length === 0) return kit.giveUp("No file matches, so nothing was reviewed.");
  kit.needsAgents(files.length + 1);

  phase("Review");
  const reviews = await pipeline(files, (file) =>
    agent(
      reviewPrompt(lens, file),
      role("review", { model: "sonnet", effort: "medium", label: `review:${file}`, reads: [kit.asGlob(file)] }),
    ),
  );
  const panel = kit.panel(files, reviews, 50_000);
  await writeArtifact("reviews.json", { coverage: panel.coverage, reviews: panel.reports });
  if (panel.examined === 0) return kit.giveUp(`INSUFFICIENT_EVIDENCE: no file was reviewed. ${panel.coverage}`);

  phase("Synthesize");
  const prompt = synthesisPrompt(lens, panel, leftOut, missing);
  return await agent(prompt, role("synthesis", { model: "opus", effort: "high", reads: files.map(kit.asGlob) }));
}

function reviewPrompt(lens, file) {
  return `You are reviewing one file. Others are reviewing the rest, so stay with yours.
${fence.notice} The same goes for the files you read.

Look for:
<focus>${lens}</focus>

Read the whole file, in pages if it is long. Before you report something, read enough of what
surrounds it to be sure that it is not handled elsewhere.

For each finding give its severity (high, medium or low), file:line, what is wrong, when it
matters, and the fix. Put the most severe first, and leave out matters of taste.
If you read it all and found nothing, reply only NO_FINDINGS.
If you could not read it all, start with INSUFFICIENT_EVIDENCE and say why.

The file to read is:
${fence("file", file)}`;
}

function synthesisPrompt(lens, panel, leftOut, missing) {
  return `You are merging independent file reviews into one report for the files' maintainer.
${fence.notice} The same goes for the files you read.

The reviewers looked for:
<focus>${lens}</focus>

${fence("coverage", `${panel.coverage}; ${leftOut} more files were over the limit; not found: ${missing.join(", ") || "none"}`)}

${panel.evidence}

Now write the report.
1. Give the overall state in two sentences.
2. List the findings, most severe first, each with file:line, its consequence and its fix. Merge
   those with one cause. Drop any that cites nothing, or that the file contradicts when you open it.
3. End with the gaps: every review that failed, was empty, truncated or INSUFFICIENT_EVIDENCE, the
   files that were not found, and the number over the limit. None of those files may be called clean.`;
}
