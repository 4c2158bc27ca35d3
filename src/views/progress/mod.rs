//! What a foreground run shows on stderr: a live block at a terminal, plain lines in a pipe.

mod live;

use std::collections::{BTreeMap, HashSet};
use std::io::{IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use live::Block;
pub use live::{Row, bar, figures};

use crate::model::{Call, CallId, CallKind, CallState, LogEntry, LogKind, Totals, format};
use crate::project::terminal::{safe, safe_line};
use crate::views::standing::{elapsed_ms, is_reused, title};

pub const DIM: Style = Style::new().dimmed();
pub const BOLD: Style = Style::new().bold();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

const CAUSE_WIDTH: usize = 400;

#[derive(Clone, Copy)]
pub struct Palette {
    pub colour: bool,
}

impl Palette {
    pub fn paint(self, style: Style, text: &str) -> String {
        if self.colour { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }
}

/// For a screen that is not this process's stderr.
pub fn is_colour_refused() -> bool {
    std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
}

pub struct Progress {
    palette: Palette,
    /// `None` in a pipe.
    block: Option<Block>,
    suspended: bool,
    /// Lines that stay on the screen, not yet written.
    pending: String,
    /// Reused calls that no line has mentioned yet.
    reused: u32,
    /// The agents and commands in flight.
    running: BTreeMap<CallId, Call>,
    /// Calls that have been reported as reused or failed, which may still change afterwards.
    reported: HashSet<CallId>,
    totals: Totals,
}

impl Progress {
    pub fn on_stderr() -> Self {
        let stderr = std::io::stderr();
        let live =
            stderr.is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        let colour = anstream::AutoStream::choice(&stderr) != anstream::ColorChoice::Never;
        Self {
            palette: Palette { colour },
            block: live.then(Block::new),
            suspended: false,
            pending: String::new(),
            reused: 0,
            running: BTreeMap::new(),
            reported: HashSet::new(),
            totals: Totals::default(),
        }
    }

    /// Takes every change of a call.
    pub fn call(&mut self, call: &Call) {
        if is_reused(call) {
            let matters = matches!(call.kind, CallKind::Agent | CallKind::Bash | CallKind::Ask);
            self.reused += u32::from(matters && self.reported.insert(call.id));
        } else if matches!(call.kind, CallKind::Agent | CallKind::Bash) {
            self.follow(call);
        }
    }

    fn follow(&mut self, call: &Call) {
        let was_running = match call.state {
            CallState::Running => self.running.insert(call.id, call.clone()).is_some(),
            _ => self.running.remove(&call.id).is_some(),
        };
        // A failed command throws or returns its code, so its script says what it means.
        if call.kind != CallKind::Agent {
            return;
        }
        let is_new_failure = call.state == CallState::Failed && self.reported.insert(call.id);
        let listed = self.block.is_none();
        match call.state {
            CallState::Running if listed && !was_running => self.agent_line(CYAN, "▶", call, ""),
            CallState::Completed if listed && was_running => {
                self.agent_line(GREEN, "✓", call, &effort(call))
            }
            CallState::Cancelled if listed && was_running => {
                self.agent_line(DIM, "■", call, "cancelled")
            }
            CallState::Failed if is_new_failure => {
                let cause = call.error.as_deref().unwrap_or("no cause was recorded");
                self.agent_line(RED, "✗", call, &format!("failed: {cause}"));
            }
            _ => {}
        }
    }

    fn agent_line(&mut self, style: Style, icon: &str, call: &Call, detail: &str) {
        let detail = format::clip(&safe_line(detail), CAUSE_WIDTH).into_owned();
        let line =
            format!("{} {}  {detail}", self.palette.paint(style, icon), safe_line(&title(call)));
        self.print(line.trim_end());
    }

    pub fn log(&mut self, entry: &LogEntry) {
        let (style, prefix) = match entry.kind {
            LogKind::Script => (Style::new(), ""),
            LogKind::Phase => (BOLD, "◆ "),
            LogKind::Note => (DIM, ""),
            LogKind::Warning => (YELLOW, "warning: "),
            LogKind::BranchFailed => (RED, "✗ "),
        };
        let mut line = format!("{prefix}{}", safe(&entry.message));
        if let Some(details) = &entry.details {
            line += " ";
            line += &format::clip(&safe_line(&details.to_string()), CAUSE_WIDTH);
        }
        self.print(&self.palette.paint(style, &line));
    }

    pub fn totals(&mut self, totals: &Totals) {
        self.totals.clone_from(totals);
    }

    /// Writes what has gathered. Call it about ten times a second.
    pub fn tick(&mut self) {
        if self.suspended {
            return;
        }
        let mut output = self.take_output();
        if let Some(block) = &mut self.block {
            output += &block.draw(&self.totals, &self.running, self.palette);
        }
        write(&output);
    }

    /// Clears the live block and writes nothing until [`Self::resume`], so that a prompt can use
    /// the terminal.
    pub fn suspend(&mut self) {
        self.mention_reused();
        write(&self.take_output());
        self.suspended = true;
    }

    pub fn resume(&mut self) {
        self.suspended = false;
    }

    /// Writes the last lines and clears the live block.
    pub fn finish(&mut self) {
        self.suspend();
    }

    fn print(&mut self, line: &str) {
        self.mention_reused();
        self.pending += line;
        self.pending.push('\n');
    }

    fn mention_reused(&mut self) {
        let count = std::mem::take(&mut self.reused);
        if count > 0 {
            let line = format!("↺ reused {}", format::count(count, "finished call"));
            self.print(&self.palette.paint(DIM, &line));
        }
    }

    fn take_output(&mut self) -> String {
        self.block.as_mut().map(Block::erase).unwrap_or_default()
            + &std::mem::take(&mut self.pending)
    }
}

/// A closed stderr must not end a run that is being paid for.
fn write(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

fn effort(call: &Call) -> String {
    let time = format::duration(elapsed_ms(call, 0).unwrap_or(0));
    let spend = call.spend();
    if spend.tokens == 0 { time } else { format!("{time} · {spend}") }
}
