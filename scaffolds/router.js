export const meta = {
  name: "router",
  title: "Router",
  category: "compose",
  order: 3,
  description: "Picks the one workflow that fits a request, built-in or your own, and runs it.",
  whenToUse: "Requests of many kinds come in by one door.",
  useCases: ["Dispatch a request without knowing the catalog", "Ask which workflow fits, without running it"],
  phases: [
    { title: "Discover", detail: "List the workflows that can be dispatched" },
    { title: "Route", detail: "Pick one and write its input, or pick none" },
    { title: "Dispatch", detail: "Run the pick" },
  ],
  basedOn: [{ name: "Building effective agents (Anthropic)", role: "routing" }],
  input: {
    type: "object",
    anyOf: [{ required: ["request"] }, { required: ["task"] }, { required: ["text"] }],
    properties: {
      request: { description: "What is wanted" },
      context: { description: "Background for the choice" },
      candidates: {
        type: "array",
        items: { type: "string" },
        description: "Names to choose from. Default: all but drafts",
      },
      maxCandidates: { default: 60, description: "1 to 200" },
      runSelected: { type: "boolean", default: true, description: "False only recommends" },
      args: { description: "Input for the chosen workflow, in place of the suggested one" },
      models: { type: "object", description: "A model by role: route" },
    },
  },
  sample: { request: "Find out whether we should move our job queue to PostgreSQL", runSelected: false },
};

// These always call a workflow themselves, which a dispatched workflow may not do.
const PARENTS = ["router", "recursive-compose", "composition-driver"];

const GRANTS = ["tools", "toolsByRole", "actorTools", "skills", "skillsByRole"];

export default async function main() {
  const request = kit.need("request", "task", "text");

  phase("Discover");
  const catalog = kit.take(choices(await listWorkflows()), kit.number("maxCandidates", 60, 1, 200), "candidates");
  const candidates = catalog.map((entry) => entry.name);
  const declined = (why) => ({ selected: "none", why: kit.giveUp(why), dispatched: false, candidates });
  if (candidates.length === 0) return declined("There is no workflow to choose from.");

  phase("Route");
  const schema = {
    type: "object",
    required: ["selected", "why", "suggestedArgs"],
    properties: {
      why: { type: "string" },
      selected: { type: "string", examples: [candidates[0], "none"] },
      suggestedArgs: { type: "object" },
    },
  };
  const route = await agent(routePrompt(catalog, request), role("route", { model: "opus", effort: "high", schema }));
  await writeArtifact("route.json", { candidates, route });
  if (!route) return { ...declined("No choice was made."), error: "The routing agent failed." };
  const { selected, why } = route;
  const suggestedArgs = harmless(route.suggestedArgs, request);
  if (selected === "none") return declined(why);
  if (!candidates.includes(selected)) return declined(`The pick, ${selected}, is not a candidate. ${why}`);
  const decision = { selected, why, dispatched: false, suggestedArgs, candidates };
  if (args.runSelected === false) return decision;

  phase("Dispatch");
  const input = args.args ?? (Object.keys(suggestedArgs).length > 0 ? suggestedArgs : { request, text: request });
  try {
    const output = await workflow(selected, input);
    if (output === null) throw new Error("It gave no result.");
    return { ...decision, dispatched: true, output };
  } catch (error) {
    verdict(false, `${selected} failed: ${error.message}`);
    return { ...decision, error: error.message };
  }
}

// The first workflow of a name is the one that would run, so a draft rules its name out.
function choices(workflows) {
  const names = new Set(args.candidates?.length ? args.candidates : workflows.map((entry) => entry.name));
  const entries = [...names].map((name) => workflows.find((entry) => entry.name === name) ?? { name });
  const usable = entries.filter((entry) => !entry.draft && !PARENTS.includes(entry.name));
  log(`${usable.length} of ${entries.length} workflows can be dispatched`);
  return usable;
}

// The routing agent may only read. It must not grant more to others, or make up a command to be run.
function harmless(suggested, request) {
  const isRefused = (name) => GRANTS.includes(name) || (name === "verifyCmd" && !request.includes(suggested[name]));
  const refused = Object.keys(suggested).filter(isRefused);
  if (refused.length > 0) log(`Dropping ${refused.join(", ")} from the suggested input: pass args to set them`);
  return Object.fromEntries(Object.entries(suggested).filter(([name]) => !isRefused(name)));
}

function routePrompt(catalog, request) {
  return `Choose the one workflow that best serves a request. Do not work on the request itself.
${fence.notice}

Match on what the requester wants to have at the end, not on shared words. Prefer the more specific
of two that fit, and never pick one that changes files unless the request asks for changes.
Select "none" if nothing fits, or if one agent could simply answer.

${fence("workflows", catalog.map(({ name, description, input }) => JSON.stringify({ name, description, input })).join("\n"))}

<background>${kit.text("context") ?? "none"}</background>
<request>${request}</request>

Now give your reason in "why", and the workflow's exact name in "selected". In "suggestedArgs", write
its input by its schema. That is all it will see, so carry over every detail of the request that it
needs. Leave other options at their defaults, and invent no path or command.`;
}
