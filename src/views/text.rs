//! Runs in words.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::Value;

use super::record::Failure;
use crate::model::format::{clip, count};
use crate::model::{Integrity, Question, format};
use crate::ops::control::Cancellation;
use crate::project::settings::command_prefix;
use crate::project::terminal::{safe_line, table_within};
use crate::store::{Run, Store};

/// The most of an output that a summary or a view shows.
pub const MAX_OUTPUT_CHARS: usize = 24_000;
const MAX_CAUSES: usize = 10;

/// A string as it is, and anything else as JSON.
pub fn output_text(output: &Value) -> String {
    match output {
        Value::String(text) => text.clone(),
        other => format!("{other:#}"),
    }
}

/// The output for display, saying where the rest is.
fn clipped_output(run: &Run, output: &Value) -> String {
    let text = output_text(output);
    let length = text.chars().count();
    if length <= MAX_OUTPUT_CHARS {
        return text;
    }
    let (start, file) =
        (clip(&text, MAX_OUTPUT_CHARS), run.dir.join(crate::project::layout::RESULT));
    format!(
        "{start}\n[{MAX_OUTPUT_CHARS} of {length} characters; all of it is in {}]",
        file.display()
    )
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
    match integrity.failed_branches {
        0 => {}
        1 => parts.push("1 branch failed".to_owned()),
        number => parts.push(format!("{number} branches failed")),
    }
    (!parts.is_empty()).then(|| parts.join(", "))
}

/// A line for each cause, so that a thousand calls refused by one limit read as one.
pub fn failure_lines(failures: &[Failure]) -> Vec<String> {
    let mut repeats = HashMap::<&str, usize>::new();
    let mut firsts = Vec::new();
    for failure in failures {
        repeats.entry(&failure.error).and_modify(|more| *more += 1).or_insert_with(|| {
            firsts.push(failure);
            0
        });
    }
    let describe = |failure: &&Failure| {
        let cause = clip(&safe_line(&failure.error), 400).into_owned();
        // A branch's error already says which item it was.
        let Some(name) = failure.agent.as_deref().map(safe_line) else { return cause };
        let others = match repeats[failure.error.as_str()] {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        format!("{name}{others}: {cause}")
    };
    let mut lines: Vec<_> = firsts.iter().take(MAX_CAUSES).map(describe).collect();
    if firsts.len() > MAX_CAUSES {
        lines.push(format!("and {}", count(firsts.len() - MAX_CAUSES, "other cause")));
    }
    lines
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

    pub fn answer_command(&self, id: u32, question: &Question) -> String {
        match question.secret {
            // It is read from a terminal, which Pi's command does not have.
            true => format!("moonflow answer {} --question {id} -", self.short_id()),
            false => format!("{} --question {id} <answer>", self.command("answer")),
        }
    }
}

impl std::fmt::Display for Cancellation {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let run = self.run();
        match self {
            Self::Stopped(_) => write!(f, "Run {} stopped: {}.", run.id, run.status())?,
            Self::NotLive(_) => write!(f, "Run {} is not running: {}.", run.id, run.status())?,
        }
        if run.is_resumable() {
            write!(f, " Continue it with: {}", run.command("resume"))?;
        }
        Ok(())
    }
}

impl Store {
    /// How a run stands, what went wrong and what to do next, as Markdown. No output.
    pub fn overview(&self, run: &Run) -> Result<String> {
        let totals = &run.totals;
        let mut lines = vec![
            format!("# {} {}: {}\n", run.icon(), safe_line(&run.workflow), run.status()),
            format!("- Run: {}", run.id),
            format!(
                "- Agents: {}, at most {} at once (limit {}); {} reused",
                totals.agent_count,
                totals.peak_parallel_agents,
                run.launch.limits.concurrency,
                count(totals.cached_calls, "call"),
            ),
            format!("- Spent: {} · {}", format::duration(run.elapsed_ms()), totals.spend),
            format!("- Directory: {}", run.dir.display()),
        ];
        lines.extend(verdict_text(run).map(|text| format!("- Verdict: {text}")));
        lines.extend(integrity_text(&totals.integrity).map(|text| format!("- Integrity: {text}")));
        lines.extend(failure_lines(&self.failures(run)?).iter().map(|line| format!("  - {line}")));
        for (id, question) in self.questions(run)? {
            let (text, expected) = (safe_line(&question.text), safe_line(&question.expectation()));
            lines.push(format!("- Question {id}: {text} ({expected})"));
            lines.push(format!("  - Answer it with: {}", run.answer_command(id, &question)));
        }
        if run.is_live() {
            lines.push(format!("- Stop it with: {}", run.command("cancel")));
        } else if run.is_resumable() {
            lines.push(format!("- Continue it with: {}", run.command("resume")));
        }
        lines.extend(run.error.as_ref().map(|error| format!("\n## Error\n\n{error}")));
        Ok(lines.join("\n") + "\n")
    }

    /// The overview and the output: `summary.md`, and what a tool call returns.
    pub fn summary(&self, run: &Run) -> Result<String> {
        Ok(self.overview(run)? + &self.output_section(run)?)
    }

    pub fn output_section(&self, run: &Run) -> Result<String> {
        let section = |output| format!("\n## Output\n\n{}\n", clipped_output(run, &output));
        Ok(self.shown_output(run)?.map(section).unwrap_or_default())
    }
}

/// Cells stay text: they cannot end their row or start a tag.
pub fn markdown_table<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let escape = |cell: String| {
        safe_line(&cell).replace('\\', "\\\\").replace('|', "\\|").replace('<', "\\<")
    };
    let head = [header.map(String::from), header.map(|_| "---".to_owned())];
    let all = head.into_iter().chain(rows.map(|row| row.map(escape)));
    all.map(|row| format!("| {} |\n", row.join(" | "))).collect()
}

/// `4 at once, 64 agents, $5.00, 1h for the run, 10m for each agent`.
pub fn limits(limits: &crate::model::Limits) -> String {
    use crate::model::format;
    let parts = [
        Some(format!("{} at once", limits.concurrency)),
        Some(format::count(limits.max_agents, "agent")),
        limits.max_tokens.map(|most| format!("{} tokens", format::tokens(most))),
        limits.max_cost.map(|most| format::cost(Some(most))),
        Some(format!("{} for the run", format::duration(limits.timeout_ms))),
        Some(format!("{} for each agent", format::duration(limits.agent_timeout_ms))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
