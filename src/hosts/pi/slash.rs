//! `/workflow`. Its subcommands are the command line's, with Pi's dialogs in place of a terminal.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use clap::Parser;

use super::{Sequel, words};
use crate::cli::{self, runs, workflows};
use crate::hosts::Host;
use crate::hosts::launch::Launched;
use crate::hosts::link::{Level, Message};
use crate::model::format::count;
use crate::project::console::Console;
use crate::project::{read_text, write_atomically};
use crate::usage;

const PICKER: [&str; 8] =
    ["list", "index", "patterns", "dashboard", "agents", "sessions", "runs", "cleanup"];
const SWITCH_SESSION: &str = "switch-session";
/// These make no sense inside Pi.
const OUTSIDE_ONLY: [&str; 3] = ["setup", "mcp", "completions"];

/// The subcommands that need no process of their own.
#[derive(Parser)]
#[command(name = "/workflow", no_binary_name = true)]
enum Direct {
    #[command(flatten)]
    Runs(runs::Command),
    #[command(flatten)]
    Workflows(workflows::Command),
}

/// Each subcommand, with what it does.
pub fn subcommands() -> Vec<(String, String)> {
    let program = cli::definition();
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
pub fn canonical(word: &str) -> String {
    let word = word.to_lowercase();
    cli::definition().find_subcommand(&word).map_or(word, |found| found.get_name().to_owned())
}

pub fn perform(host: &Host, text: &str) -> Result<Option<Sequel>> {
    if text.is_empty() {
        let choice = if host.can_ask() { host.link.choose("Workflows", &PICKER)? } else { None };
        return perform(host, choice.as_deref().unwrap_or("list"));
    }
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let (name, rest) = (canonical(word), rest.trim());
    let has_terminal = host.has_terminal();
    let line = |name: &str, words: Vec<String>| [vec![name.to_owned()], words].concat();
    match name.as_str() {
        "dashboard" | "agents" if !has_terminal => {
            host.link.notify(Level::Warning, "The dashboard needs Pi's TUI; try /workflow runs.");
        }
        "dashboard" | "agents" => {
            return Ok(Some(Sequel::Dashboard { arguments: line(&name, words::plain(rest)) }));
        }
        "sessions" | "patterns" if has_terminal && rest.is_empty() => {
            return perform(host, &format!("dashboard --tab {name}"));
        }
        SWITCH_SESSION => return switch_session(host, rest).map(Some),
        "resume" => launch(host, line(&name, words::plain(rest)))?,
        "run" | "start" | "fork" => launch(host, words::with_input(&name, rest))?,
        "graph" => relay(host, &fitted(host, words::with_input(&name, rest)))?,
        "check" => relay(host, &words::with_input(&name, rest))?,
        "report" => report(host, line(&name, words::plain(rest)))?,
        "doctor" => relay(host, &line(&name, words::plain(rest)))?,
        "help" | "--help" | "-h" => host.link.show(&usage_text(), false),
        _ if subcommands().iter().any(|(known, _)| *known == name) => {
            direct(host, line(&name, words::plain(rest)))?
        }
        _ => return Err(usage!("/workflow has no subcommand {word}.\n\n{}", usage_text())),
    }
    Ok(None)
}

fn usage_text() -> String {
    let rows = subcommands().into_iter().map(|(name, about)| [name, about]);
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

fn launch(host: &Host, arguments: Vec<String>) -> Result<()> {
    if arguments.iter().any(|word| matches!(word.as_str(), "--dry-run" | "--help" | "-h")) {
        return relay(host, &arguments);
    }
    #[derive(Parser)]
    #[command(name = "/workflow", no_binary_name = true)]
    struct Running {
        #[command(subcommand)]
        command: cli::running::Command,
    }
    let parsed = Running::try_parse_from(arguments)
        .map_err(|error| usage!("{}", error.to_string().trim_start_matches("error: ")))?;
    let text = match host.launch(parsed.command.request()?.0)? {
        Launched::Started { notice, .. } => notice,
        Launched::Ended(run) if run.is_ok() => host.store.summary(&run)?,
        Launched::Ended(run) => bail!(host.store.summary(&run)?),
    };
    host.link.show(&text, false);
    Ok(())
}

/// A command's output arrives only at its end, and a watch needs its path before that.
fn report(host: &Host, arguments: Vec<String>) -> Result<()> {
    if host.can_ask() && arguments.iter().any(|word| word == "--watch") {
        let mut once = arguments.clone();
        once.retain(|word| word != "--watch" && word != "--open");
        relay(host, &once)?;
    }
    relay(host, &arguments)
}

fn relay(host: &Host, arguments: &[String]) -> Result<()> {
    let captured = host.capture(arguments)?;
    ensure!(captured.succeeded, captured.text().trim_start_matches("error: ").to_owned());
    if host.can_ask() {
        host.link.show(&captured.text(), false);
        return Ok(());
    }
    // Print mode has two streams, as the command did.
    if !captured.stderr.trim().is_empty() {
        host.link.notify(Level::Warning, &captured.stderr);
    }
    host.link.show(&captured.stdout, false);
    Ok(())
}

fn direct(host: &Host, arguments: Vec<String>) -> Result<()> {
    let command = Direct::try_parse_from(arguments);
    let markdown =
        matches!(&command, Ok(Direct::Runs(runs::Command::View { json, .. })) if !json.json);
    let console = &mut Dialogs { host, markdown };
    match command {
        Ok(Direct::Runs(command)) => command.perform(&host.project, console),
        Ok(Direct::Workflows(command)) => command.perform(&host.project, console),
        Err(help) if !help.use_stderr() => console.show(&help.to_string()),
        Err(error) => Err(usage!("{}", error.to_string().trim_start_matches("error: "))),
    }
}

fn switch_session(host: &Host, text: &str) -> Result<Sequel> {
    let file = serde_json::from_str(text).unwrap_or_else(|_| text.to_owned());
    if !host.project.cwd.join(&file).is_file() {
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
        Dialogs { host, markdown: false }.insist(&warning, false)?;
    }
    Ok(Sequel::SwitchSession { file })
}

struct Dialogs<'a> {
    host: &'a Host,
    /// Whether what it shows is Markdown.
    markdown: bool,
}

impl Console for Dialogs<'_> {
    fn show(&mut self, text: &str) -> Result<()> {
        self.host.link.show(text, self.markdown);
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
