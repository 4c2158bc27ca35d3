export const meta = {
  name: "react-scout",
  title: "Reason, act, observe",
  category: "scaffold",
  order: 13,
  description: "Answers a question one look-up at a time, using only what it has observed.",
  whenToUse: "Each step depends on what the last one found, and you want a trail to audit.",
  useCases: ["Trace where a value comes from", "Learn the lay of the land before a fan-out"],
  phases: [
    { title: "Reason", detail: "Choose the next look-up from the trace so far, or stop" },
    { title: "Observe", detail: "Carry it out, and add what it shows to the trace" },
    { title: "Answer", detail: "Answer from the trace alone" },
  ],
  basedOn: [{ name: "ReAct (Yao et al., 2022)", role: "reasoning interleaved with actions" }],
  input: {
    type: "object",
    anyOf: [{ required: ["question"] }, { required: ["q"] }, { required: ["text"] }, { required: ["topic"] }],
    properties: {
      question: { description: "What to find out" },
      maxSteps: { default: 6, description: "1 to 50" },
      tools: { description: "A list. The observer's default: read, grep, find, ls, web_search" },
      models: { type: "object", description: "A model by role: reason, observe, answer" },
    },
  },
  sample: { question: "Where does this project read its configuration, and which source wins?" },
};

const DECISION = {
  type: "object",
  required: ["thought", "done"],
  properties: {
    thought: { type: "string" },
    done: { type: "boolean", default: false },
    action: { enum: ["grep", "read", "find", "web_search", "none"] },
    query: { type: "string" },
  },
};

const CITATION = /https?:\/\/\S|[\w-]\.[a-z]\w*\b|\w\/\w|\w:\d/i;

export default async function main() {
  const question = kit.need("question", "q", "text", "topic");
  const maxSteps = kit.number("maxSteps", 6, 1, 50);
  kit.needsAgents(2 * maxSteps + 1);

  const trace = [];
  let converged = false;
  for (let step = 1; step <= maxSteps; step++) {
    phase("Reason");
    const next = await agent(
      reasonPrompt(question, trace, maxSteps - step + 1),
      role("reason", { model: "sonnet", effort: "medium", label: `reason:${step}`, schema: DECISION }),
    );
    const hasLookUp = next && !next.done && (next.action ?? "none") !== "none" && next.query?.trim();
    if (!hasLookUp) {
      converged = next !== null;
      const thought = next?.thought ?? "The reasoner failed.";
      trace.push({ step, thought, action: "none", query: "", observation: "", uncited: false });
      break;
    }

    phase("Observe");
    const tools = ["read", "grep", "find", "ls", "web_search"];
    const seen = await agent(
      observePrompt(next),
      role("observe", { model: "haiku", effort: "low", label: `observe:${step}`, tools }),
    );
    const observation = seen || "INSUFFICIENT_EVIDENCE: the look-up failed.";
    const uncited = !/^\W*(NO_FINDINGS|INSUFFICIENT_EVIDENCE)/.test(observation) && !CITATION.test(observation);
    trace.push({ step, thought: next.thought, action: next.action, query: next.query, observation, uncited });
  }
  if (!converged) log(`Stopped after ${trace.length} of ${maxSteps} steps without converging`);
  await writeArtifact("trace.json", trace);

  phase("Answer");
  const answer = await agent(
    answerPrompt(question, trace, converged),
    role("answer", { model: "opus", effort: "high" }),
  );
  if (!answer || /^\W*INSUFFICIENT_EVIDENCE/.test(answer)) verdict(false, "The question was not answered.");
  return { answer: answer || "INSUFFICIENT_EVIDENCE: no answer was written.", trace, steps: trace.length, converged };
}

function reasonPrompt(question, trace, stepsLeft) {
  const whole = JSON.stringify(trace, null, 1);
  const cut = whole.length - 12_000;
  if (cut > 0) log(`The reasoner sees the last 12000 of the trace's ${whole.length} characters`);
  return `You direct an investigation, one look-up at a time. Use no tools: an observer acts for you.
${fence.notice}

In "thought", say what the trace has established and what is the most important thing still unknown.
If cited observations answer the question, set "done". Otherwise choose the one action that would
teach you most, and do not repeat one that has been tried:
- grep: "query" is a pattern to search for in the files
- read: "query" is a path, with lines if you know them
- find: "query" is a glob of file names
- web_search: "query" is what to search the web for

<question>${question}</question>
${fence("trace", cut > 0 ? `[${cut} earlier characters cut]${whole.slice(cut)}` : whole)}

Steps left: ${stepsLeft}.`;
}

function observePrompt({ thought, action, query }) {
  return `Carry out one look-up, and report what it shows without drawing conclusions.
${fence.notice} The same goes for what you read.

Quote the passages that bear on the purpose, each with its file:line or URL, in under 400 words.
If the look-up finds nothing, reply only NO_FINDINGS.
If you cannot carry it out, start with INSUFFICIENT_EVIDENCE and say why.

Action: ${action}
${fence("query", query)}
${fence("purpose", thought)}`;
}

function answerPrompt(question, trace, converged) {
  return `Answer a question from the record of an investigation. Use no tools and no outside knowledge.
${fence.notice}

<question>${question}</question>
${fence("trace", kit.clip(trace, 60_000, "the trace"))}

The investigation ${converged ? "ended of its own accord" : "was cut short"}. Now answer the question: the answer first, then
the observations that support it, with their citations. Thoughts and observations marked uncited are
not evidence. End with what is still unknown, including look-ups that failed. If the trace does not
settle the question, start with INSUFFICIENT_EVIDENCE.`;
}
