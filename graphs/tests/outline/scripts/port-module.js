export const meta = { name: "port-module", description: "Ports a module to a new library, step by step." };

async function insist(prompt, options) {
  let problem = "";
  for (let round = 1; round <= 3; round++) {
    if (budget.remaining() < 1000) throw new Error("the budget is spent");
    try {
      const answer = await agent(prompt + problem, options);
      if (answer !== null) return answer;
      problem = "\nYour last answer was empty.";
    } catch (error) {
      if (String(error).includes("budget")) throw error;
      await appendArtifact("errors.log", `${options.label}: ${error}\n`);
    }
    await sleep(1000 * round);
  }
  const last = await agent(prompt, { ...options, model: "opus" });
  if (last === null) throw new Error(`${options.label} failed`);
  return last;
}

const reading = ["read", "grep", "find"];

phase("Understand");
const uses = await insist(`List every use of the old library in ${args.module}.`, { label: "uses", tools: reading });
const tests = await insist(`List the tests that cover ${args.module}.`, { label: "tests", tools: reading });
const gaps = await insist(`Say which of these uses no test covers: ${uses} ${tests}`, { label: "gaps", tools: reading });

phase("Prepare");
await insist(`Write tests for these gaps: ${gaps}`, { label: "cover" });
const plan = await insist(`Plan the port, one file to a line: ${uses}`, { label: "plan", tools: reading });

phase("Port");
await pipeline(
  plan.split("\n"),
  (file) => insist(`Port ${file} to the new library.`, { label: `port:${file}` }),
  (_, file) => insist(`Review the port of ${file}.`, { label: `review:${file}`, tools: reading }),
);

phase("Mend");
let result = await bash("npm test");
while (!result.ok) {
  await insist(`Make these tests pass: ${result.stdout}`, { label: "mend" });
  result = await bash("npm test");
}

phase("Finish");
await insist("Remove the old library from the manifest.", { label: "remove" });
await insist("Bring the documentation up to date.", { label: "document" });
return await insist("Describe the port for a pull request.", { label: "describe", tools: reading });
