export const meta = {
  name: "map-reduce",
  title: "Map and reduce",
  category: "scaffold",
  order: 25,
  description: "Applies one instruction to each chunk of a large text, then merges the results in rounds.",
  whenToUse: "The material does not fit in one context window. Needs about 1.25 agents a chunk.",
  useCases: ["Summarise a long log or transcript", "Extract every obligation from a pile of contracts"],
  phases: [
    { title: "Source", detail: "Take the items given, or else cut the content into chunks" },
    { title: "Map", detail: "Apply the instruction to each chunk, and drop those with nothing to say" },
    { title: "Reduce", detail: "Merge in batches until one result is left. A batch that fails goes on unmerged" },
  ],
  basedOn: [{ name: "MapReduce (Dean and Ghemawat, 2004)", role: "independent maps, then a tree of merges" }],
  input: {
    type: "object",
    properties: {
      instruction: { description: "What to extract or produce. Required" },
      items: { type: "array", description: "The corpus, one chunk an item" },
      content: { description: "The corpus as one text, if there are no items" },
      context: { description: "Background for every agent" },
      chunkChars: { default: 8000, description: "The size of a chunk of content, 500 to 200,000" },
      maxChunks: { default: 400, description: "1 to 2000" },
      reduceBatch: { default: 5, description: "Results in one merge, 2 to 20" },
      maxRounds: { description: "Rounds of merging, 1 to 30. Default: enough for the chunks" },
      models: { type: "object", description: "A model by role: mapper, reducer" },
    },
  },
  sample: {
    instruction: "List each decision and who owns it",
    items: [
      "Monday: we drop the v1 API; the platform team owns it.",
      "Tuesday: the release moves to June; QA decides the day.",
    ],
  },
};

const BATCH_CHARS = 45_000;
const SPARE_ROUNDS = 3;

// Only the bare word counts: an answer that says anything more, in any language, is kept.
const isOnly = (word, text) => text.replace(/[\s*`".]/g, "") === word;

const UNREAD = /^\W*INSUFFICIENT_EVIDENCE/;

export default async function main() {
  phase("Source");
  const instruction = kit.text("instruction");
  const all = args.items?.length
    ? args.items.map((item) => compact(item, Infinity))
    : split(kit.text("content") ?? "", kit.number("chunkChars", 8000, 500, 200_000));
  if (!instruction || all.length === 0) {
    return {
      result: kit.giveUp("ERROR: the input needs an instruction, and items or content."),
      chunks: 0,
      mapCount: 0,
      reduceRounds: 0,
    };
  }
  const chunks = kit.take(all, kit.number("maxChunks", 400, 1, 2000), "chunks");
  const batchSize = kit.number("reduceBatch", 5, 2, 20);
  const brief = `<instruction>${instruction}</instruction>\n<background>${kit.clip(kit.text("context") ?? "none", 4000, "the context")}</background>`;
  kit.needsAgents(chunks.length + Math.ceil((chunks.length - 1) / (batchSize - 1)));

  phase("Map");
  const mapped = await pipeline(chunks, (chunk, _, index) =>
    agent(
      mapPrompt(brief, chunk, index + 1),
      role("mapper", { model: "haiku", effort: "low", label: `mapper:${index + 1}` }),
    ),
  );
  await writeArtifact("partials.json", mapped);
  const mapCount = mapped.filter(Boolean).length;
  const unread = mapped.flatMap((text, index) => (!text?.trim() || UNREAD.test(text) ? [index + 1] : []));
  const read = chunks.length - unread.length;
  const coverage = `${read} of ${all.length} chunks were read. Failed: [${unread}]. Over maxChunks: ${all.length - chunks.length}.`;
  log(coverage);
  if (read === 0) verdict(false, coverage);
  let partials = mapped.filter((text) => text && !isOnly("NO_FINDINGS", text) && !isOnly("INSUFFICIENT_EVIDENCE", text));

  phase("Reduce");
  const enough = Math.ceil(Math.log(partials.length || 1) / Math.log(batchSize)) + 2;
  const mostRounds = kit.number("maxRounds", enough, 1, 30) + SPARE_ROUNDS;
  let reduceRounds = 0;
  let stalls = 0;
  while (partials.length > 1 && reduceRounds < mostRounds && stalls < SPARE_ROUNDS) {
    reduceRounds++;
    const batches = pack(partials, batchSize);
    const merged = await pipeline(batches, (batch, _, index) => {
      if (batch.length === 1) return batch[0];
      return agent(
        reducePrompt(brief, batch, batches.length === 1 && coverage),
        role("reducer", { model: "sonnet", effort: "medium", label: `reducer:${reduceRounds}:${index + 1}` }),
      );
    });
    // A batch whose merge failed goes on as it was.
    const next = batches.flatMap((batch, index) => merged[index] || batch);
    log(`Round ${reduceRounds}: ${partials.length} partial results became ${next.length}`);
    if (next.length === partials.length) stalls++;
    partials = next;
  }

  let result = partials.join("\n\n---\n\n");
  if (partials.length > 1) result = `UNMERGED: ${partials.length} partial results follow.\n\n${result}`;
  if (partials.length === 0)
    result = `${read === all.length ? "NO_FINDINGS" : "INSUFFICIENT_EVIDENCE"}: nothing relevant was found.`;
  if (read < all.length) result += `\n\nCoverage: ${coverage}`;
  return { result, chunks: chunks.length, mapCount, reduceRounds };
}

// Cuts at a blank line, else at a line's end, if there is one in the second half of the chunk.
function split(content, size) {
  const chunks = [];
  for (let start = 0; start < content.length; start += chunks.at(-1).length) {
    const window = content.slice(start, start + size);
    const breaks = start + size < content.length ? [window.lastIndexOf("\n\n"), window.lastIndexOf("\n")] : [];
    const end = breaks.find((at) => at > size / 2);
    const splitsCharacter = content.codePointAt(start + size - 1) > 0xffff;
    chunks.push(window.slice(0, end ? end + 1 : size - Number(splitsCharacter)));
  }
  return chunks;
}

// Long results make smaller batches, so that none has to be cut.
function pack(partials, batchSize) {
  const batches = [[]];
  for (const partial of partials) {
    const last = batches.at(-1);
    const isFull =
      last.length === batchSize || (last.length > 1 && last.join("").length + partial.length > BATCH_CHARS);
    if (isFull) batches.push([partial]);
    else last.push(partial);
  }
  return batches;
}

function mapPrompt(brief, chunk, number) {
  return `Apply an instruction to one chunk of a larger text. Your result will be merged with the others by
someone who cannot see the text.
${fence.notice}

Use this chunk alone. Support each point with a short exact quotation and the chunk's number, as in
[chunk 7]. Keep names and figures exact, and note anything that is cut off at either end.
If nothing in the chunk is relevant, reply only NO_FINDINGS.
If it is unreadable, reply only INSUFFICIENT_EVIDENCE.

${brief}
${fence(`chunk ${number}`, chunk)}`;
}

function reducePrompt(brief, batch, coverage) {
  return `Merge partial results, each made by applying one instruction to a different part of a text.
${fence.notice}

${brief}

${batch.map((partial) => fence("partial result", partial)).join("\n\n")}

Now merge them into one result that fulfils the instruction, the most important first. Keep every
distinct point with its quotation and chunk number, join duplicates, show contradictions, and add
nothing of your own.
${coverage ? `This is the final result. End it with the coverage: ${coverage}` : "It will be merged again, so prefer completeness to polish."}`;
}
