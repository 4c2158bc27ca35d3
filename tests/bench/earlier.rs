//! This program beside the earlier build that `$EARLIER_MOONFLOW` names.

use crate::commands::{FAN_OUT, script};
use crate::measure::{by_turns, median, median_of, row};
use crate::support::{MOONFLOW, Sandbox};

fn in_turn(call: &str) -> String {
    format!("for (let i = 0; i < 500; i++) await {call}; return 0")
}

pub fn side_by_side() {
    let Ok(earlier) = std::env::var("EARLIER_MOONFLOW") else {
        return row("Not run: EARLIER_MOONFLOW is not set", "", "", "", true);
    };
    let sides = [MOONFLOW, &earlier].map(|program| {
        let sandbox = Sandbox::new();
        sandbox.workflow("small", &script(34_000));
        sandbox.workflow("fan", FAN_OUT);
        sandbox.workflow("chain", &in_turn("agent(`[[quiet]] ${i}`)"));
        sandbox.workflow("writes", &in_turn("writeArtifact(`${i}.txt`, `${i}`)"));
        (program, sandbox)
    });
    let many = ["run", "fan", r#"{"n": 1000}"#, "--concurrency", "16", "--max-agents", "1000"];
    let chores: [(&str, usize, &[&str]); 6] = [
        ("`check`, 34 KB", 41, &["check", "small"]),
        ("`run`, one agent", 41, &["run", "fan", r#"{"n": 1}"#]),
        ("`run`, 1000 agents", 11, &many),
        ("`resume`, 1000 finished calls", 5, &["resume", "--force"]),
        ("`run`, 500 agents, one after another", 5, &["run", "chain", "--max-agents", "500"]),
        ("`run`, 500 artifacts, one after another", 5, &["run", "writes"]),
    ];
    for (work, runs, arguments) in chores {
        let once = |(program, sandbox): &(&str, Sandbox)| median(sandbox, 1, program, arguments);
        let [now, before] = by_turns(runs, &sides, once).map(median_of);
        let times = now.wall_ms / before.wall_ms;
        row(work, format!("{now}: {times:.2} times as long"), before, "1.2 times", times <= 1.2);
    }
}
