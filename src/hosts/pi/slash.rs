//! `/workflow`. Its subcommands are the command line's, with Pi's dialogs in place of a terminal.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::dashboard::Choice;
use super::printed::Printed;
use super::{FollowUp, words};
use crate::hosts::Host;
use crate::hosts::launch::Launched;
use crate::hosts::link::{Event, Level, Message};
use crate::model::format::count;
use crate::ops::launch::Request;
use crate::project::console::Console;
use crate::project::{read_text, write_atomically};
use crate::usage;

const PICKER: [&str; 8] =
    ["list", "index", "patterns", "dashboard", "agents", "sessions", "runs", "cleanup"];
const SWITCH_SESSION: &str = "switch-session";
/// These make no sense inside Pi.
const OUTSIDE_ONLY: [&str; 3] = ["setup", "mcp", "completions"];

/// The program's commands. The command line lends them when it starts the host.
pub trait CommandLine {
    fn definition(&self) -> clap::Command;
    fn perform(&self, words: Vec<String>, console: &mut dyn Console) -> Result<Performed>;
}

pub enum Performed {
    Succeeded,
    /// It has printed why.
    Failed,
    /// The host decides where a run goes.
    Launch(Box<Request>),
    /// It needs the terminal, so it is left to another process, which takes these options.
    Dashboard(serde_json::Value),
}

/// Each subcommand, with what it does.
pub fn subcommands(program: &clap::Command) -> Vec<(String, String)> {
    let offered = program
        .get_subcommands()
        .filter(|it| !it.is_hide_set() && !OUTSIDE_ONLY.contains(&it.get_name()));
    let mut all: Vec<_> = offered
        .map(|it| {
            (it.get_name().to_owned(), it.get_about().map(ToString::to_string).unwrap_or_default())
        })
        .collect();
    all.push((SWITCH_SESSION.to_owned(), "Switch Pi to a session file".to_owned()));
    all
}

/// The subcommand that a word or an alias stands for.
pub fn canonical(program: &clap::Command, word: &str) -> String {
    let word = word.to_lowercase();
    program.find_subcommand(&word).map_or(word, |found| found.get_name().to_owned())
}

pub fn perform(host: &Host, program: &dyn CommandLine, text: &str) -> Result<Option<FollowUp>> {
    if text.is_empty() {
        let choice = if host.can_ask() { host.link.choose("Workflows", &PICKER)? } else { None };
        return perform(host, program, choice.as_deref().unwrap_or("list"));
    }
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let definition = &program.definition();
    let (name, rest) = (canonical(definition, word), rest.trim());
    let has_terminal = host.has_terminal();
    let line = |name: &str, words: Vec<String>| [vec![name.to_owned()], words].concat();
    match name.as_str() {
        "dashboard" | "agents" if !has_terminal => {
            host.link.notify(Level::Warning, "The dashboard needs Pi's TUI; try /workflow runs.");
            Ok(None)
        }
        "sessions" | "patterns" if has_terminal && rest.is_empty() => {
            perform(host, program, &format!("dashboard --tab {name}"))
        }
        SWITCH_SESSION => {
            let file = serde_json::from_str(rest).unwrap_or_else(|_| rest.to_owned());
            switch_session(host, file).map(Some)
        }
        "graph" => {
            carry_out(host, program, fitted(host, words::with_input(definition, &name, rest)))
        }
        "run" | "start" | "fork" | "check" => {
            carry_out(host, program, words::with_input(definition, &name, rest))
        }
        // A message is taken as it was typed, quotes and dashes included.
        "steer" if let Some((subject, text)) = words::after(2, rest) => {
            carry_out(host, program, line(&name, [subject, vec!["--".into(), text]].concat()))
        }
        "help" | "--help" | "-h" => {
            host.link.show(&usage_text(definition), false);
            Ok(None)
        }
        _ if subcommands(definition).iter().any(|(known, _)| *known == name) => {
            carry_out(host, program, line(&name, words::plain(rest)))
        }
        _ => Err(usage!("/workflow has no subcommand {word}.\n\n{}", usage_text(definition))),
    }
}

pub fn follow(host: &Host, program: &dyn CommandLine, choice: Choice) -> Result<Option<FollowUp>> {
    match choice {
        Choice::Switch { file } => switch_session(host, file).map(Some),
        Choice::Draft { name, pattern } => {
            let words = ["new", "--draft", "--yes", "--pattern", &pattern, "--", &name];
            carry_out(host, program, words.map(String::from).into())
        }
    }
}

