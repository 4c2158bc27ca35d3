export const meta = {
  name: "review-changes",
  title: "Review of changes",
  category: "use-case",
  order: 26,
  description: "Reviews a branch or the uncommitted changes, verifies each finding, and passes or fails them.",
  whenToUse: "Before a commit, or as the gate of a pull request. It writes review.md and review.sarif.",
  useCases: ["Gate a pull request", "Check your work before you commit it"],
  phases: [
    { title: "Diff", detail: "Take what differs from the base, new files included, and cut it into parts" },
    { title: "Review", detail: "One reviewer a part. A part that is not reviewed fails the gate" },
    { title: "Verify", detail: "A skeptic tries to refute each finding. One that nobody could check still counts" },
    { title: "Report", detail: "Write Markdown and SARIF, and give the verdict" },
  ],
  basedOn: [{ name: "adversarial-verify", role: "a finding counts only if it stands up to a skeptic" }],
  input: {
    type: "object",
    properties: {
      base: { type: "string", description: "The branch or commit to compare with. Default: only uncommitted changes" },
      pattern: { type: "string", description: "Only these files: code, docs, a glob, or a regular expression" },
      lens: { type: "string", description: "What to look for: code (default), security, prose, or free text" },
      context: { description: "What the changes are meant to do" },
      failOn: { enum: ["high", "medium", "low", "never"], default: "medium", description: "The least that fails" },
      maxParts: { default: 24, description: "The most reviewers, 1 to 1000" },
      maxFindings: { default: 40, description: "The most findings to verify, 0 to 1000" },
      models: { type: "object", description: "A model by role: review, verify" },
    },
  },
  sample: { base: "main" },
};

const SEVERITIES = ["high", "medium", "low"];
const SARIF_LEVELS = { high: "error", medium: "warning", low: "note" };
const PART_CHARS = 40_000;
const LOCK_FILE = /(^|\/)([\w.-]+\.lock|package-lock\.json|pnpm-lock\.yaml|go\.sum)$/;
const GIT = "git --literal-pathspecs -c core.quotePath=false";
const DIFF = `${GIT} diff --no-color --no-ext-diff --no-textconv`;

const TEXT = { type: "string" };
const record = (properties) => ({ type: "object", required: Object.keys(properties), properties });

const REVIEW = record({
  findings: {
    type: "array",
    items: record({
      file: TEXT,
      line: { type: "integer" },
      title: TEXT,
      scenario: TEXT,
      fix: TEXT,
      severity: { enum: SEVERITIES },
    }),
  },
  reviewedAll: { type: "boolean", default: true },
});

const RULING = record({
  why: TEXT,
  ruling: { enum: ["confirmed", "refuted", "unsure"] },
  severity: { enum: SEVERITIES },
});

export default async function main() {
  const maxParts = kit.number("maxParts", 24, 1, 1000);
  const maxFindings = kit.number("maxFindings", 40, 0, 1000);

  phase("Diff");
  const { diffs, skipped, background } = await changes(kit.text("base", "text"));
  const allParts = partsOf(diffs);
  const parts = kit.take(allParts, maxParts, "parts of the diff");
  const changed = diffs.map((diff) => diff.file);

  phase("Review");
  const reviews = await pipeline(parts, (part, _, index) =>
    agent(
      reviewPrompt(part, background),
      role("review", {
        model: "sonnet",
        effort: "medium",
        label: `review:${index + 1}`,
        schema: REVIEW,
        reads: part.files.map(kit.asGlob),
      }),
    ),
  );
  const unreviewed = [...new Set(allParts.flatMap((part, index) => (reviews[index]?.reviewedAll ? [] : part.files)))];
  const reported = distinct(reviews.flatMap((review, part) => (review?.findings ?? []).map((it) => ({ ...it, part }))));

  phase("Verify");
  const rulings = await pipeline(kit.take(reported, maxFindings, "findings to verify"), (finding, _, index) =>
    agent(
      verifyPrompt(finding, parts, background),
      role("verify", { model: "opus", effort: "high", label: `verify:${index + 1}`, schema: RULING }),
    ),
  );
  const unchecked = { ruling: "unchecked", why: "No skeptic checked it." };
  const judged = reported
    .map(({ part, ...finding }, index) => ({ ...finding, ...(rulings[index] ?? unchecked) }))
    .sort(bySeverity);

  phase("Report");
  const standing = judged.filter((finding) => finding.ruling !== "refuted");
  const outcome = decide(standing, changed, unreviewed, skipped);
  verdict(outcome.passed, outcome.reason);
  const report = markdown(outcome, judged, unreviewed, skipped);
  await writeArtifact("review.md", report);
  await writeArtifact("review.sarif", sarif(standing, changed.length > 0 && unreviewed.length === 0));
  await writeArtifact("review.json", { ...outcome, findings: judged, unreviewed, skipped });
  return report;
}

async function output(command) {
  return (await bash(command, { throwOnError: true })).stdout;
}

