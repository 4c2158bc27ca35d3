export const meta = {
  name: "audit",
  description: "Reviews each source file and checks what the reviews claim",
  phases: [{ title: "Review" }, { title: "Report" }],
};

const SEVERITIES = ["high", "medium", "low"];
const FINDINGS = {
  type: "object",
  required: ["findings"],
  properties: {
    findings: {
      type: "array",
      minItems: 1,
      items: {
        type: "object",
        required: ["claim", "severity"],
        properties: { claim: { type: "string" }, severity: { enum: SEVERITIES } },
      },
    },
  },
};
const VERDICT = { type: "object", required: ["holds"], properties: { holds: { type: "boolean" } } };

phase("Review");
const files = (await listFiles("src")).filter((file) => /\.(rs|js)$/.test(file));
const reviews = await pipeline(
  files,
  (file) => readFile(file),
  (code, file) => agent(`Find bugs in:\n${code}`, { label: `review ${file}`, schema: FINDINGS }),
  (review, file) =>
    parallel(
      review.findings.map((finding) => async () => {
        const verdict = await agent(`Check in ${file}: ${finding.claim}`, { schema: VERDICT });
        return { ...finding, file, holds: verdict?.holds ?? false };
      }),
    ),
);

phase("Report");
const rank = ({ severity }) => SEVERITIES.indexOf(severity);
const findings = reviews
  .flat()
  .filter((finding) => finding?.holds)
  .sort((a, b) => rank(a) - rank(b) || a.file.localeCompare(b.file));
const report = await agent(`Summarise:\n${JSON.stringify(findings, null, 2)}`);
await writeArtifact("audit.md", report);
return { reviewed: reviews.filter(Boolean).length, findings: findings.length };
