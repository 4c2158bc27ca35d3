//! What each kind of call does, a step at a time.

use std::collections::VecDeque;

use moonflow::engine::protocol::{Activity, Use};
use moonflow::model::files::{FilePath, Look, Search};

use crate::files::path;
use crate::script::{Op, Task};

// The lines of an item's file.
pub const MARKS: usize = 0;
pub const STATE: usize = 1;
pub const NOTE: usize = 2;

#[derive(Debug, Clone)]
pub enum Step {
    Tell(Activity),
    Read(FilePath),
    /// Adds the call's mark to a line.
    Mark(FilePath, usize),
    /// A point from which a session can go on.
    SaveSession,
    Search,
    Test,
    Commit,
    Publish,
}

pub fn item_file(item: usize) -> FilePath {
    path(&format!("src/f{item}"))
}

pub fn mark(site: u32) -> String {
    format!("+{site}")
}

pub fn steps(task: &Task) -> VecDeque<Step> {
    let file = item_file(task.item);
    let tool = |used: Use, step: Step| {
        vec![Step::Tell(Activity::ToolStarted(vec![used])), step, Step::Tell(Activity::ToolEnded)]
    };
    let read = || tool(Use::Look(Look::File(file.clone())), Step::Read(file.clone()));
    let edit = |file: FilePath, line| {
        [tool(Use::Edit(file.clone()), Step::Mark(file, line)), vec![Step::SaveSession]].concat()
    };
    let shell = |words: &str, step| tool(Use::Shell(words.into()), step);
    let work = match task.op {
        Op::Review | Op::RacedReview => read(),
        Op::ShellReview => shell("inspect", Step::Read(file.clone())),
        Op::Fix => {
            [edit(path(&format!("src/g{}", task.item)), MARKS), edit(file.clone(), MARKS)].concat()
        }
        Op::FixShared => edit(path("src/shared"), task.item),
        Op::ShellFix => shell(&format!("sed {file}"), Step::Mark(file.clone(), MARKS)),
        Op::Search => {
            let search = Search { scope: path("src"), pattern: "bug".into() };
            tool(Use::Look(Look::Search(search)), Step::Search)
        }
        Op::Test => shell("test", Step::Test),
        Op::Commit => shell("git commit", Step::Commit),
        Op::Publish => shell("publish", Step::Publish),
        Op::Summarise | Op::ReadFile | Op::WriteFile | Op::Append => Vec::new(),
    };
    work.into()
}
