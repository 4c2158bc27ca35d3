//! The tool inside the real Pi and over MCP, beside the same work on the command line.

#[path = "../e2e/hosts/client.rs"]
mod client;
#[path = "../e2e/hosts/lines.rs"]
mod lines;

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Instant;

use moonflow::model::format::count;
use serde_json::{Value, json};

use crate::commands::{FAN_OUT, project_with_runs, script};
use crate::measure::{median, middle, row, time_ms};
use crate::support::mock::{Mock, Reply};
use crate::support::real::PI;
use crate::support::{MOONFLOW, Sandbox};

const REPEATS: usize = 5;

struct Size {
    runs: u32,
    kilobytes: usize,
    agents: u32,
}

const SMALL: Size = Size { runs: 10, kilobytes: 3, agents: 1 };
/// A model may not ask for more agents.
const LARGE: Size = Size { runs: 1000, kilobytes: 300, agents: 1000 };

pub fn hosts() {
    // Pi's prompt is the call that the model is to make, again and again.
    let mock = Mock::start(|request| match request.tool_results().len() {
        REPEATS => Reply::text("done"),
        _ => Reply::tool("dynamic_workflow", serde_json::from_str(&request.prompt()).unwrap()),
    });
    for Size { runs, kilobytes, agents } in [SMALL, LARGE] {
        let sandbox = project_with_runs(runs).with_pi(&mock, PI);
        sandbox.moonflow(&["setup", "pi"]).exits(0);
        sandbox.workflow("sized", &script(kilobytes * 1000));
        sandbox.workflow("fan", FAN_OUT);
        let time = |input: String, call: Value, command: &[&str]| {
            let (pi, mcp) = (through_pi(&sandbox, &call), through_mcp(&sandbox, &call));
            let direct = median(&sandbox, REPEATS, MOONFLOW, command).wall_ms;
            let result = format!("in Pi {pi:.1} ms; over MCP {mcp:.1} ms");
            let baseline = format!("the command: {direct:.1} ms");
            row(format!("`{}`, {input}", command[0]), result, baseline, "", true);
        };
        time(format!("{runs} runs"), json!({ "action": "runs" }), &["runs"]);
        time(format!("{} agents", runs * 10), json!({ "action": "view" }), &["view"]);
        for action in ["check", "graph"] {
            let call = json!({ "action": action, "name": "sized" });
            time(format!("{kilobytes} KB"), call, &[action, "sized"]);
        }
        let (input, calls) = (json!({ "n": agents }), count(agents, "agent"));
        time(
            calls.clone(),
            json!({ "action": "run", "name": "fan", "input": input, "concurrency": 16, "maxAgents": agents }),
            &["run", "fan", &input.to_string(), "--concurrency=16", "--max-agents=1000"],
        );
        time(calls, json!({ "action": "resume", "force": true }), &["resume", "--force"]);
    }
}

/// From Pi's event for the call's start to that for its end. In JSON mode a run stays in front.
fn through_pi(sandbox: &Sandbox, call: &Value) -> f64 {
    let mut pi = sandbox.program(sandbox.outside("bin/pi"));
    pi.args(["-p", "--mode", "json", "--no-session", "--approve", &call.to_string()]);
    let mut pi = pi.stdout(Stdio::piped()).spawn().unwrap();
    let (mut start, mut samples) = (Instant::now(), Vec::new());
    for line in BufReader::new(pi.stdout.take().unwrap()).lines() {
        let (heard, event) =
            (Instant::now(), serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        if event["type"] == "tool_execution_start" {
            start = heard;
        } else if event["type"] == "tool_execution_end" {
            assert_eq!(event["isError"], false, "{}", event["result"]);
            samples.push((heard - start).as_secs_f64() * 1000.0);
        }
    }
    assert!(pi.wait().unwrap().success() && samples.len() == REPEATS);
    middle(samples)
}

/// From the request to its response, on a server that is already connected.
fn through_mcp(sandbox: &Sandbox, call: &Value) -> f64 {
    let mut server = client::connect(sandbox, json!({}));
    let samples = (0..REPEATS).map(|id| {
        time_ms(|| {
            client::call(&mut server, &id.to_string(), call.clone());
            client::result(&mut server, &id.to_string()).unwrap();
        })
    });
    middle(samples.collect())
}