fn usage_text(program: &clap::Command) -> String {
    let rows = subcommands(program).into_iter().map(|(name, about)| [name, about]);
    format!("Usage: /workflow <subcommand> [--help]\n\n{}", crate::project::terminal::table(rows))
}

/// Has a graph drawn as wide as Pi's window.
fn fitted(host: &Host, mut arguments: Vec<String>) -> Vec<String> {
    if let Some(columns) = host.columns()
        && !arguments.iter().any(|word| word.starts_with("--width"))
    {
        arguments.insert(1, format!("--width={columns}"));
    }
    arguments
}

fn carry_out(
    host: &Host,
    program: &dyn CommandLine,
    words: Vec<String>,
) -> Result<Option<FollowUp>> {
    if words.iter().any(|word| word == "-" || word == "--input-file=-") {
        return Err(usage!("`-` reads standard input, which a command in Pi does not have"));
    }
    let (performed, printed) = Printed::by(|| program.perform(words, &mut Dialogs { host }))?;
    match performed? {
        Performed::Launch(request) => launch(host, *request)?,
        Performed::Failed => bail!(printed.text()),
        Performed::Succeeded => show(host, &printed),
        Performed::Dashboard(options) => return Ok(Some(FollowUp::Dashboard { options })),
    }
    Ok(None)
}

fn launch(host: &Host, request: Request) -> Result<()> {
    match host.launch(request)? {
        Launched::Started { notice, .. } => host.link.show(&notice, false),
        Launched::Awaited(reading) => {
            let summary = crate::views::summary::summary(&host.store, &reading)?;
            ensure!(reading.run.is_ok(), summary);
            host.link.show(&summary, false);
        }
    }
    Ok(())
}

fn show(host: &Host, printed: &Printed) {
    // Print mode has two streams, as the command did.
    let text = if host.can_ask() { printed.text() } else { printed.stdout.clone() };
    if !host.can_ask() && !printed.stderr.trim().is_empty() {
        host.link.notify(Level::Warning, &printed.stderr);
    }
    if !text.is_empty() {
        host.link.show(&text, false);
    }
}

fn switch_session(host: &Host, file: String) -> Result<FollowUp> {
    if !host.project.start_dir.join(&file).is_file() {
        return Err(usage!(
            "there is no session file {file:?}. Usage: /workflow {SWITCH_SESSION} <file>"
        ));
    }
    let own =
        host.session_id().map(|id| host.store.unannounced(id)).transpose()?.unwrap_or_default();
    let live = own.iter().filter(|run| run.is_live()).count();
    if live > 0 {
        let warning =
            format!("Switching cancels {}, which you can resume. Switch?", count(live, "live run"));
        Dialogs { host }.insist(&warning, false)?;
    }
    Ok(FollowUp::SwitchSession { file })
}

struct Dialogs<'a> {
    host: &'a Host,
}

impl Console for Dialogs<'_> {
    fn show(&mut self, text: &str) -> Result<()> {
        self.host.link.show(text, false);
        Ok(())
    }

    fn show_markdown(&mut self, text: &str) -> Result<()> {
        self.host.link.show(text, true);
        Ok(())
    }

    fn sleep(&mut self, time: Duration) -> Result<()> {
        ensure!(!matches!(self.host.link.wait(time), Some(Event::Gone)), "cancelled");
        Ok(())
    }

    fn warn(&mut self, text: &str) -> Result<()> {
        self.host.link.notify(Level::Warning, text);
        Ok(())
    }

    fn is_attended(&self) -> bool {
        self.host.can_ask()
    }

    fn columns(&self) -> Option<u16> {
        self.host.columns()
    }

    fn confirm(&mut self, question: &str) -> Result<bool> {
        self.host.link.confirm(question)
    }

    fn edit(&mut self, path: &Path, text: Option<&str>) -> Result<bool> {
        let title = self.host.project.display_path(path);
        let old = text.is_none().then(|| read_text(path)).transpose()?;
        let text = text.or(old.as_deref()).unwrap_or_default().to_owned();
        let reply = self.host.link.request(|id| Message::Edit { id, title, text })?;
        // Pi's editor trims what it returns.
        let Some(new) = reply.as_str().map(str::trim_end) else { return Ok(false) };
        if old.is_none_or(|old| old.trim_end() != new) {
            write_atomically(path, format!("{new}\n"))?;
        }
        Ok(true)
    }

    fn session(&self) -> Option<&str> {
        self.host.session_id()
    }
}
