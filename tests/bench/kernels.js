// Work of the kind that workflows do. Each kernel takes a size and gives a checksum.

const WORDS = "the agent reviewed naïve café code and found 3 défauts in módulo 漢字 parser 🚀 today".split(" ");

function random(seed) {
  return (below) => (seed = (seed * 48271) % 2147483647) % below;
}

function prose(words) {
  const next = random(7);
  const parts = [];
  for (let i = 0; i < words; i++) parts.push(WORDS[next(WORDS.length)], i % 12 === 11 ? "\n" : " ");
  return parts.join("");
}

function findings(count) {
  const next = random(11);
  return Array.from({ length: count }, (_, id) => ({
    id,
    file: `src/module${next(500)}/file${next(40)}.js`,
    line: next(2000),
    severity: ["low", "medium", "high"][next(3)],
    title: `${WORDS[next(WORDS.length)]} ${WORDS[next(WORDS.length)]} ${next(1000)}`,
    tags: ["bug", "review"],
  }));
}

// Short lines that are not ASCII, no two alike.
function comments(count) {
  const lines = prose(12 * 500).split("\n");
  return Array.from({ length: count }, (_, index) => `  - ${index} ${lines[index % 500]} `);
}

// The VM was tuned on these.
const tuned = {
  "hash 500 KB by charCodeAt"(size) {
    const text = prose(8500 * size);
    let hash = 0x811c9dc5;
    for (let round = 0; round < 10; round++) {
      for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
    }
    return hash >>> 0;
  },

  "s += x on a local"(size) {
    let text = "";
    for (let i = 0; i < 50000 * size; i++) text += "line " + i + "\n";
    return text.length + text.charCodeAt(text.length >> 1);
  },

  "s += x on a captured variable"(size) {
    let text = "";
    const add = (line) => {
      text += line;
    };
    for (let i = 0; i < 50000 * size; i++) add(`- item ${i}\n`);
    return text.length + text.charCodeAt(text.length >> 1);
  },

  "s += x on a property"(size) {
    const report = { text: "" };
    for (let i = 0; i < 50000 * size; i++) report.text += `- item ${i}\n`;
    return report.text.length + report.text.charCodeAt(report.text.length >> 1);
  },

  "a string built by reduce"(size) {
    const lines = Array.from({ length: 25000 * size }, (_, i) => `- item ${i}`);
    const plain = lines.reduce((text, line) => text + line, "");
    const joined = lines.reduce((text, line) => (text ? `${text}\n${line}` : line), "");
    return plain.length + joined.charCodeAt(joined.length >> 1);
  },

  "a string built by templates"(size) {
    let text = "";
    for (let i = 0; i < 50000 * size; i++) text = `${text}- item ${i}\n`;
    return text.length + text.charCodeAt(text.length >> 1);
  },

  "s += x on keys and elements"(size) {
    const byLevel = {};
    const pages = ["", ""];
    for (let i = 0; i < 25000 * size; i++) {
      const level = i % 3 ? "low" : "high";
      byLevel[level] = (byLevel[level] ?? "") + `- item ${i}\n`;
      pages[i % 2] += `- item ${i}\n`;
    }
    return Object.values(byLevel).join("").length + pages.join("").length;
  },

  "JSON round trips of 5 MB"(size) {
    let data = findings(4000 * size);
    let bytes = 0;
    for (let round = 0; round < 3; round++) {
      const text = JSON.stringify(data);
      bytes += text.length;
      data = JSON.parse(text);
    }
    return bytes + data.length;
  },

  "split, slice and indexOf"(size) {
    const text = prose(30000 * size);
    let total = 0;
    for (const line of text.split("\n")) {
      for (let from = 0, at; (at = line.indexOf(" ", from)) >= 0; from = at + 1) total += line.slice(from, at).length;
      total += line.trim().split(" ").length;
    }
    return total;
  },

  "regex replace"(size) {
    const text = prose(20000 * size);
    const marked = text.replace(/\b(\w)(\w{4,})\b/g, (_, first, rest) => first.toUpperCase() + rest);
    let total = marked.replace(/\s+/g, " ").replace(/(\d+)/g, "<$1>").length;
    for (const line of text.split("\n")) if (/found \d+/.test(line)) total++;
    return total;
  },

  "parsing lines with match"(size) {
    const log = findings(5000 * size).map((item) => `${item.file}:${item.line}: ${item.severity}: ${item.title}`);
    let total = 0;
    for (const line of log.join("\n").split(/\r?\n/)) {
      const [, file, number, severity] = line.match(/^(.+?):(\d+): (\w+): (.*)$/);
      if (file.endsWith(".js") && severity.startsWith("h")) total += Number(number);
    }
    return total;
  },

  "a Markdown table"(size) {
    const row = ({ file, severity, line, title }, index) =>
      `| ${String(index + 1).padStart(4)} | ${file.replace(/\|/g, "\\|")} | ${severity.toUpperCase()} | ` +
      `${(line / 7).toFixed(2)} | ${title.slice(0, 20).trim()} |`;
    return findings(5000 * size).map(row).join("\n").length;
  },

  "Map and Set de-duplication"(size) {
    const next = random(3);
    const seen = new Set();
    const counts = new Map();
    for (let i = 0; i < 40000 * size; i++) {
      const key = `file${next(300 * size)}:${next(20)}`;
      seen.add(key);
      counts.set(key, (counts.get(key) ?? 0) + 1);
    }
    let repeated = 0;
    for (const [, count] of counts) if (count > 1) repeated++;
    return seen.size + repeated;
  },

  sorting(size) {
    const rank = { high: 0, medium: 1, low: 2 };
    const items = findings(5000 * size);
    items.sort((a, b) => rank[a.severity] - rank[b.severity] || a.line - b.line);
    return items[size].id + items.map((item) => item.file).sort()[size];
  },

  spread(size) {
    const defaults = { model: "small", effort: "low", tools: ["read", "grep"], cache: true };
    let total = 0;
    for (let i = 0; i < 30000 * size; i++) {
      const options = { ...defaults, label: "review", index: i };
      const { index, tools } = options;
      total += index + [...tools, "find"].length;
    }
    return total;
  },

  "map, filter and reduce"(size) {
    const items = findings(2000 * size);
    let total = 0;
    for (let round = 0; round < 30; round++) {
      total += items
        .filter((item) => item.severity !== "low")
        .map((item) => ({ file: item.file, weight: item.line * round }))
        .reduce((sum, item) => sum + item.weight, 0);
    }
    return total;
  },

  "grouping in objects"(size) {
    const byFile = {};
    for (const item of findings(10000 * size)) (byFile[item.file] ??= []).push(item.line);
    return Object.entries(byFile).reduce((sum, [file, lines]) => sum + file.length * lines.length, 0);
  },

  "queue.shift()"(size) {
    const queue = Array.from({ length: 2000 * size }, (_, index) => index);
    let total = 0;
    for (let steps = 0; queue.length > 0; steps++) {
      const item = queue.shift();
      total += item;
      if (steps < 2000 * size) queue.push(item + 1);
    }
    return total;
  },

  async "100,000 promises"(size) {
    const work = async (index) => (await Promise.resolve(index)) + 1;
    const results = await Promise.all(Array.from({ length: 10000 * size }, (_, index) => work(index)));
    return results.reduce((sum, value) => sum + value, 0);
  },

  "classes and try/catch"(size) {
    class Tally {
      #total = 0;
      add(value) {
        if (value % 100 === 0) throw new Error("a round number");
        this.#total += value;
      }
      get total() {
        return this.#total;
      }
    }
    const tally = new Tally();
    let failures = 0;
    for (let i = 0; i < 50000 * size; i++) {
      try {
        tally.add(i);
      } catch {
        failures++;
      }
    }
    return tally.total + failures;
  },

  "splitting quoted CSV by character"(size) {
    let total = 0;
    for (const [id, comment] of comments(2000 * size).entries()) {
      const row = `${id},"${comment}, again",open`;
      let [start, isQuoted] = [0, false];
      for (let i = 0; i < row.length; i++) {
        if (row[i] === '"') isQuoted = !isQuoted;
        if (row[i] !== "," || isQuoted) continue;
        total += row.slice(start, i).length;
        start = i + 1;
      }
    }
    return total;
  },

  "wrapping text at 40 columns"(size) {
    const lines = [];
    for (let rest of comments(5000 * size)) {
      while (rest.length > 40) {
        const cut = rest.lastIndexOf(" ", 40);
        lines.push(rest.slice(0, cut).trimEnd());
        rest = rest.slice(cut + 1);
      }
      lines.push(rest);
    }
    return lines.join("\n").length;
  },

  "edit distance between titles"(size) {
    const distance = (a, b) => {
      let above = Array.from({ length: b.length + 1 }, (_, j) => j);
      for (let i = 0; i < a.length; i++) {
        const row = [i + 1];
        for (let j = 0; j < b.length; j++) {
          row.push(Math.min(row[j] + 1, above[j + 1] + 1, above[j] + (a[i] === b[j] ? 0 : 1)));
        }
        above = row;
      }
      return above[b.length];
    };
    const titles = findings(500 * size).map((item) => item.title);
    return titles.slice(1).reduce((sum, title, index) => sum + distance(title, titles[index]), 0);
  },

  "counting words, whatever their case"(size) {
    const counts = new Map();
    for (const line of comments(3000 * size)) {
      for (const word of line.toLowerCase().split(/\s+/)) counts.set(word, (counts.get(word) ?? 0) + 1);
    }
    return counts.size + counts.get("café");
  },

  "collecting references to files"(size) {
    const notes = comments(3000 * size).map((line, i) => `${line} (src/part${i % 90}.ts:${i % 700})`);
    let total = 0;
    for (const note of notes) {
      for (const { groups } of note.matchAll(/(?<file>[\w/]+\.ts):(?<line>\d+)/g)) {
        total += groups.file.length + Number(groups.line);
      }
    }
    return total;
  },

  "reading a unified diff"(size) {
    const lines = comments(6000 * size).map((line, i) => (i % 8 ? "+- "[i % 3] + line : `@@ -${i},7 +${i + 2},8 @@`));
    let [total, number] = [0, 0];
    for (const line of lines.join("\n").split("\n")) {
      const hunk = /^@@ -\d+,\d+ \+(\d+)/.exec(line);
      if (hunk) number = parseInt(hunk[1], 10);
      else if (line[0] === "+") total += number++ + line.slice(1).trim().length;
    }
    return total;
  },

  "tidying an agent's bullet points"(size) {
    let total = 0;
    for (const line of comments(6000 * size)) {
      const point = line.trim().replace(/^[-*•]\s*/, "");
      total += (point.charAt(0).toUpperCase() + point.slice(1, 60)).length;
    }
    return total;
  },

  "a table of costs"(size) {
    let total = 0;
    for (let i = 1; i <= 8000 * size; i++) {
      const dollars = i * 0.00137;
      total += `$${dollars.toFixed(4)} | ${((100 * i) / (i + 97)).toFixed(1)}% | ${(i / 7).toPrecision(3)} s`.length;
    }
    return total;
  },

  "excerpts around a search term"(size) {
    const excerpts = [];
    for (const line of comments(6000 * size)) {
      const at = line.toLowerCase().indexOf("parser");
      if (at >= 0) excerpts.push(`…${line.slice(Math.max(0, at - 15), at + 21)}…`.padEnd(40));
    }
    return excerpts.join("\n").length;
  },

  "filling and escaping a template"(size) {
    const entities = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };
    const escape = (text) => String(text).replace(/[&<>]/g, (character) => entities[character]);
    const fill = (item) => "<li>{{title}} – {{file}}:{{line}}</li>".replace(/\{\{(\w+)\}\}/g, (_, key) => escape(item[key]));
    return findings(2500 * size).map(fill).join("").length;
  },

  "sizes, durations and scores in words"(size) {
    let total = 0;
    for (let i = 1; i <= 8000 * size; i++) {
      const bytes = i * 977;
      const amount = bytes > 2 ** 20 ? `${(bytes / 2 ** 20).toFixed(1)} MB` : `${Math.round(bytes / 1024)} KB`;
      const time = `${Math.floor(i / 60)}:${String(i % 60).padStart(2, "0")}`;
      total += `${amount} in ${time}, scoring ${Math.round((i / 13) * 100) / 100} (${i.toString(16)})`.length;
    }
    return total;
  },

  "sorting log lines into kinds"(size) {
    const kinds = [/\berror\b/i, /found \d+/, /módulo|漢字/, /^\s*- the/, /today$/];
    let total = 0;
    for (const line of comments(4000 * size)) total += kinds.findIndex((kind) => kind.test(line));
    return total;
  },

  "reading key: value headers"(size) {
    let total = 0;
    for (const [i, comment] of comments(6000 * size).entries()) {
      const line = ` Résumé-${i % 50} : ${comment}`;
      const colon = line.indexOf(":");
      total += line.slice(0, colon).trim().toUpperCase().length + line.substring(colon + 1).trim().length;
    }
    return total;
  },

  "slugs for headings"(size) {
    const slug = (title) => title.toLowerCase().replace(/[^a-z0-9]+/g, "-").replace(/^-|-$/g, "");
    return new Set(comments(3000 * size).map(slug)).size;
  },
};

