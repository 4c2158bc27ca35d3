// `check(() => value)` adds a line to the output: the start of its source, then its value or error.
const $lines = [];
const $checks = [];

function $show(value, depth = 0) {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "function") return `function ${value.name}`;
  if (value === null || typeof value !== "object") return Object.is(value, -0) ? "-0" : String(value);
  if (depth > 5) return "...";
  if (value instanceof Error) return `${value.name}: ${$show(value.message)}`;
  if (value instanceof Date) return `Date ${value.getTime()}`;
  if (value instanceof RegExp) return String(value);
  const tag = Object.prototype.toString.call(value).slice(8, -1);
  if (["Map", "Set", "Uint8Array"].includes(tag)) return `${tag} ${$show([...value], depth + 1)}`;
  const isArray = Array.isArray(value);
  const members = Object.keys(value).map(
    (key, index) => (isArray && key === `${index}` ? "" : `${key}: `) + $show(value[key], depth + 1),
  );
  if (isArray && members.length !== value.length) members.push(`length ${value.length}`);
  return isArray ? `[${members.join(", ")}]` : `{${members.join(", ")}}`;
}

function check(action) {
  $checks.push(action);
}

// The value of `action`, or its error. `kindOf` gives only the error's name.
function attempt(action) {
  try { return action(); } catch (error) { return error; }
}

function kindOf(action) {
  const result = attempt(action);
  return result instanceof Error ? result.name : result;
}

// A repeatable stream of integers below a limit.
function randomFrom(seed) {
  return (limit) => (seed = (seed * 48271) % 2147483647) % limit;
}

// Stands for a long text.
function digest(text) {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 16777619);
  return `${text.length} units, ${(hash >>> 0).toString(16)}`;
}

async function $finish() {
  for (const action of $checks) {
    const label = String(action).replace(/^(async )?\(\) => /, "").replace(/\s+/g, " ").slice(0, 50);
    let shown;
    try { shown = $show(await action()); } catch (error) { shown = `throws ${$show(error)}`; }
    $lines.push(`${label}  ⇒  ${shown}`.toWellFormed());
  }
  return $lines.join("\n") + "\n";
}
