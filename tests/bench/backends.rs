//! What an agent costs to start, on a model that answers at once.

use std::sync::Barrier;

use serde_json::json;

use crate::measure::{Sample, median, row};
use crate::support::mock::{Mock, Reply};
use crate::support::real::PI;
use crate::support::{MOONFLOW, Sandbox};

const WIDE: usize = 1000;
/// A script that both moonflow and Claude Code run.
const PORTABLE: &str = "export const meta = { name: 'wide', description: 'Many agents' };
    const tasks = Array.from({ length: 200 }, (_, n) => () => agent('Task ' + n, OPTIONS));
    return (await parallel(tasks)).length;";

pub fn backends() {
    let mock = Mock::in_turn([Reply::text("fine")]);
    let warm = Sandbox::bare().with_pi(&mock, PI);
    let cold = Sandbox::bare().with_pi(&mock, PI).with("PI_DYNAMIC_WORKFLOWS_PI_COMMAND", "pi");
    let [cold, warm] = [cold, warm].map(|sandbox| {
        // Pi's first start fills its compile cache.
        fan_out(&sandbox, 1, 1);
        fan_out(&sandbox, 64, 16)
    });
    let api = fan_out(&Sandbox::bare().with_api(&mock), 64, 16);
    let baseline = format!("one Pi process a call: {cold}");
    let (warm_share, api_share) = (warm.cpu_ms / cold.cpu_ms, api.cpu_ms / cold.cpu_ms);
    row(
        "64 agents at concurrency 16, warm Pi",
        warm,
        &baseline,
        "a third of the CPU",
        warm_share <= 1.0 / 3.0,
    );
    row("The same on `api`", api, &baseline, "a hundredth of the CPU", api_share <= 0.01);

    beside_claude_code(&mock);

    let all_in_flight = Barrier::new(WIDE);
    let patient = Mock::start(move |_| {
        all_in_flight.wait();
        Reply::text("fine")
    });
    let wide = fan_out(&Sandbox::bare().with_api(&patient), WIDE, WIDE);
    row("1,000 `api` agents in flight at once", wide, "", "150 MB", wide.peak_mb <= 150.0);
}

fn beside_claude_code(mock: &Mock) {
    let on_moonflow = |sandbox: Sandbox, options| {
        sandbox.workflow("wide", &PORTABLE.replace("OPTIONS", options));
        median(&sandbox, 1, MOONFLOW, &["run", "wide", "--max-agents", "200"])
    };
    let warm = on_moonflow(Sandbox::bare().with_claude(mock), "{}");
    // Without its commands Claude Code cannot be cleared, so each call gets a process.
    let cold = on_moonflow(Sandbox::bare().with_claude(mock), "{ includeSkills: false }");
    let api = on_moonflow(Sandbox::bare().with_api(mock), "{}");

    let start = Reply::tool("Workflow", json!({ "script": PORTABLE.replace("OPTIONS", "{}") }));
    let starter = Mock::in_turn([start, Reply::text("fine")]);
    let sandbox = Sandbox::bare().with_claude(&starter);
    let claude = sandbox.outside("bin/claude").display().to_string();
    let own = median(&sandbox, 1, &claude, &["-p", "Run it", "--allowedTools", "Workflow"]);
    assert!(starter.requests().len() > 200, "Claude Code did not run the workflow");

    let (cold_row, own_row) =
        (format!("one process a call: {cold}"), format!("Claude Code's own workflow: {own}"));
    row(
        "200 agents, warm Claude Code",
        warm,
        cold_row,
        "a fifth of the CPU",
        warm.cpu_ms <= cold.cpu_ms / 5.0,
    );
    row("The same", warm, &own_row, "", true);
    row("The same on `api`", api, &own_row, "ten times as fast", api.wall_ms * 10.0 <= own.wall_ms);
}

fn fan_out(sandbox: &Sandbox, agents: usize, concurrency: usize) -> Sample {
    let prompts = format!("Array.from({{ length: {agents} }}, (_, n) => 'Task ' + n)");
    sandbox.workflow("wide", &format!("return (await agents({prompts})).length;"));
    let (agents, concurrency) = (agents.to_string(), concurrency.to_string());
    median(
        sandbox,
        1,
        MOONFLOW,
        &["run", "wide", "--max-agents", &agents, "--concurrency", &concurrency],
    )
}