// These tell how it does on other code, so never profile them. One that has been profiled moves above.
const heldOut = {
  "reading a test runner's output"(size) {
    const output = comments(3000 * size)
      .map((line, i) => (i % 7 ? `test suite${i % 40}::case_${i} ... ok (${i % 900}ms)` : `FAILED ${line.trim()} [${i % 60}.5s]`))
      .join("\n");
    const summary = { passed: 0, failed: [], ms: 0 };
    for (const line of output.split("\n")) {
      const passed = line.match(/^test (\S+) \.\.\. ok \((\d+)ms\)$/);
      if (passed) {
        summary.passed++;
        summary.ms += Number(passed[2]);
      } else if (line.startsWith("FAILED")) {
        summary.failed.push(line.slice(7, line.lastIndexOf("[")).trim());
        summary.ms += 1000 * parseFloat(line.split("[").pop());
      }
    }
    return summary.passed + summary.ms + summary.failed.join().length;
  },

  "choosing files by glob"(size) {
    const toPattern = (glob) =>
      new RegExp(`^${glob.replace(/\./g, "\\.").replace(/\*\*\/|\*/g, (stars) => (stars === "*" ? "[^/]*" : "(?:.*/)?"))}$`);
    const wanted = ["src/**/*.js", "docs/*.md"].map(toPattern);
    const ignored = ["**/module1*/**/*", "**/file3.js", "**/*.min.js"].map(toPattern);
    const files = findings(4000 * size).map((item) => item.file);
    const chosen = files.filter((file) => wanted.some((glob) => glob.test(file)) && !ignored.some((glob) => glob.test(file)));
    return chosen.length + new Set(chosen.map((file) => file.slice(0, file.lastIndexOf("/")))).size;
  },

  "taking JSON out of fenced answers"(size) {
    const answers = findings(1500 * size).map(
      (item) => `Here is what I found in ${item.title}:\n\n\`\`\`json\n${JSON.stringify(item, null, 2)}\n\`\`\`\nThat is all.`,
    );
    let total = 0;
    for (const answer of answers) {
      const { line, tags, severity = "low" } = JSON.parse(answer.match(/```(?:json)?\s*([\s\S]*?)```/)[1]);
      total += line + tags.length + severity.length;
    }
    return total;
  },

  "a majority vote among reviewers"(size) {
    const next = random(5);
    let total = 0;
    for (const item of findings(2000 * size)) {
      const votes = Array.from({ length: 5 }, () => ({ verdict: ["real", "false", "unsure"][next(3)], confidence: next(100) / 100 }));
      const weights = {};
      for (const { verdict, confidence } of votes) weights[verdict] = (weights[verdict] || 0) + confidence;
      const [[winner]] = Object.entries(weights).sort((a, b) => b[1] - a[1]);
      if (winner === "real" && votes.filter((vote) => vote.verdict === winner).length >= 2) total += item.line;
    }
    return total;
  },

  "ordering packages by their dependencies"(size) {
    const next = random(13);
    const packages = Array.from({ length: 3000 * size }, (_, i) => ({
      name: `@app/package-${i}`,
      needs: i < 20 ? [] : [next(i), next(i), next(20)].map((other) => `@app/package-${other}`),
    }));
    const waiting = new Map(packages.map(({ name, needs }) => [name, new Set(needs)]));
    const users = new Map(packages.map(({ name }) => [name, []]));
    for (const [name, needs] of waiting) for (const need of needs) users.get(need).push(name);
    let [wave, total] = [[...waiting.keys()].filter((name) => waiting.get(name).size === 0), 0];
    for (let depth = 1; wave.length > 0; depth++) {
      total += depth * wave.length;
      wave = wave.flatMap((done) => users.get(done).filter((user) => waiting.get(user).delete(done) && !waiting.get(user).size));
    }
    return total;
  },

  "merging near-duplicate findings"(size) {
    const wordsOf = (text) => new Set(text.toLowerCase().match(/[a-zà-ÿ]{3,}/g) ?? []);
    const kept = [];
    for (const comment of comments(800 * size)) {
      const words = wordsOf(comment);
      const isRepeat = kept.slice(-8).some((other) => {
        const shared = [...words].filter((word) => other.has(word)).length;
        return shared / (words.size + other.size - shared) > 0.7;
      });
      if (!isRepeat) kept.push(words);
    }
    return kept.length;
  },

  "packing prompts into a token budget"(size) {
    const batches = [{ parts: [], tokens: 0 }];
    for (const [index, comment] of comments(5000 * size).entries()) {
      const text = comment.length > 70 ? `${comment.substring(0, 67).trimEnd()}...` : comment;
      const part = `<note id="${index}">\n${text.replaceAll("code", "`code`")}\n</note>`;
      const tokens = Math.ceil(part.length / 4);
      if (batches.at(-1).tokens + tokens > 800) batches.push({ parts: [], tokens: 0 });
      batches.at(-1).parts.push(part);
      batches.at(-1).tokens += tokens;
    }
    const prompts = batches.map(({ parts }, i) => `Batch ${i + 1} of ${batches.length}:\n\n${parts.join("\n\n")}`);
    return prompts.reduce((sum, prompt) => sum + prompt.length, 0);
  },

  "renaming identifiers and imports"(size) {
    const camel = (name) => name.replace(/_([a-z])/g, (_, letter) => letter.toUpperCase());
    let total = 0;
    for (let file = 0; file < 800 * size; file++) {
      const source = [
        `const { read_file, write_file } = require("./io_${file}");`,
        `// Résumé of step ${file}`,
        `function load_user_${file}(user_id) {`,
        `  return read_file(base_path + user_id);`,
        "}",
      ].join("\n");
      const migrated = source
        .replace(/^const (\{[^}]*\}) = require\("([^"]+)"\);$/gm, 'import $1 from "$2.js";')
        .replace(/\b[a-z]+(?:_[a-z]+)+\b/g, camel);
      total += migrated.split("\n").filter((line) => !line.trimStart().startsWith("//")).join("\n").length;
    }
    return total;
  },

  "release notes from commits"(size) {
    const kinds = ["feat", "fix", "docs", "chore"];
    const log = comments(3000 * size).map((line, i) => `${(i * 2654435761).toString(16).slice(0, 7)}\t${kinds[i % 4]}(area${i % 23}): ${line.slice(4)}`);
    const sections = {};
    for (const entry of log) {
      const [hash, subject] = entry.split("\t");
      const { kind, scope, text } = /^(?<kind>\w+)(?:\((?<scope>[^)]+)\))?: (?<text>.+)/.exec(subject).groups;
      if (kind !== "chore") (sections[kind] ??= []).push({ scope, line: `- **${scope}**: ${text.trim()} (${hash})` });
    }
    const render = (kind) => {
      const entries = sections[kind].sort((a, b) => (a.scope < b.scope ? -1 : a.scope > b.scope ? 1 : 0));
      return [`## ${kind[0].toUpperCase()}${kind.slice(1)}`, ...entries.map((entry) => entry.line)].join("\n");
    };
    return Object.keys(sections).sort().map(render).join("\n\n").length;
  },

  "latency statistics as CSV"(size) {
    const next = random(17);
    const rows = [];
    for (let model = 0; model < 400 * size; model++) {
      const samples = Array.from({ length: 25 }, () => next(30000) / 7).sort((a, b) => a - b);
      const mean = samples.reduce((sum, sample) => sum + sample, 0) / samples.length;
      const spread = Math.sqrt(samples.reduce((sum, sample) => sum + (sample - mean) ** 2, 0) / samples.length);
      const figures = [mean, spread, samples[12], samples[Math.floor(0.95 * 25)], Math.max(...samples)];
      rows.push([`model-${model}`, new Date(1.7e12 + model * 6e7).toISOString().slice(0, 10), ...figures.map((x) => x.toFixed(1))].join(","));
    }
    return rows.join("\n").length;
  },
};

const kernels = { tuned, heldOut };
