//! Where a command talks to its user: a terminal, or a host's dialogs.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{terminal, write_atomically};
use crate::usage;

pub trait Console {
    /// The command's result.
    fn show(&mut self, text: &str) -> Result<()>;
    fn warn(&mut self, text: &str) -> Result<()>;
    /// Whether anybody is there to confirm or edit.
    fn is_attended(&self) -> bool;
    /// How wide a line may be, if there is a limit.
    fn columns(&self) -> Option<u16>;
    fn confirm(&mut self, question: &str) -> Result<bool>;
    /// Lets the user edit a file, starting from `text` if it is new. False if they gave up.
    fn edit(&mut self, path: &Path, text: Option<&str>) -> Result<bool>;

    /// The heartbeat id of the session that the user is in.
    fn session(&self) -> Option<&str> {
        None
    }

    fn show_markdown(&mut self, text: &str) -> Result<()> {
        self.show(text)
    }

    /// Fails if the user has given up meanwhile.
    fn sleep(&mut self, time: std::time::Duration) -> Result<()> {
        std::thread::sleep(time);
        Ok(())
    }

    fn show_json(&mut self, value: &serde_json::Value) -> Result<()> {
        self.show(&format!("{value:#}"))
    }

    /// Fails unless the user agrees, or has said `--yes`.
    fn insist(&mut self, question: &str, yes: bool) -> Result<()> {
        if !yes && !self.is_attended() {
            return Err(usage!("{question}\nNobody is here to confirm that: add --yes."));
        }
        ensure!(yes || self.confirm(question)?, "declined; nothing was changed");
        Ok(())
    }
}

pub struct Terminal;

impl Console for Terminal {
    fn show(&mut self, text: &str) -> Result<()> {
        terminal::print(text)
    }

    fn warn(&mut self, text: &str) -> Result<()> {
        terminal::note(text);
        Ok(())
    }

    fn is_attended(&self) -> bool {
        terminal::is_interactive()
    }

    fn columns(&self) -> Option<u16> {
        terminal::columns()
    }

    fn confirm(&mut self, question: &str) -> Result<bool> {
        terminal::confirm(question)
    }

    fn edit(&mut self, path: &Path, text: Option<&str>) -> Result<bool> {
        let Some(text) = text else { return open_editor(path).map(|()| true) };
        write_atomically(path, text)?;
        if editor().is_some() {
            open_editor(path)?;
        }
        Ok(true)
    }
}

fn editor() -> Option<String> {
    let mut values = ["VISUAL", "EDITOR"].into_iter().flat_map(std::env::var);
    values.find(|value| !value.trim().is_empty())
}

/// Opens a file in the user's editor, and waits for it to close.
fn open_editor(path: &Path) -> Result<()> {
    let command = editor().unwrap_or_else(|| "vi".to_owned());
    let words = shell_words::split(&command).context("cannot parse $VISUAL or $EDITOR")?;
    let (program, arguments) = words.split_first().context("$VISUAL or $EDITOR is empty")?;
    let status = Command::new(program).args(arguments).arg(path).status();
    let status = status.with_context(|| format!("cannot start {program}; set $EDITOR"))?;
    ensure!(status.success(), "{program} ended with {status}");
    Ok(())
}
