//! What a run, or one of its agents, changed in the project's files.

use anyhow::Result;
use serde::Serialize;

use crate::engine::footprint::Footprint;
use crate::files::KnownFiles;
use crate::model::CallId;
use crate::model::files::{Edit, Place};
use crate::project::Project;
use crate::runtime::past;
use crate::store::{Run, Store};
use crate::usage;

pub struct Changes {
    edits: Vec<Edit>,
    known: KnownFiles,
}

#[derive(Serialize)]
pub struct ChangedFile {
    pub path: String,
    pub change: &'static str,
}

impl Changes {
    /// The whole run's, or one call's.
    pub fn load(project: &Project, store: &Store, run: &Run, call: Option<CallId>) -> Result<Self> {
        let (history, known) = past::history(project, store, run)?;
        let known = known.dry();
        let Footprint { mut edits, .. } = match call {
            Some(call) => Footprint::of_call(&history, &known, call),
            None => Footprint::of_run(&history, &known),
        };
        edits.retain(|edit| edit.path.place() != Place::Head);
        let own = call.into_iter().flat_map(|call| history.of_call(call));
        let in_worktrees =
            own.filter(|change| matches!(change.edit.path.place(), Place::Worktree(_)));
        let in_worktrees = Vec::from_iter(in_worktrees.map(|change| change.edit.clone()));
        edits.extend(crate::files::net_edits(&known.unfold_worktrees(&in_worktrees)?));
        Ok(Self { edits, known })
    }

    pub fn of_agent(project: &Project, store: &Store, run: &Run, number: u32) -> Result<Self> {
        let calls = store.calls(run)?;
        let call = calls.iter().rfind(|call| call.agent.as_ref().is_some_and(|it| it.id == number));
        let call = call.ok_or_else(|| usage!("run {} has no agent {number}", run.id))?;
        Self::load(project, store, run, Some(call.id))
    }

    pub fn files(&self) -> impl ExactSizeIterator<Item = ChangedFile> {
        self.edits.iter().map(ChangedFile::of)
    }

    pub fn patch(&self) -> Result<String> {
        self.known.patch(&self.edits)
    }

    /// Each is worked out only when it is asked for.
    pub fn patches(&self) -> impl Iterator<Item = Result<String>> {
        self.edits.chunks(1).map(|edit| self.known.patch(edit))
    }
}

impl ChangedFile {
    pub fn of(edit: &Edit) -> Self {
        let change = match (&edit.before, &edit.after) {
            (None, _) => "added",
            (_, None) => "deleted",
            _ => "changed",
        };
        Self { path: edit.path.to_string(), change }
    }
}

/// What a line of a patch is, for choosing its colour.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Line {
    Heading,
    Added,
    Removed,
    Same,
}

/// The lines of a patch, without the data of binary files.
pub fn lines(patch: &str) -> impl Iterator<Item = (Line, &str)> {
    let mut is_in_hunks = false;
    patch.lines().filter_map(move |line| {
        is_in_hunks = (is_in_hunks || line.starts_with("@@")) && !line.starts_with(['d', '#']);
        let kind = match line.chars().next() {
            Some('+') if is_in_hunks => Line::Added,
            Some('-') if is_in_hunks => Line::Removed,
            Some(' ' | '\\') if is_in_hunks => Line::Same,
            _ if is_in_hunks || HEADINGS.iter().any(|it| line.starts_with(it)) => Line::Heading,
            _ => return None,
        };
        Some((kind, line))
    })
}

const HEADINGS: [&str; 6] = ["diff ", "new ", "old ", "deleted ", "GIT binary ", "# "];
