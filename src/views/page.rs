//! Everything about a run, as one Markdown page.

use anyhow::Result;

use super::exchange::{Exchange, end};
use super::markdown::{fenced, inline, table};
use super::standing::Standing;
use super::{Reading, summary};
use crate::model::format::clip;
use crate::model::{LogKind, format};
use crate::project::{Project, layout};
use crate::store::{Run, Store};

/// A view is also read by models, which pay for each line. `--json` has them all.
const MAX_AGENTS: usize = 200;
const MAX_LOGS: usize = 200;
const MAX_COMMANDS: usize = 20;
const COMMAND_OUTPUT_BYTES: usize = 400;
const MAX_FILES: usize = 80;

pub fn view(project: &Project, store: &Store, reading: &Reading) -> Result<String> {
    let run = &reading.run;
    let sections = [
        ("Launch", launch(project, run)),
        ("Phases", phases(reading)),
        ("Agents", agent_table(reading)),
        ("Commands", commands(store, reading)?),
        ("Timeline", timeline(reading)),
        ("Files", files(run)),
    ];
    let filled = sections.iter().filter(|(_, body)| !body.is_empty());
    let body: String = filled.map(|(title, body)| format!("\n## {title}\n\n{body}")).collect();
    Ok(summary::overview(store, reading)? + &body + &summary::output_section(store, run)?)
}

fn timeline(Reading { run, logs, .. }: &Reading) -> String {
    let skipped = logs.len().saturating_sub(MAX_LOGS);
    let lines = logs.iter().skip(skipped).map(|entry| {
        let offset = format::duration((entry.time - run.started_at).max(0).unsigned_abs());
        let mark = match entry.kind {
            LogKind::Phase => "phase: ",
            LogKind::Warning => "warning: ",
            LogKind::BranchFailed => "failed: ",
            LogKind::Script | LogKind::Note => "",
        };
        format!("- +{offset} {mark}{}\n", inline(&clip(&entry.message, 400)))
    });
    omitted(skipped, "earlier") + &lines.collect::<String>()
}

fn omitted(number: usize, which: &str) -> String {
    if number == 0 { String::new() } else { format!("- … {number} {which}\n") }
}

fn launch(project: &Project, run: &Run) -> String {
    let launch = &run.launch;
    let model = launch.model.as_deref().unwrap_or("its default model");
    let lines = [
        Some(format!("Started: {}, attempt {}", format::local_time(run.started_at), run.attempt)),
        launch.backend.as_ref().map(|backend| format!("Back end: {backend}, {model}")),
        launch.forked_from.as_ref().map(|original| format!("Forked from: {original}")),
        Some(format!("Code hash: {}", launch.code_hash)),
        run.source_warning(project).map(str::to_owned),
    ];
    lines.into_iter().flatten().map(|line| format!("- {line}\n")).collect()
}

fn phases(reading: &Reading) -> String {
    let phases: Vec<_> = reading.phases.iter().filter(|phase| phase.tally.started > 0).collect();
    if phases.iter().all(|phase| phase.name.is_none()) {
        return String::new();
    }
    let rows = phases.iter().map(|phase| {
        let (name, spend) = (phase.name.as_deref().unwrap_or("-").to_owned(), phase.tally.spend);
        [name, phase.tally.started.to_string(), format::tokens(spend.tokens), spend.cost_text()]
    });
    table(["Phase", "Agents", "Tokens", "Cost"], rows)
}

fn agent_table(reading: &Reading) -> String {
    let mut current: Vec<_> = reading.agents().collect();
    current.retain(|(_, standing)| *standing != Standing::Superseded);
    if current.is_empty() {
        return String::new();
    }
    let hidden = current.len().saturating_sub(MAX_AGENTS);
    if hidden > 0 {
        current.sort_by_key(|(_, standing)| *standing != Standing::Failed);
    }
    let rows = current.iter().take(MAX_AGENTS).map(|(call, standing)| {
        let agent = call.agent.as_deref();
        [
            agent
                .filter(|agent| agent.id > 0)
                .map(|agent| agent.id.to_string())
                .unwrap_or_default(),
            call.label.clone(),
            standing.to_string(),
            reading
                .elapsed_ms(call, reading.run.last_seen())
                .map(format::duration)
                .unwrap_or_default(),
            agent.and_then(|agent| agent.model.clone()).unwrap_or_default(),
            format::tokens(call.spend().tokens),
            call.spend().cost_text(),
        ]
    });
    let header = ["#", "Name", "State", "Time", "Model", "Tokens", "Cost"];
    let hint = format!("\nOne agent's transcript: {} --agent N\n", reading.run.command("view"));
    table(header, rows) + &omitted(hidden, "more") + &hint
}

fn commands(store: &Store, reading: &Reading) -> Result<String> {
    let commands: Vec<_> = reading.commands().collect();
    if commands.is_empty() {
        return Ok(String::new());
    }
    let earlier = commands.len().saturating_sub(MAX_COMMANDS);
    let mut text = omitted(earlier, "earlier\n");
    for call in &commands[earlier..] {
        let exchange = Exchange::load(store, &reading.run, call)?;
        let (ending, output) = (exchange.ending(reading.standing(call)), exchange.output());
        let shown = format!("$ {}\n{}", call.label, end(&output, COMMAND_OUTPUT_BYTES));
        text += &format!("Command {}, {ending}:\n\n{}\n\n", call.id, fenced("text", &shown));
    }
    Ok(text + &format!("All that one printed: {} --command N\n", reading.run.command("view")))
}

fn files(run: &Run) -> String {
    let files = layout::files(&run.dir);
    let lines = files.iter().take(MAX_FILES).map(|file| {
        format!("- {} ({})\n", inline(&file.path.to_string_lossy()), format::bytes(file.bytes))
    });
    lines.collect::<String>() + &omitted(files.len().saturating_sub(MAX_FILES), "more")
}
