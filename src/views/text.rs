//! Runs in words.

use moonflow_graphs::words::fit;
use serde_json::Value;

use crate::model::format::count;
use crate::model::{CallId, Integrity, Question, format};
use crate::project::settings::command_prefix;
use crate::project::terminal::{safe_line, table_within};
use crate::store::Run;

/// How many runs a listing has, unless told otherwise.
pub const LISTED_RUNS: usize = 50;
/// The most of an output that a summary or a view shows.
pub const MAX_OUTPUT_CHARS: usize = 24_000;

/// A string as it is, and anything else as JSON.
pub fn output_text(output: &Value) -> String {
    match output {
        Value::String(text) => text.clone(),
        other => format!("{other:#}"),
    }
}

pub fn verdict_text(run: &Run) -> Option<String> {
    run.totals.verdict.as_ref().map(|verdict| safe_line(&verdict.to_string()))
}

/// The counts that are not zero.
pub fn integrity_text(integrity: &Integrity) -> Option<String> {
    let counts = [
        (integrity.failed_agents, "failed"),
        (integrity.timed_out_agents, "timed out"),
        (integrity.schema_failed_agents, "did not fit the schema"),
        (integrity.output_truncated_agents, "hit the token limit"),
        (integrity.stdout_truncated_agents, "with a clipped stream"),
        (integrity.empty_output_agents, "gave an empty answer"),
        (integrity.skipped_agents, "refused by a limit"),
    ];
    let agents = counts.iter().filter(|(number, _)| *number > 0);
    let mut parts: Vec<_> =
        agents.map(|(n, what)| format!("{} {what}", count(*n, "agent"))).collect();
    if integrity.stale_results > 0 {
        parts.push(format!(
            "{} did not see the files as they are",
            count(integrity.stale_results, "stale result")
        ));
    }
    match integrity.failed_branches {
        0 => {}
        1 => parts.push("1 branch failed".to_owned()),
        number => parts.push(format!("{number} branches failed")),
    }
    (!parts.is_empty()).then(|| parts.join(", "))
}

/// The table that `runs` prints, within a width if there is one.
pub fn runs_table(runs: &[Run], columns: Option<u16>) -> String {
    if runs.is_empty() {
        return "This project has no runs yet.".to_owned();
    }
    let header =
        [" ", "RUN", "WORKFLOW", "STATE", "STARTED", "TIME", "AGENTS", "PARALLEL", "COST", "NOTES"];
    let expendable = ["PARALLEL", "NOTES", "TIME", "AGENTS", "STARTED", "COST"]
        .map(|name| header.iter().position(|it| *it == name).unwrap_or_default());
    let rows = runs.iter().map(|run| {
        let totals = &run.totals;
        let notes = [
            run.launch.background.then(|| "bg".to_owned()),
            run.is_resumable().then(|| "resumable".to_owned()),
            (totals.cached_calls > 0).then(|| format!("{} cached", totals.cached_calls)),
        ];
        let parallel =
            if run.is_live() { totals.parallel_agents } else { totals.peak_parallel_agents };
        [
            run.icon().to_owned(),
            run.short_id().to_owned(),
            run.workflow.clone(),
            run.status(),
            format::local_time(run.started_at),
            format::duration(run.elapsed_ms()),
            totals.agent_count.to_string(),
            format!("{parallel}/{}", run.launch.limits.concurrency),
            totals.spend.cost_text(),
            notes.into_iter().flatten().collect::<Vec<_>>().join(", "),
        ]
    });
    table_within(columns, [header.map(String::from)].into_iter().chain(rows).collect(), &expendable)
}

impl Run {
    /// What the user would type to apply a subcommand to this run.
    pub fn command(&self, subcommand: &str) -> String {
        format!("{} {subcommand} {}", command_prefix(), self.short_id())
    }

    /// With the flags that it needs to get past a limit that it has reached.
    pub fn resume_command(&self) -> String {
        self.command("resume") + &self.launch.limits.flags_to_go_on(self.totals.spend)
    }

    pub fn answer_command(&self, id: CallId, question: &Question) -> String {
        match question.secret {
            // It is read from a terminal, which Pi's command does not have.
            true => format!("moonflow answer {} --question {id} -", self.short_id()),
            false => format!("{} --question {id} <answer>", self.command("answer")),
        }
    }
}

/// The end of the text, in at most `width` columns.
pub fn fit_end(text: &str, width: usize) -> String {
    let reversed: String = text.chars().rev().collect();
    fit(&reversed, width).chars().rev().collect()
}
