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
    heard_ms: i64,
    closed_ms: Option<i64>,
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
        let window = |means| Window { call, means, earliest_ms, heard_ms: now_ms, closed_ms: None };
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

    /// Drops the windows that a look at the disk has covered, which began at that time.
    pub fn forget_closed(&mut self, before_ms: i64, was_scan: bool) {
        self.windows.retain(|window| {
            let is_covered = was_scan || matches!(window.means, Means::Tool(_));
            !is_covered || window.closed_ms.is_none_or(|closed| closed >= before_ms)
        });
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
        let open =
            Vec::from_iter(self.windows.iter().filter(|it| at_ms.is_none_or(|at| it.holds(at))));

        let by_tool = narrow(&open, |it| matches!(&it.means, Means::Tool(named) if named == path));
        if let Some(first) = by_tool.first() {
            let heard_in_time =
                narrow(&by_tool, |it| at_ms.is_none_or(|at| it.heard_ms <= at + FILE_CLOCK_MS));
            let authors = if heard_in_time.is_empty() { vec![*first] } else { heard_in_time };
            return Author::Calls { ids: calls_of(&authors), is_output: false };
        }

        let mut suspects = narrow(&open, |it| matches!(it.means, Means::Shell(_)));
        if suspects.is_empty() || self.has_met_unreported {
            suspects.extend(narrow(&open, |it| matches!(it.means, Means::Unreported(_))));
        }
        let naming = narrow(&suspects, |it| it.means.names(path));
        match calls_of(if naming.is_empty() { &suspects } else { &naming }) {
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
            Use::Look(_) | Use::Web => None,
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
