export const meta = {
  name: "repo-bug-hunt",
  title: "Repository bug hunt",
  category: "use-case",
  order: 11,
  description: "Hunts for bugs file by file, and reports cited leads ranked by a sceptical judge.",
  whenToUse: "You want likely bugs across a repository. They are leads: bug-verify confirms them.",
  useCases: ["Sweep a codebase before a release", "Get a first list of suspects in unfamiliar code"],
  phases: [
    { title: "Scout", detail: "Take the files given, or else the matching ones that are most worth reading" },
    { title: "Review", detail: "One hunter a file. A review that fails is a gap, never a clean file" },
    { title: "Synthesis", detail: "A judge rejects weak leads and ranks the rest" },
  ],
  basedOn: [{ name: "fan-out-and-synthesize", role: "one reviewer a file, then one judge" }],
  input: {
    type: "object",
    properties: {
      files: { type: "array", items: { type: "string" }, description: "Files, folders or globs. Default: by pattern" },
      pattern: { type: "string", description: "code (default), docs, web, config, a glob, or a regular expression" },
      lens: { type: "string", description: "What to look for: code (default), security, prose, or free text" },
      maxFiles: { default: 40, description: "The most files to review, 1 to 4096" },
      concurrency: { default: 6, description: "Reviews at once, within the run's own limit" },
      models: { type: "object", description: "A model by role: bug-hunt, synthesis" },
    },
  },
  sample: { pattern: "code", maxFiles: 40, concurrency: 6 },
};

export default async function main() {
  const lens = kit.lens(kit.text("lens", "text"));
  const maxFiles = kit.number("maxFiles", 40, 1, 4096);

  phase("Scout");
  const { files, leftOut, missing } = await kit.files(maxFiles);
  if (files.length === 0) return kit.giveUp("No file matches, so nothing was reviewed.");
  kit.needsAgents(files.length + 1);

  phase("Review");
  const inFlight = Math.min(kit.number("concurrency", 6, 1, files.length), files.length);
  if (inFlight > limits.concurrency) log(`Reviewing ${limits.concurrency} at once, not ${inFlight}: see --concurrency`);
  const reviews = await pipeline(
    files,
    (file) =>
      agent(
        huntPrompt(lens, file),
        role("bug-hunt", { model: "sonnet", effort: "medium", label: `bug-hunt:${file}`, reads: [kit.asGlob(file)] }),
      ),
    { inFlight },
  );
  const panel = kit.panel(files, reviews, 80_000);
  await writeArtifact("leads.json", { coverage: panel.coverage, reviews: panel.reports });
  if (panel.examined === 0) return kit.giveUp(`INSUFFICIENT_EVIDENCE: no file was reviewed. ${panel.coverage}`);

  phase("Synthesis");
  const prompt = judgePrompt(lens, panel, leftOut, missing);
  return await agent(prompt, role("synthesis", { model: "opus", effort: "high", reads: files.map(kit.asGlob) }));
}

function huntPrompt(lens, file) {
  return `You are hunting for bugs in one file: behaviour that its author would agree is wrong.
${fence.notice} The same goes for the files you read.

Concentrate on:
<focus>${lens}</focus>

Read the whole file and work out what each part promises. Then try to break the promise: empty and
huge inputs, boundaries, errors halfway through, two callers at once, a repeated call. Check the
callers and tests to see whether your case can really occur.

For each bug give:
- severity (high, medium, low) and your confidence (high, medium, low)
- path:line, with the path from the project's root and the offending code quoted
- the scenario: the input or sequence of events, what happens, and what should
- the smallest fix

No scenario, no finding. If you read it all and found nothing, reply only NO_FINDINGS.
If you could not read it all, start with INSUFFICIENT_EVIDENCE and say why.

The file to read is:
${fence("file", file)}`;
}

function judgePrompt(lens, panel, leftOut, missing) {
  return `You are judging the leads from a bug hunt. Reviewers over-report, and each false lead wastes
a maintainer's time, so open the cited code before you accept a serious one.
${fence.notice} The same goes for the files you read.

<focus>${lens}</focus>
${fence("coverage", `${panel.coverage}; ${leftOut} more files were over the limit; not found: ${missing.join(", ") || "none"}`)}

${panel.evidence}

Now write the report in Markdown. Nothing was run, so call these leads, not confirmed bugs.
1. Verdict: two sentences.
2. Leads, most severe first, with duplicates merged, as a table:
   severity | confidence | location | issue | scenario | fix
3. Rejected findings, each with the reason.
4. Gaps: every review that failed, was empty, truncated or INSUFFICIENT_EVIDENCE, the files that were
   not found, and the number over the limit. None of those files may be called clean.
5. Suggested tests: for each top lead, the one that would prove it.`;
}
