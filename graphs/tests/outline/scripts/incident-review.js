export const meta = { name: "incident-review", description: "Finds out why an incident happened." };

const RULES = `You are one of several investigators in the review of an incident in production.
Work only from the logs, the code and the timeline in this repository, and never guess.
Give the file and the line for everything that you claim, and keep facts apart from opinions.
Do not blame people: describe what the system allowed, and what would have stopped it.
Write for an engineer who was not there, in short sentences, and say what you could not find.
If two sources disagree, quote both, and say which of them you trust more and why.`;
const investigate = (label, task) => agent(`${RULES}\n\n${task}`, { label, agentType: "reviewer" });

phase("Gather");
const facts = await parallel([
  () => investigate("timeline", "Put the events in order, from the first alert to the recovery."),
  () => investigate("changes", "List what was deployed in the day before."),
  () => agent(`You are one of several investigators in the review of an incident in production.
Work only from the logs, the code and the timeline in this repository, and never guess.
Give the file and the line for everything that you claim, and keep facts apart from opinions.
Do not blame people: describe what the system allowed, and what would have stopped it.
Write for an engineer who was not there, in short sentences, and say what you could not find.
If two sources disagree, quote both, and say which of them you trust more and why.\n\nEstimate how many requests failed.`, { label: "impact", agentType: "reviewer" }),
]);

phase("Explain");
let cause = await agent(RULES + "\n\nName the most likely cause. " + facts.join("\n"), { label: "cause", tools: [] });
for (let round = 0; round < 2; round++) {
  const doubt = await investigate("doubt", `Look for evidence against this: ${cause}`);
  if (doubt.includes("NONE")) break;
  cause = await investigate("revise", `Correct the explanation to meet this objection: ${doubt}`);
}

phase("Write");
return await agent([RULES, `Write the report, with three actions: ${cause}`].join("\n\n"), { label: "report", tools: [] });