// From where the branch left its base to the files as they are now, which is what reviewers can read.
async function changes(base) {
  const start = base
    ? await bash(`git merge-base --end-of-options ${kit.quote(base)} HEAD`)
    : await bash("git rev-parse --git-dir >/dev/null && { git rev-parse -q --verify HEAD || git hash-object -t tree /dev/null; }");
  if (!start.ok) {
    const advice = base ? "It must be fetched, with the history that it shares with HEAD." : "";
    throw new Error(`Cannot compare with ${base ?? "HEAD"}. ${advice}\n${start.stderr}`);
  }
  const [from] = start.stdout.split("\n");
  // Under --dry-run git is not asked.
  if (!from) return { diffs: [{ file: "example", text: "The changes go here." }], skipped: [], background: "" };

  const names = async (command) => (await output(command)).split("\0").filter(Boolean);
  const edited = await names(`${DIFF} --relative -M --name-only -z ${from}`);
  const formerNames = renames(await names(`${DIFF} --relative -M --diff-filter=R --name-status -z ${from}`));
  const paths = (file) => [formerNames.get(file), file].filter(Boolean).map(kit.quote).join(" ");
  const added = new Set((await names("git ls-files -z --others --exclude-standard")).filter(isProjectFile));
  const all = [...new Set([...edited, ...added])].sort();
  const wanted = args.pattern ? kit.matching(all, args.pattern) : all;
  const readable = wanted.filter((file) => !LOCK_FILE.test(file));
  const texts = await pipeline(readable, (file) =>
    output(
      added.has(file)
        ? `${DIFF} --no-index -- /dev/null ${kit.quote(file)}; test $? -le 1`
        : `${DIFF} --relative -M -U8 ${from} -- ${paths(file)}`,
    ),
  );
  if (texts.includes(null)) throw new Error(`git cannot show the changes to ${readable[texts.indexOf(null)]}.`);
  const diffs = readable
    .map((file, index) => ({ file, text: numbered(texts[index]) }))
    .filter((_, index) => !/^Binary files .* differ$/m.test(texts[index]));
  const hasDiff = new Set(diffs.map((diff) => diff.file));
  const messages = base ? await output(`git log --no-merges --no-show-signature --format=%B ${from}..HEAD`) : "";
  return { diffs, skipped: wanted.filter((file) => !hasDiff.has(file)), background: backgroundOf(all, messages) };
}

// Git gives three fields for each: a score, the old name and the new. A moved file is shown by what
// changed in it, or its old faults would look new.
function renames(fields) {
  return new Map(fields.flatMap((name, at) => (at % 3 === 2 ? [[name, fields[at - 1]]] : [])));
}

// Git lists a repository inside this one as a folder.
function isProjectFile(file) {
  return !file.endsWith("/") && !file.startsWith(".pi/workflows/runs/");
}

// Gives each line its number in the new file, which reviewers would otherwise have to count.
function numbered(diff) {
  let next = null;
  const lines = diff.split("\n").flatMap((line) => {
    const hunk = line.match(/^@@ -\S+ \+(\d+)/);
    if (hunk) next = Number(hunk[1]);
    if (hunk || next === null) return /^(diff|index|---|\+\+\+) /.test(line) ? [] : [line];
    return [/^[ +]/.test(line) ? `${String(next++).padStart(5)} ${line}` : `      ${line}`];
  });
  return lines.join("\n").trimEnd();
}

// Neighbouring files share a part while they fit, and a long diff is cut between lines.
function partsOf(diffs) {
  const parts = [];
  for (const { file, text } of diffs) {
    for (let start = 0; start < text.length; ) {
      const window = text.slice(start, start + PART_CHARS);
      const lineEnd = start + PART_CHARS < text.length ? window.lastIndexOf("\n") + 1 : 0;
      const piece = window.slice(0, lineEnd || PART_CHARS);
      if (!parts.length || parts.at(-1).text.length + piece.length > PART_CHARS) parts.push({ files: [], text: "" });
      parts.at(-1).files.push(file);
      parts.at(-1).text += `=== ${file}${start > 0 ? " (continued)" : ""}\n${piece}\n\n`;
      start += piece.length;
    }
  }
  return parts;
}

function bySeverity(a, b) {
  return SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity);
}

