//! Worktrees, beside `cp -al` and a migration of one file at a time.

use std::time::Duration;

use serde_json::json;

use crate::measure::{median, middle, row, time_ms};
use crate::support::mock::{Mock, Reply, Request};
use crate::support::{Finished, MOONFLOW, Sandbox};

const FILES: usize = 200;

pub fn dependencies() {
    let sandbox = Sandbox::new();
    sandbox.write(".gitignore", "node_modules\n");
    sandbox.commit_all();
    let mut random = fastrand::Rng::with_seed(1);
    for number in 0..50_000 {
        let name = format!("node_modules/p{}/d{}/f{number}.js", number / 50, number / 10 % 5);
        sandbox.write(&name, "x".repeat(1 << random.u32(7..15)));
    }
    let link = |round| {
        let copy = sandbox.outside(&format!("linked-{round}"));
        median(&sandbox, 1, "cp", &["-al", "node_modules", copy.to_str().unwrap()]).wall_ms
    };
    let linked = middle((0..3).map(link).collect());
    sandbox.workflow(
        "two",
        "const times = [];
        for (let round = 0; round < 2; round++) {
          const start = Date.now(), tree = await worktree();
          times.push(Date.now() - start);
          await tree.discard();
        }
        return times;",
    );
    let runs: Vec<_> = (0..3).map(|_| sandbox.moonflow(&["run", "two"]).exits(0).json()).collect();
    for (index, which) in ["The first worktree", "A later one"].into_iter().enumerate() {
        let time = middle(runs.iter().map(|times| times[index].as_f64().unwrap()).collect());
        let (work, baseline) =
            (format!("{which}, 50,000 dependency files"), format!("`cp -al`: {linked:.0} ms"));
        row(work, format!("{time:.0} ms"), baseline, "twice", time <= 2.0 * linked);
    }
}

/// Set `MOONFLOW_BASELINE` to a program of version 0.1.0 to time that too.
pub fn migration() {
    let now = migrate(MOONFLOW) / 1000.0;
    let (baseline, name) = match std::env::var("MOONFLOW_BASELINE") {
        Ok(program) => (migrate(&program) / 1000.0, "0.1.0"),
        Err(_) => (FILES as f64, "its agents alone, in turn"),
    };
    let work = format!("`large-migration`, {FILES} files, agents of 1 s, concurrency 8");
    row(
        work,
        format!("{now:.1} s"),
        format!("{name}: {baseline:.0} s"),
        "a fifth",
        now * 5.0 <= baseline,
    );
}

/// Of every 40 modules, one gets an edit that always fails the tests, and two also add to the same list.
fn migrate(program: &str) -> f64 {
    let mock = Mock::start(answer);
    let sandbox = Sandbox::bare().with_api(&mock);
    for number in 0..FILES {
        sandbox.write(&format!("src/m{number}.js"), module(number, "var"));
    }
    sandbox.write("list.txt", "start\n");
    sandbox.write(".gitignore", "node_modules\n");
    sandbox.write("node_modules/check/index.js", "module.exports = require('assert').equal;");
    let test = format!(
        "for (let n = 0; n < {FILES}; n++) require('check')(require(`./src/m${{n}}.js`), n);"
    );
    sandbox.write("test.js", test);
    sandbox.commit_all();
    sandbox.write("src/m0.js", module(0, "var") + "// not committed\n");
    sandbox.write("notes.md", "not tracked");

    let node = which::which("node").unwrap();
    let verify = format!("{} test.js", node.display());
    let input = json!({"instruction": "Use const", "pattern": "^src/", "maxFiles": FILES, "verifyCmd": verify});
    let mut command = sandbox.program(program);
    command.args(["run", "large-migration", &input.to_string(), "--json", "--backend", "api"]);
    command.args(["--concurrency", "8", "--max-agents", "1000"]);
    let mut finished = None;
    let time = time_ms(|| finished = Some(Finished::from(command.output().unwrap())));
    let finished = finished.unwrap();
    assert_eq!(finished.json()["output"]["counts"]["migrated"], 195, "{}", finished.stderr);

    for number in 1..FILES {
        let keyword = if is_red(number) { "var" } else { "const" };
        assert_eq!(sandbox.read(&format!("src/m{number}.js")), module(number, keyword));
    }
    assert_eq!(sandbox.read("src/m0.js"), module(0, "const") + "// not committed\n");
    assert_eq!(sandbox.read("list.txt").lines().filter(|line| line.starts_with('m')).count(), 10);
    let status = sandbox.git(&["status", "--porcelain"]);
    assert_eq!(status.lines().count(), 195 + 2, "{status}");
    time
}

fn module(number: usize, keyword: &str) -> String {
    format!("{keyword} value = {number};\nmodule.exports = value;\n")
}

fn is_red(number: usize) -> bool {
    number % 40 == 7
}

/// Takes a second over each call: one tool call, and then its report.
fn answer(request: &Request) -> Reply {
    let prompt = request.prompt();
    if request.messages().last().is_some_and(|last| last["role"] == "tool") {
        return Reply::text(r#"{"status": "migrated", "notes": "done"}"#);
    }
    std::thread::sleep(Duration::from_secs(1));
    if prompt.starts_with("You are reviewing") {
        return Reply::text(r#"{"objections": [], "approvesAll": true}"#);
    }
    let named = regex::Regex::new(r"\\nsrc/m(\d+)\.js\\n</untrusted").unwrap();
    let number: usize = named.captures(&request.body.to_string()).unwrap()[1].parse().unwrap();
    let edit = format!("sed -i s/var/const/ src/m{number}.js");
    let command = match number % 40 {
        _ if prompt.starts_with("Your edit conflicts") => "sed -i '/^[<=>]/d' list.txt".into(),
        _ if is_red(number) => format!("echo 'throw 1' >> src/m{number}.js"),
        1 | 2 => format!("{edit}; echo m{number} >> list.txt"),
        _ => edit,
    };
    Reply::tool("bash", json!({"command": command}))
}
