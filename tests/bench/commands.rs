//! The command line, beside `node -e 0` and `xargs`.

use std::path::Path;

use crate::measure::{Sample, median, row};
use crate::support::{MOONFLOW, Sandbox, stand_in};

/// Ten times the work may take this many times as long and still count as linear.
const LINEAR: f64 = 13.0;

pub const FAN_OUT: &str = "const answers = await parallel(Array.from({length: args.n}, (_, i) => () => agent(`item ${i} [[quiet]]`)))
    return answers.length";

fn node(sandbox: &Sandbox) -> Sample {
    median(sandbox, 21, "node", &["-e", "0"])
}

fn fan_out(sandbox: &Sandbox, runs: usize, count: u32, flags: &[&str]) -> Sample {
    sandbox.workflow("fan", FAN_OUT);
    let input = format!(r#"{{"n": {count}}}"#);
    let arguments = ["run", "fan", &input, "--concurrency", "16", "--max-agents", "100000"];
    median(sandbox, runs, MOONFLOW, &[&arguments, flags].concat())
}

fn growth(work: &str, small: Sample, large: Sample) {
    row(
        work,
        large,
        format!("a tenth of it: {small}"),
        "linear",
        large.wall_ms <= small.wall_ms * LINEAR,
    );
}

/// A script of about this size that is nearly all code.
pub fn script(bytes: usize) -> String {
    script_with(bytes, "")
}

fn script_with(bytes: usize, instructions: &str) -> String {
    let step = |n| {
        format!(
            "async function review{n}(files) {{
  phase('Review {n}');
  const schema = {{type: 'object', required: ['items'], properties: {{items: {{type: 'array', items: {{type: 'string'}}}}}}}};
  const found = await parallel(files.map((file) => () =>
    agent(`Review ${{file}} for faults of kind {n}, citing the line of each.{instructions}`, {{label: `review {n} ${{file}}`, schema}})));
  const items = found.filter(Boolean).flatMap((result) => result.items).sort((a, b) => a.length - b.length);
  if (items.length > {n}) log(`${{items.length}} findings`);
  return items.join('\\n');
}}
results.push(await review{n}(args.files));\n"
        )
    };
    let steps: String = (0..bytes / step(100).len()).map(step).collect();
    format!("const results = [];\n{steps}return results;\n")
}

pub fn check() {
    let sandbox = Sandbox::new();
    let node = node(&sandbox);
    let prose = " Say what is wrong, why it matters, and how sure you are.".repeat(20);
    for (shape, instructions) in [("nearly all code", ""), ("two thirds prompts", &prose)] {
        sandbox.workflow("small", &script_with(34_000, instructions));
        let small = median(&sandbox, 21, MOONFLOW, &["check", "small"]);
        let is_met = small.wall_ms <= node.wall_ms / 4.0;
        let work = format!("`check`, 34 KB, {shape}");
        row(work, small, format!("`node -e 0`: {node}"), "a quarter", is_met);
    }
    sandbox.workflow("large", &script(300_000));
    sandbox.workflow("huge", &script(3_000_000));
    for command in [&["check"][..], &["graph"], &["graph", "--format", "svg"]] {
        let time = |name| median(&sandbox, 3, MOONFLOW, &[command, &[name]].concat());
        growth(&format!("`{}`, 3 MB", command.join(" ")), time("large"), time("huge"));
    }
}

pub fn run() {
    let sandbox = Sandbox::new();
    let node = node(&sandbox);
    let beside_node = format!("`node -e 0`: {node}");
    let one = fan_out(&sandbox, 21, 1, &[]);
    row(
        "`run`, one agent",
        one,
        &beside_node,
        "no slower; 25 MB",
        one.wall_ms <= node.wall_ms && one.peak_mb <= 25.0,
    );
    for (count, runs) in [(10_000, 1), (1000, 5)] {
        let ours = fan_out(&sandbox, runs, count, &[]);
        sandbox.write("items", "x\n".repeat(count as usize));
        let program = stand_in().display().to_string();
        let quiet = Sandbox::new().with("STAND_IN", "[[quiet]]");
        let items = sandbox.path("items").display().to_string();
        let xargs = median(&quiet, runs, "xargs", &["-a", &items, "-P16", "-n1", &program]);
        let extra = (ours.cpu_ms - xargs.cpu_ms) / f64::from(count);
        let result = format!("{ours}: {extra:.2} ms more CPU a call");
        row(
            format!("`run`, {count} agents"),
            result,
            format!("`xargs -P16`: {xargs}"),
            "1 ms",
            extra <= 1.0,
        );
    }
    let resume = median(&sandbox, 5, MOONFLOW, &["resume", "--force"]);
    let is_met = resume.wall_ms <= (node.wall_ms * 2.5).max(100.0);
    row("`resume`, 1000 finished calls", resume, &beside_node, "100 ms, or 2.5 times", is_met);
    let [small, large] = [10_000, 100_000].map(|count| fan_out(&sandbox, 1, count, &["--dry-run"]));
    let is_met = large.wall_ms <= small.wall_ms * LINEAR && large.peak_mb <= 300.0;
    row(
        "`run --dry-run`, 100,000 calls",
        large,
        format!("a tenth of it: {small}"),
        "linear; 300 MB",
        is_met,
    );
}

