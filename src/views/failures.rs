//! What failed in a run's latest attempt, and was not made good by the script.

use std::collections::HashMap;

use serde::Serialize;

use super::reading::Reading;
use crate::model::format::{clip, count};
use crate::model::{Call, LogKind};
use crate::project::terminal::safe_line;

const MOST_LINES: usize = 10;

#[derive(Clone, Copy, Serialize)]
pub struct FailedWork<'a> {
    /// The agent's name; `None` for a branch.
    pub agent: Option<&'a str>,
    pub phase: Option<&'a str>,
    pub line: Option<u32>,
    pub error: &'a str,
    #[serde(skip)]
    pub call: Option<&'a Call>,
}

/// Work that failed with the same error, so that a thousand calls refused alike read as one.
pub struct Cause<'a> {
    pub first: FailedWork<'a>,
    pub others: Vec<FailedWork<'a>>,
}

impl Reading {
    pub fn failures(&self) -> impl Iterator<Item = FailedWork<'_>> {
        let agents = self.agents().filter(|(_, standing)| standing.is_failure());
        let agents = agents.map(|(call, _)| FailedWork {
            agent: Some(&call.label),
            phase: call.phase.as_deref(),
            line: call.line,
            error: call.error.as_deref().unwrap_or("failed"),
            call: Some(call),
        });
        let branches = self.failed_branches().map(|entry| FailedWork {
            agent: None,
            phase: None,
            line: None,
            error: &entry.message,
            call: None,
        });
        agents.chain(branches)
    }

    pub fn failed_branches(&self) -> impl DoubleEndedIterator<Item = &crate::model::LogEntry> {
        self.logs.iter().filter(|entry| entry.kind == LogKind::BranchFailed)
    }

    pub fn causes(&self) -> Vec<Cause<'_>> {
        let (mut causes, mut places) = (Vec::<Cause>::new(), HashMap::new());
        for work in self.failures() {
            let place = *places.entry(work.error).or_insert(causes.len());
            match causes.get_mut(place) {
                Some(cause) => cause.others.push(work),
                None => causes.push(Cause { first: work, others: Vec::new() }),
            }
        }
        causes
    }

    /// A line for each of the first causes.
    pub fn failure_lines(&self) -> Vec<String> {
        let causes = self.causes();
        let mut lines: Vec<_> = causes.iter().take(MOST_LINES).map(Cause::line).collect();
        if causes.len() > MOST_LINES {
            lines.push(format!("and {}", count(causes.len() - MOST_LINES, "other cause")));
        }
        lines
    }
}

impl Cause<'_> {
    fn line(&self) -> String {
        let error = clip(&safe_line(self.first.error), 400).into_owned();
        match (self.first.agent.map(safe_line), self.others.len()) {
            // A branch's error already says which item it was.
            (None, _) => error,
            (Some(name), 0) => format!("{name}: {error}"),
            (Some(name), more) => format!("{name} and {more} more: {error}"),
        }
    }
}
