//! Everything about a run, as one Markdown page.

use anyhow::Result;

use crate::model::format::clip;
use crate::model::{Call, CallState, LogKind, format};
use crate::project::terminal::safe_line;
use crate::project::{Project, layout};
use crate::store::{Run, Store};
use crate::views::record::spend_by_phase;
use crate::views::standing;
use crate::views::standing::Standing;
use crate::views::text::markdown_table;

/// A view is also read by models, which pay for each line. `--json` has them all.
const MAX_AGENTS: usize = 200;
const MAX_LOGS: usize = 200;
const MAX_FILES: usize = 80;

pub fn view(project: &Project, store: &Store, run: &Run) -> Result<String> {
    let agents = store.agents(run)?;
    let sections = [
        ("Launch", launch(project, run)),
        ("Phases", phases(&agents)),
        ("Agents", agent_table(run, &agents)),
        ("Timeline", timeline(store, run)?),
        ("Files", files(run)),
    ];
    let filled = sections.iter().filter(|(_, body)| !body.is_empty());
    let body: String = filled.map(|(title, body)| format!("\n## {title}\n\n{body}")).collect();
    Ok(store.overview(run)? + &body + &store.output_section(run)?)
}

fn timeline(store: &Store, run: &Run) -> Result<String> {
    let logs = store.logs(run)?;
    let skipped = logs.len().saturating_sub(MAX_LOGS);
    let lines = logs.iter().skip(skipped).map(|log| {
        let offset = format::duration((log.entry.time - run.started_at).max(0).unsigned_abs());
        let mark = match log.entry.kind {
            LogKind::Phase => "phase: ",
            LogKind::Warning => "warning: ",
            LogKind::BranchFailed => "failed: ",
            LogKind::Script | LogKind::Note => "",
        };
        format!("- +{offset} {mark}{}\n", clip(&safe_line(&log.entry.message), 400))
    });
    Ok(omitted(skipped, "earlier") + &lines.collect::<String>())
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

fn phases(agents: &[Call]) -> String {
    let phases = spend_by_phase(agents);
    if phases.iter().all(|phase| phase.phase.is_none()) {
        return String::new();
    }
    let rows = phases.iter().map(|it| {
        let name = it.phase.unwrap_or("-").to_owned();
        [name, it.agents.to_string(), format::tokens(it.spend.tokens), it.spend.cost_text()]
    });
    markdown_table(["Phase", "Agents", "Tokens", "Cost"], rows)
}

fn agent_table(run: &Run, agents: &[Call]) -> String {
    let mut current: Vec<_> = agents.iter().filter(|call| call.asked_in == run.attempt).collect();
    if current.is_empty() {
        return String::new();
    }
    let hidden = current.len().saturating_sub(MAX_AGENTS);
    if hidden > 0 {
        current.sort_by_key(|call| call.state != CallState::Failed);
    }
    let rows = current.iter().take(MAX_AGENTS).map(|call| {
        let agent = call.agent.as_deref();
        [
            agent
                .filter(|agent| agent.id > 0)
                .map(|agent| agent.id.to_string())
                .unwrap_or_default(),
            call.label.clone(),
            Standing::of(call, run.attempt, run.is_live()).to_string(),
            standing::elapsed_ms(call, run.last_seen()).map(format::duration).unwrap_or_default(),
            agent.and_then(|agent| agent.model.clone()).unwrap_or_default(),
            format::tokens(call.spend().tokens),
            call.spend().cost_text(),
        ]
    });
    let header = ["#", "Name", "State", "Time", "Model", "Tokens", "Cost"];
    markdown_table(header, rows) + &omitted(hidden, "more")
}

fn files(run: &Run) -> String {
    let files = layout::files(&run.dir);
    let lines = files.iter().take(MAX_FILES).map(|file| {
        format!("- {} ({})\n", safe_line(&file.path.to_string_lossy()), format::bytes(file.bytes))
    });
    lines.collect::<String>() + &omitted(files.len().saturating_sub(MAX_FILES), "more")
}
