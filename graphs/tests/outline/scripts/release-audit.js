export const meta = { name: "release-audit", description: "Checks a release candidate before it ships." };

const input = typeof args === "string" ? JSON.parse(args) : args;
if (!input || typeof input !== "object") throw new Error("the input must be an object");

function need(name, type) {
  const value = input[name];
  if (value === undefined) throw new Error(`${name} is missing`);
  if (typeof value !== type) throw new Error(`${name} must be a ${type}`);
  if (type === "string" && !value.trim()) throw new Error(`${name} is empty`);
  return value;
}

const version = need("version", "string");
const baseTag = need("baseTag", "string");
const channel = need("channel", "string");
const owner = need("owner", "string");
const changelog = need("changelog", "string");

if (input.packages !== undefined) {
  if (!Array.isArray(input.packages)) return { error: "packages must be a list" };
  if (input.packages.length === 0) return { error: "packages is empty" };
  if (input.packages.length > 40) return { error: "there are too many packages" };
  for (const entry of input.packages) {
    if (typeof entry !== "string") return { error: "packages must hold names" };
  }
}
if (input.platforms !== undefined) {
  if (!Array.isArray(input.platforms)) return { error: "platforms must be a list" };
  if (input.platforms.length === 0) return { error: "platforms is empty" };
  if (input.platforms.length > 40) return { error: "there are too many platforms" };
  for (const entry of input.platforms) {
    if (typeof entry !== "string") return { error: "platforms must hold names" };
  }
}
if (input.licences !== undefined) {
  if (!Array.isArray(input.licences)) return { error: "licences must be a list" };
  if (input.licences.length === 0) return { error: "licences is empty" };
  if (input.licences.length > 40) return { error: "there are too many licences" };
  for (const entry of input.licences) {
    if (typeof entry !== "string") return { error: "licences must hold names" };
  }
}
if (input.reviewers !== undefined) {
  if (!Array.isArray(input.reviewers)) return { error: "reviewers must be a list" };
  if (input.reviewers.length === 0) return { error: "reviewers is empty" };
  if (input.reviewers.length > 40) return { error: "there are too many reviewers" };
  for (const entry of input.reviewers) {
    if (typeof entry !== "string") return { error: "reviewers must hold names" };
  }
}
if (input.mirrors !== undefined) {
  if (!Array.isArray(input.mirrors)) return { error: "mirrors must be a list" };
  if (input.mirrors.length === 0) return { error: "mirrors is empty" };
  if (input.mirrors.length > 40) return { error: "there are too many mirrors" };
  for (const entry of input.mirrors) {
    if (typeof entry !== "string") return { error: "mirrors must hold names" };
  }
}
if (input.locales !== undefined) {
  if (!Array.isArray(input.locales)) return { error: "locales must be a list" };
  if (input.locales.length === 0) return { error: "locales is empty" };
  if (input.locales.length > 40) return { error: "there are too many locales" };
  for (const entry of input.locales) {
    if (typeof entry !== "string") return { error: "locales must hold names" };
  }
}
if (input.features !== undefined) {
  if (!Array.isArray(input.features)) return { error: "features must be a list" };
  if (input.features.length === 0) return { error: "features is empty" };
  if (input.features.length > 40) return { error: "there are too many features" };
  for (const entry of input.features) {
    if (typeof entry !== "string") return { error: "features must hold names" };
  }
}
if (input.flags !== undefined) {
  if (!Array.isArray(input.flags)) return { error: "flags must be a list" };
  if (input.flags.length === 0) return { error: "flags is empty" };
  if (input.flags.length > 40) return { error: "there are too many flags" };
  for (const entry of input.flags) {
    if (typeof entry !== "string") return { error: "flags must hold names" };
  }
}
if (input.owners !== undefined) {
  if (!Array.isArray(input.owners)) return { error: "owners must be a list" };
  if (input.owners.length === 0) return { error: "owners is empty" };
  if (input.owners.length > 40) return { error: "there are too many owners" };
  for (const entry of input.owners) {
    if (typeof entry !== "string") return { error: "owners must hold names" };
  }
}
if (input.labels !== undefined) {
  if (!Array.isArray(input.labels)) return { error: "labels must be a list" };
  if (input.labels.length === 0) return { error: "labels is empty" };
  if (input.labels.length > 40) return { error: "there are too many labels" };
  for (const entry of input.labels) {
    if (typeof entry !== "string") return { error: "labels must hold names" };
  }
}
if (input.regions !== undefined) {
  if (!Array.isArray(input.regions)) return { error: "regions must be a list" };
  if (input.regions.length === 0) return { error: "regions is empty" };
  if (input.regions.length > 40) return { error: "there are too many regions" };
  for (const entry of input.regions) {
    if (typeof entry !== "string") return { error: "regions must hold names" };
  }
}
if (input.suites !== undefined) {
  if (!Array.isArray(input.suites)) return { error: "suites must be a list" };
  if (input.suites.length === 0) return { error: "suites is empty" };
  if (input.suites.length > 40) return { error: "there are too many suites" };
  for (const entry of input.suites) {
    if (typeof entry !== "string") return { error: "suites must hold names" };
  }
}
if (input.images !== undefined) {
  if (!Array.isArray(input.images)) return { error: "images must be a list" };
  if (input.images.length === 0) return { error: "images is empty" };
  if (input.images.length > 40) return { error: "there are too many images" };
  for (const entry of input.images) {
    if (typeof entry !== "string") return { error: "images must hold names" };
  }
}
if (input.charts !== undefined) {
  if (!Array.isArray(input.charts)) return { error: "charts must be a list" };
  if (input.charts.length === 0) return { error: "charts is empty" };
  if (input.charts.length > 40) return { error: "there are too many charts" };
  for (const entry of input.charts) {
    if (typeof entry !== "string") return { error: "charts must hold names" };
  }
}
if (input.hooks !== undefined) {
  if (!Array.isArray(input.hooks)) return { error: "hooks must be a list" };
  if (input.hooks.length === 0) return { error: "hooks is empty" };
  if (input.hooks.length > 40) return { error: "there are too many hooks" };
  for (const entry of input.hooks) {
    if (typeof entry !== "string") return { error: "hooks must hold names" };
  }
}

phase("Survey");
const diff = await bash(`git diff --stat ${baseTag}`);
if (!diff.ok) return { error: diff.stderr };
const risks = await agent(`List the risky changes in ${version}.\n\n${diff.stdout}`, { label: "risks", agentType: "reviewer" });

phase("Check");
const reports = await parallel(input.packages.map((name) => () =>
  agent(`Check ${name} against these risks: ${risks}`, { label: `check:${name}`, model: "haiku", tools: ["Read", "Grep"] })));

phase("Decide");
if (channel === "stable") {
  await agent(`Compare ${changelog} with what really changed.`, { label: "changelog", agentType: "reviewer" });
}
return await agent(`Tell ${owner} whether to ship: ${reports.join("\n")}`, { label: "decision", model: "opus", tools: [] });