/// Every prompt and answer differs, and the script keeps the answers.
pub fn long_texts() {
    const SCRIPT: &str = "const ask = (i) => agent(`[[quiet]] [[repeat 1000 ${i + 10000}]] ${`${i + 10000}`.repeat(4000)}`);
        const answers = await parallel(Array.from({length: 10000}, (_, i) => () => ask(i)));
        return answers.length";
    const TEXT_MB: f64 = 10_000.0 * 25_000.0 / 1e6;
    let sandbox = Sandbox::new();
    sandbox.workflow("long", SCRIPT);
    let measure = |command: &[&str]| {
        let flags = ["--concurrency", "16", "--max-agents", "100000"];
        let sample = median(&sandbox, 1, MOONFLOW, &[command, &flags].concat());
        let work = format!("`{}`, 10,000 agents, 20 KB prompts, 5 KB answers", command[0]);
        row(work, sample, "", "100 MB", sample.peak_mb <= 100.0);
    };
    measure(&["run", "long"]);
    let run = sandbox.moonflow(&["runs", "--json"]).json()[0].take();
    let journal = sandbox.journal(run["runId"].as_str().unwrap()).metadata().unwrap().len();
    let times = journal as f64 / 1e6 / TEXT_MB;
    let result = format!("{} MB, {times:.2} times", journal / 1_000_000);
    row("Its journal", result, format!("its text: {TEXT_MB} MB"), "once", times < 1.2);
    let pages = Path::new(run["runDir"].as_str().unwrap()).join("agents").read_dir().unwrap();
    let bytes: u64 = pages.map(|page| page.unwrap().metadata().unwrap().len()).sum();
    row("Its agents' pages and logs", format!("{} MB", bytes / 1_000_000), "", "", true);
    measure(&["resume", "--force"]);
    measure(&["fork", "latest"]);
}

/// A project with this many runs, the latest of which has ten agents for each.
pub fn project_with_runs(runs: u32) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.workflow("tiny", "return agent('a [[quiet]]')");
    (1..runs).for_each(|_| drop(sandbox.moonflow(&["run", "tiny"]).exits(0)));
    fan_out(&sandbox, 1, runs * 10, &[]);
    sandbox
}

pub fn store() {
    let [few, some, many] = [10, 100, 1000].map(project_with_runs);
    let [ten, thousand] = [&few, &many].map(|sandbox| median(sandbox, 21, MOONFLOW, &["runs"]));
    row(
        "`runs`, 1000 runs",
        thousand,
        format!("10 runs: {ten}"),
        "as fast",
        thousand.wall_ms <= ten.wall_ms * 1.5,
    );
    for command in [&["view"][..], &["report"], &["cleanup", "--yes"]] {
        let [small, large] = [&some, &many].map(|sandbox| median(sandbox, 1, MOONFLOW, command));
        growth(&format!("`{}`, 1000 runs, 10,000 agents in one", command[0]), small, large);
    }
}

/// What the sandbox adds to a command.
pub fn confinement() {
    const COMMANDS: f64 = 50.0;
    for mechanism in ["bubblewrap", "landlock"] {
        let sandbox = Sandbox::new().with("MOONFLOW_SANDBOX_WITH", mechanism);
        sandbox
            .workflow("w", "for (let i = 0; i < 50; i++) await bash(`true ${i}`, args);\nreturn 1");
        let time = |options| median(&sandbox, 5, MOONFLOW, &["run", "w", options]);
        let (free, confined) = (time("{}"), time(r#"{"sandbox": "workspace", "network": false}"#));
        let is_met = (confined.wall_ms - free.wall_ms) / COMMANDS < 20.0;
        let work = format!("50 commands under {mechanism}");
        row(&work, confined, format!("no sandbox: {free}"), "under 20 ms more each", is_met);
    }
}
