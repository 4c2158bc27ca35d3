//! Completion of the commands' arguments.

use std::collections::HashSet;

use anyhow::Result;
use serde::Serialize;

use super::slash;
use crate::catalog::{self, Scope, scaffolds};
use crate::hosts::Host;
use crate::project::terminal::safe_line;
use crate::views::text::LISTED_RUNS;

#[derive(Serialize)]
pub struct Suggestion {
    /// Pi replaces all of the arguments with it.
    value: String,
    label: String,
    description: String,
}

pub fn suggestions(
    host: &Host,
    program: &clap::Command,
    command: &str,
    text: &str,
) -> Result<Vec<Suggestion>> {
    let (before, partial) = text.split_at(text.rfind(' ').map_or(0, |space| space + 1));
    let mut seen = HashSet::new();
    let mut candidates =
        candidates(host, program, command, &before.split_whitespace().collect::<Vec<_>>())?;
    // With a finished word still on offer, Enter would pick it instead of running the command.
    if candidates.iter().any(|(word, _)| word == partial) {
        return Ok(Vec::new());
    }
    candidates.retain(|(word, _)| word.starts_with(partial) && seen.insert(word.clone()));
    let suggestion = |(word, description): (String, String)| Suggestion {
        value: format!("{before}{word}"),
        label: safe_line(&word),
        description: safe_line(&description),
    };
    Ok(candidates.into_iter().map(suggestion).collect())
}

/// The words that may follow, each with a description.
fn candidates(
    host: &Host,
    program: &clap::Command,
    command: &str,
    before: &[&str],
) -> Result<Vec<(String, String)>> {
    let bare =
        |words: &[&str]| words.iter().map(|word| ((*word).to_owned(), String::new())).collect();
    let patterns = || scaffolds::all().into_iter().map(|it| (it.name, String::new())).collect();
    Ok(match (command, before) {
        ("ultracode-mode" | "ultracode-contract", []) => bare(&["on", "off", "status"]),
        ("workflow" | "workflows", []) => slash::subcommands(program),
        ("workflow" | "workflows", [.., "--pattern" | "--from-pattern"]) => patterns(),
        ("workflow" | "workflows", [subcommand]) => {
            match slash::canonical(program, subcommand).as_str() {
                "check" | "graph" | "run" | "start" | "edit" | "delete" => {
                    let workflows = catalog::list(&host.project, Scope::Auto)?.into_iter();
                    workflows.map(|it| (it.name.clone(), it.file_label(&host.project))).collect()
                }
                name if takes_run(program, name) => {
                    let runs = host.store.newest(LISTED_RUNS)?.into_iter();
                    runs.map(|run| {
                        (run.short_id().to_owned(), format!("{}: {}", run.workflow, run.status()))
                    })
                    .collect()
                }
                "patterns" => patterns(),
                "cleanup" => bare(&["sessions", "runs", "drafts", "tmp", "both", "all"]),
                _ => Vec::new(),
            }
        }
        _ => Vec::new(),
    })
}

fn takes_run(program: &clap::Command, subcommand: &str) -> bool {
    let first = program.find_subcommand(subcommand).and_then(|it| it.get_positionals().next());
    first.is_some_and(|argument| argument.get_id() == "run")
}
