export const meta = {
  name: "recursive-compose",
  title: "Gate, route and dispatch",
  category: "compose",
  order: 8,
  description: "Settles what a task means with contract-gate, picks a workflow with router, and runs it.",
  whenToUse: "You want a model of chaining workflows within the limit of one level.",
  useCases: ["Take a rough request all the way to a result", "Learn how to flatten nested workflows"],
  phases: [
    { title: "Gate", detail: "Settle what the task means, and whether it needs a workflow" },
    { title: "Dispatch", detail: "The router picks a workflow, which is then run from here" },
  ],
  basedOn: [
    { name: "contract-gate", role: "decides whether to go on" },
    { name: "router", role: "picks the workflow" },
  ],
  input: {
    type: "object",
    anyOf: [{ required: ["task"] }, { required: ["request"] }, { required: ["text"] }],
    properties: {
      task: { description: "What is wanted" },
      context: { description: "Background for the gate" },
      args: { type: "object", description: "Input for the chosen workflow, laid over the suggested one" },
    },
  },
  sample: { task: "Audit this repository for places where user input reaches a shell" },
};

export default async function main() {
  const task = kit.need("task", "request", "text");

  phase("Gate");
  let gate;
  try {
    gate = await workflow("contract-gate", { request: task, context: args.context, generate: false });
  } catch (error) {
    return blocked("gate", error);
  }
  const { contract, questions, rewrittenPrompt, routing, resourcePlan } = gate;
  if (gate.status !== "PROCEED") return { status: "NEEDS_CLARIFICATION", questions, gate };
  if (routing.shape !== "dynamic-workflow") {
    return {
      status: "NO_COMPOSE",
      reason: kit.giveUp(`The task is ${routing.shape}: it needs no workflow.`),
      rewrittenPrompt,
      gate,
    };
  }

  // A sub-workflow cannot call another. So the router only chooses, and the call is made from here.
  phase("Dispatch");
  try {
    const route = await workflow("router", { request: rewrittenPrompt, runSelected: false });
    if (route.error) throw new Error(route.error);
    if (route.selected === "none") return { status: "NO_COMPOSE", reason: route.why, rewrittenPrompt, gate };

    const { models, efforts } = resourcePlan ?? {};
    const input = { text: rewrittenPrompt, ...route.suggestedArgs, models, efforts, ...args.args };
    await writeArtifact("dispatch.json", { workflow: route.selected, input });
    const output = await workflow(route.selected, input);
    if (output === null) throw new Error(`${route.selected} gave no result.`);
    return {
      status: "DONE",
      gate: { improvedTask: contract.improvedTask, routing, resourcePlan },
      dispatched: { ...route, dispatched: true, output },
    };
  } catch (error) {
    return { ...blocked("dispatch", error), gate };
  }
}

function blocked(stage, error) {
  verdict(false, `The ${stage} step failed: ${error.message}`);
  const note = "A sub-workflow failed. If the error names the depth limit, run that workflow by itself.";
  return { status: "DEPTH_BLOCKED", stage, error: error.message, note };
}