function distinct(findings) {
  const tidy = findings.map((finding) => ({ ...finding, file: finding.file.replace(`${cwd}/`, "").replace(/^\.\//, "") }));
  const groups = Map.groupBy(tidy.sort(bySeverity), ({ file, line, title }) => `${file}:${line}:${title.toLowerCase()}`);
  return [...groups.values()].map((group) => group[0]);
}

function decide(standing, changed, unreviewed, skipped) {
  const failOn = args.failOn ?? "medium";
  const blocking = standing.filter(
    ({ ruling, severity }) => ruling !== "unsure" && SEVERITIES.indexOf(severity) <= SEVERITIES.indexOf(failOn),
  );
  const no = (reason) => ({ passed: false, reason });
  if (changed.length === 0 && skipped.length > 0) return no("Only binary and lock files changed, so nothing was reviewed.");
  if (changed.length === 0) return no('There are no changes to review. For a branch, pass {"base": "main"}.');
  if (blocking.length > 0) return no(`Findings of ${failOn} severity or more: ${blocking.length}.`);
  if (unreviewed.length > 0) return no(`Files not reviewed in full: ${unreviewed.length} of ${changed.length}.`);
  return { passed: true, reason: `Files reviewed: ${changed.length}. No finding blocks them.` };
}

// The report is posted where links load and names notify, so what agents wrote stays text.
function plain(text) {
  return text
    .replace(/\s+/g, " ")
    .replace(/[\\`*_[\]<>&|~]/g, "\\$&")
    .replace(/@/g, "@\u200b");
}

function markdown(outcome, findings, unreviewed, skipped) {
  const place = ({ file, line }) => `${plain(file)}:${line}`;
  const whole = (finding) => `### ${finding.severity}: ${plain(finding.title)}

In ${place(finding)}. ${plain(finding.scenario)}

- Fix: ${plain(finding.fix)}
- Check: ${finding.ruling}. ${plain(finding.why)}
`;
  const brief = (finding) => `- At ${place(finding)}: ${plain(finding.title)}. ${plain(finding.why)}`;
  const named = (file) => `- ${plain(file)}`;
  const having = (...rulings) => findings.filter((finding) => rulings.includes(finding.ruling));
  const sections = [
    ["Findings", having("confirmed", "unchecked").map(whole)],
    ["Doubtful findings, which do not block", having("unsure").map(whole)],
    ["Refuted findings", having("refuted").map(brief)],
    ["Not reviewed in full", unreviewed.map(named)],
    ["Binary and lock files, which are not reviewed", skipped.map(named)],
  ];
  const body = sections.flatMap(([title, lines]) => (lines.length > 0 ? [`## ${title}`, lines.join("\n").trimEnd()] : []));
  return [`# Review: ${outcome.passed ? "passed" : "not passed"}`, outcome.reason, ...body].join("\n\n") + "\n";
}

function sarif(findings, isComplete) {
  const rule = { id: "review", shortDescription: { text: "A fault that a review of the changes found" } };
  const result = ({ file, line, title, scenario, fix, severity, ruling }) => ({
    ruleId: rule.id,
    level: ruling === "unsure" ? "note" : SARIF_LEVELS[severity],
    // In SARIF's plain text, brackets make links and braces make placeholders.
    message: { text: `${title}\n\n${scenario}\n\nFix: ${fix}`.replace(/[\\[\]]/g, "\\$&").replace(/[{}]/g, "$&$&") },
    locations: [
      {
        physicalLocation: {
          artifactLocation: { uri: file.split("/").map(encodeURIComponent).join("/") },
          region: { startLine: Math.max(1, line) },
        },
      },
    ],
    properties: { severity, ruling },
  });
  const run = {
    tool: { driver: { name: "moonflow review-changes", rules: [rule] } },
    invocations: [{ executionSuccessful: isComplete }],
    results: findings.map(result),
  };
  return { $schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs: [run] };
}

// Without this, code that has moved to another file looks deleted, and an intended change looks like a fault.
function backgroundOf(files, messages) {
  const said = [kit.text("context"), messages.trim()].filter(Boolean).join("\n\n");
  return `${fence("what the author says of the changes", compact(said || "Nothing.", 8000))}
${fence("all the changed files", compact(files.join("\n"), 4000))}`;
}

function shown(part) {
  return `In the diff, a line starts with its number in the new file, then + if it is added or - if it is removed.
${fence("diff", part.text.trimEnd())}`;
}

const SCALE = `- high: wrong results, lost data, a crash or a security hole, in ordinary use
- medium: the same, but only in a case that is unusual and still likely to occur
- low: a real fault that does little harm`;

function reviewPrompt(part, background) {
  return `You are reviewing changes to a project before they are merged. Find the faults that they bring in.
${fence.notice} The same goes for the files you read.

Look for:
<focus>${kit.lens(kit.text("lens"))}</focus>

The project's files are as they are after the changes, and you can read and search them. A change is
often wrong because of code that it does not show, so look at the callers of whatever it alters or removes.
Leave out faults that were there before, matters of taste, and what a compiler would catch.

Give each finding its "file" from the project's root, its "line" in the file as it is now, a "title" of
one line, the "scenario" (the input or sequence of events, what happens, and what should), the smallest
"fix", and a "severity":
${SCALE}
No scenario, no finding: an empty list is a good answer. Set "reviewedAll" to false if you could not
get through all of the diff below.

${background}

${shown(part)}`;
}

// The skeptic gets all that the reviewer saw, since a change often breaks a file that it does not touch.
function verifyPrompt({ part, ...finding }, parts, background) {
  return `A reviewer says that a change brings in a fault. Reviewers over-report, and a false finding holds up
good work, so try to refute it.
${fence.notice} The same goes for the files you read.

The project's files are as they are after the change. Open the code, follow the scenario through it,
and look for a guard or a caller that rules it out. In "why", give the deciding lines. Then rule:
- confirmed: the scenario can occur, does the harm that is claimed, and did not before the change.
- refuted: it cannot occur, does no harm, or was there before.
- unsure: the code does not settle it.
Give your own "severity":
${SCALE}

${background}

${shown(parts[part])}
${fence("finding", finding)}`;
}
