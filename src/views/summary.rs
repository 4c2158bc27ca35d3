//! How a run ended, as Markdown: `summary.md`, a tool call's result, and the top of `view`.

use anyhow::Result;
use serde_json::Value;

use super::markdown::{fenced, inline, prose};
use super::reading::Reading;
use super::text::{MAX_OUTPUT_CHARS, integrity_text, output_text, verdict_text};
use crate::model::format::{self, clip, count};
use crate::project::layout;
use crate::store::{Run, Store};

/// The overview and the output.
pub fn summary(store: &Store, reading: &Reading) -> Result<String> {
    Ok(overview(store, reading)? + &output_section(store, &reading.run)?)
}

/// How a run stands, what went wrong and what to do next.
pub fn overview(store: &Store, reading: &Reading) -> Result<String> {
    let (run, totals) = (&reading.run, &reading.run.totals);
    let mut lines = vec![
        format!("# {} {}: {}\n", run.icon(), inline(&run.workflow), run.status()),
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
    lines.extend(verdict_text(run).map(|text| format!("- Verdict: {}", inline(&text))));
    lines.extend(integrity_text(&totals.integrity).map(|text| format!("- Integrity: {text}")));
    lines.extend(reading.failure_lines().iter().map(|line| format!("  - {}", inline(line))));
    lines.extend(reading.denial_lines().iter().map(|line| format!("- {}", inline(line))));
    for (id, question) in store.questions(run)? {
        let (text, expected) = (inline(&question.text), inline(&question.expectation()));
        lines.push(format!("- Question {id}: {text} ({expected})"));
        lines.push(format!("  - Answer it with: `{}`", run.answer_command(id, &question)));
    }
    if run.is_live() {
        lines.push(format!("- Stop it with: {}", run.command("cancel")));
    } else if run.is_resumable() {
        lines.push(format!("- Continue it with: {}", run.resume_command()));
    }
    if let Some(error) = &run.error {
        lines.push(format!("\n## Error\n\n{}", fenced("text", error)));
    }
    Ok(lines.join("\n") + "\n")
}

/// It must come last on its page, since the output may leave a code block open.
pub fn output_section(store: &Store, run: &Run) -> Result<String> {
    let Some(output) = store.shown_output(run)? else { return Ok(String::new()) };
    let text = output_text(&output);
    let start = clip(&text, MAX_OUTPUT_CHARS);
    let shown = match output {
        Value::Array(_) | Value::Object(_) => fenced("json", &start),
        _ => prose(&start),
    };
    let mut section = format!("\n## Output\n\n{shown}\n");
    let length = text.chars().count();
    if length > MAX_OUTPUT_CHARS {
        let file = run.dir.join(layout::RESULT);
        section += &format!(
            "[{MAX_OUTPUT_CHARS} of {length} characters; all of it is in {}]\n",
            file.display()
        );
    }
    Ok(section)
}
