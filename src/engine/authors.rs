//! Who made a change that was found on the disk.
//!
//! Nothing tells us which process wrote a file, so a change goes to the calls that could have made
//! it at the time when it happened.

use std::collections::HashMap;

use super::protocol::{Activity, Sighting, Use};
use crate::model::CallId;
use crate::model::facts::Author;
use crate::model::files::{FilePath, Place};

/// How long after an agent began to use a tool we may hear of it.
const LATEST_REPORT_MS: i64 = 2000;
/// The clock that stamps files lags by up to this.
const FILE_CLOCK_MS: i64 = 20;

/// The way in which a call may be writing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Means {
    Tool(FilePath),
    /// With the words of its command.
    Shell(String),
    /// An agent that has not shown that it reports its tools, with its prompt.
    Unreported(String),
}

/// A time in which a call may have written.
struct Window {
    call: CallId,
    means: Means,
    earliest_ms: i64,
    closed_ms: Option<i64>,
    is_being_checked: bool,
}

#[derive(Default)]
pub struct Authors {
    windows: Vec<Window>,
    at_work: HashMap<CallId, AtWork>,
    /// An agent of this attempt has turned out not to report its tools, so the others may not.
    has_met_unreported: bool,
}

struct AtWork {
    started_ms: i64,
    tools_in_use: u32,
}

impl Authors {
    /// Gives the writing that has ended with this, which a look at the disk should follow.
    pub fn hear(&mut self, call: CallId, activity: &Activity, now_ms: i64) -> Vec<Means> {
        let work =
            self.at_work.entry(call).or_insert(AtWork { started_ms: now_ms, tools_in_use: 0 });
        let earliest_ms = work.earliest_ms(now_ms);
        let window =
            |means| Window { call, means, earliest_ms, closed_ms: None, is_being_checked: false };
        match activity {
            Activity::Started { may_write: Some(prompt) } => {
                self.windows.push(window(Means::Unreported(prompt.clone())));
            }
            Activity::Started { may_write: None } => {}
            Activity::Reported => {
                self.windows
                    .retain(|it| it.call != call || !matches!(it.means, Means::Unreported(_)));
            }
            Activity::ToolsUnknown => self.has_met_unreported = true,
            Activity::ToolStarted(uses) => {
                work.tools_in_use += 1;
                self.windows.extend(uses.iter().filter_map(Means::of).map(window));
            }
            Activity::ToolEnded => {
                work.tools_in_use = work.tools_in_use.saturating_sub(1);
                if work.tools_in_use == 0 {
                    return self.close(call, now_ms);
                }
            }
            Activity::Stopped => {
                work.tools_in_use = 0;
                return self.close(call, now_ms);
            }
        }
        Vec::new()
    }

    fn close(&mut self, call: CallId, now_ms: i64) -> Vec<Means> {
        let own = self.windows.iter_mut().filter(|it| it.call == call && it.closed_ms.is_none());
        own.map(|window| {
            window.closed_ms = Some(now_ms);
            window.means.clone()
        })
        .collect()
    }

    /// A look at the disk begins, which will find what was written in the windows now closed.
    pub fn begin_check(&mut self, is_scan: bool) {
        for window in self.windows.iter_mut().filter(|window| window.closed_ms.is_some()) {
            window.is_being_checked = is_scan || matches!(window.means, Means::Tool(_));
        }
    }

    /// A file has been looked at since the tools that have ended wrote it.
    pub fn checked(&mut self, path: &FilePath) {
        let is_its = |means: &Means| matches!(means, Means::Tool(named) if named == path);
        self.windows.retain(|window| window.closed_ms.is_none() || !is_its(&window.means));
    }

    pub fn end_check(&mut self) {
        self.windows.retain(|window| !window.is_being_checked);
    }

    pub fn forget(&mut self, call: CallId) {
        self.at_work.remove(&call);
        self.windows.retain(|window| window.call != call);
    }

    pub fn of(&self, Sighting { found, at_ms }: &Sighting) -> Author {
        let path = &found.edit.path;
        if found.edit.before == found.edit.after {
            return Author::Replay { of: None };
        }
        // The time is that of the file's last write. A window that had closed by then may hold an
        // earlier one, which we can tell only if it names the file.
        let at_ms = *at_ms;
        let holds = |window: &Window| at_ms.is_none_or(|at| window.holds(at));
        let begun = self.windows.iter().filter(|it| at_ms.is_none_or(|at| it.earliest_ms <= at));
        let begun = Vec::from_iter(begun);

        let by_tool = narrow(&begun, |it| matches!(&it.means, Means::Tool(named) if named == path));
        if by_tool.iter().any(|window| holds(window)) {
            return Author::Calls { ids: calls_of(&by_tool), is_output: false };
        }

        let mut shells = narrow(&begun, |it| matches!(it.means, Means::Shell(_)));
        if self.has_met_unreported || !shells.iter().any(|window| holds(window)) {
            shells.extend(narrow(&begun, |it| matches!(it.means, Means::Unreported(_))));
        }
        let naming = narrow(&shells, |it| it.means.names(path));
        let is_named = naming.iter().any(|window| holds(window));
        let suspects = if is_named { naming } else { narrow(&shells, holds) };
        match calls_of(&suspects) {
            ids if ids.is_empty() => Author::Unknown,
            ids => {
                let is_output = !found.is_tracked && matches!(path.place(), Place::Project(_));
                Author::Calls { ids, is_output }
            }
        }
    }

    /// Whether a call that only now tells of a tool can have made a change at that time.
    pub fn can_have_written(&self, call: CallId, change_ms: i64, now_ms: i64) -> bool {
        self.at_work.get(&call).is_some_and(|work| work.earliest_ms(now_ms) <= change_ms)
    }
}

impl Window {
    fn holds(&self, at_ms: i64) -> bool {
        self.earliest_ms <= at_ms && self.closed_ms.is_none_or(|closed| at_ms <= closed)
    }
}

impl AtWork {
    /// When a tool that is heard of now may have started.
    fn earliest_ms(&self, heard_ms: i64) -> i64 {
        self.started_ms.max(heard_ms - LATEST_REPORT_MS) - FILE_CLOCK_MS
    }
}

impl Means {
    fn of(used: &Use) -> Option<Self> {
        match used {
            Use::Edit(path) => Some(Self::Tool(path.clone())),
            Use::Shell(command) => Some(Self::Shell(command.clone())),
            Use::Look(_) | Use::Web | Use::ShellInWorktree => None,
        }
    }

    fn names(&self, path: &FilePath) -> bool {
        let (Self::Shell(text) | Self::Unreported(text)) = self else { return false };
        let name = match path.place() {
            Place::Project(name) | Place::Artifact(name) | Place::Worktree(name) => name,
            Place::Head => "commit",
        };
        let name = name.rsplit('/').next().unwrap_or(name);
        let is_in_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
        text.match_indices(name).any(|(at, _)| {
            !text[..at].ends_with(is_in_name) && !text[at + name.len()..].starts_with(is_in_name)
        })
    }
}

fn narrow<'a>(windows: &[&'a Window], holds: impl Fn(&Window) -> bool) -> Vec<&'a Window> {
    windows.iter().copied().filter(|window| holds(window)).collect()
}

fn calls_of(windows: &[&Window]) -> Vec<CallId> {
    let mut ids: Vec<CallId> = windows.iter().map(|window| window.call).collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}
