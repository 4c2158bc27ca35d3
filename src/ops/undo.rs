//! Takes a run's edits off the project's files, or puts them back. What the person has done since
//! stays.

use anyhow::{Result, bail, ensure};

use crate::engine::footprint::Footprint;
use crate::engine::history::History;
use crate::engine::tree::reversed;
use crate::files::KnownFiles;
use crate::model::facts::{Author, Fact};
use crate::model::files::{Contents, Edit, FilePath, Place};
use crate::model::format::clip;
use crate::model::format::count;
use crate::project::Project;
use crate::project::terminal::table;
use crate::runtime::{past, recovery};
use crate::store::journal::Journal;
use crate::store::lock::RunLock;
use crate::store::{Run, Store};
use crate::views::changes::ChangedFile;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    TakeOff,
    PutBack,
}

pub struct Undone {
    pub files: Vec<ChangedFile>,
    pub commits: Commits,
}

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Commits {
    /// There were none to move.
    None,
    Moved,
    /// They are pushed, or the branch has gone on since.
    Left,
}

impl Undone {
    pub fn words(&self, run: &Run, direction: Direction) -> String {
        let (Self { files, commits }, is_back) = (self, direction == Direction::PutBack);
        let state = if is_back { "back" } else { "off" };
        if files.is_empty() && *commits != Commits::Moved {
            let verb = if is_back { "put" } else { "take" };
            return format!("Run {} has no edits to {verb} {state}.", run.id);
        }
        let mut lines = vec![
            format!("The edits of run {} are {state}, in {}.", run.id, count(files.len(), "file")),
            table(files.iter().map(|file| [file.change.to_owned(), file.path.clone()])),
        ];
        match commits {
            Commits::None => {}
            Commits::Moved => lines.push(format!("Its commits are {state} too.")),
            Commits::Left => {
                lines.push(
                    "The branch was left as it is, since it was pushed or has gone on.".into(),
                );
            }
        }
        if !is_back {
            lines.push(format!("To put them back: {} --reapply", run.command("undo")));
        }
        lines.join("\n")
    }
}

/// Changes all of the files or none.
pub fn undo(project: &Project, store: &Store, run: &Run, direction: Direction) -> Result<Undone> {
    let lock = RunLock::reserve(project, &run.dir)?;
    recovery::settle_late(project, store, run, &lock)?;
    let (mut history, known) = past::history(project, store, run)?;
    let Footprint { edits, mut entangled } = Footprint::of_run(&history, &known);
    if edits.is_empty() {
        return Ok(Undone { files: Vec::new(), commits: Commits::None });
    }
    let paths: Vec<_> = edits.iter().map(|edit| edit.path.clone()).collect();
    for found in known.refresh(&paths, true)? {
        history.add(Fact::Changed { edit: found.edit, by: Author::Unknown });
    }

    let (mut writes, mut commits) = (Vec::new(), Commits::None);
    let has_own_commits_only = !entangled.contains(&FilePath::head());
    entangled.retain(|path| path.place() != Place::Head);
    for made in &edits {
        let wanted = if direction == Direction::TakeOff { reversed(made) } else { made.clone() };
        let now = history.on_disk(&made.path);
        if made.path.place() != Place::Head {
            match known.merge(&wanted, now) {
                Ok(after) => writes.push(Edit { before: now.cloned(), after, ..wanted }),
                Err(_) => entangled.push(wanted.path),
            }
        } else if now == wanted.before.as_ref()
            && has_own_commits_only
            && (direction == Direction::PutBack || known.can_take_off(made))
        {
            commits = Commits::Moved;
            writes.push(wanted);
        } else if now != wanted.after.as_ref() {
            commits = Commits::Left;
        }
    }
    if !entangled.is_empty() {
        entangled.sort();
        entangled.dedup();
        let names: Vec<_> = entangled.iter().map(ToString::to_string).collect();
        bail!(
            "nothing was changed, since later changes overlap the run's in {}. `{}` shows its edits",
            clip(&names.join(", "), 400),
            run.command("diff")
        );
    }

    let written = known.write(&writes)?;
    ensure!(written.found.is_empty(), "nothing was changed, since the files are being edited");
    for edit in &written.made {
        let made = edits.binary_search_by_key(&&edit.path, |made| &made.path).ok();
        let by = match made {
            Some(index) if direction == Direction::PutBack => {
                overrule_undoing(&mut history, &known, &edits[index])
            }
            _ => Author::Unknown,
        };
        history.add(Fact::Changed { edit: edit.clone(), by });
    }
    Journal::amend(&lock, &past::batch(&mut history, Vec::new())?)?;
    let files = written.made.iter().filter(|edit| edit.path.place() != Place::Head);
    Ok(Undone { files: files.map(ChangedFile::of).collect(), commits })
}

/// Keeps a resume from asking about an edit that is back. Gives the author of putting it back.
fn overrule_undoing(history: &mut History, known: &KnownFiles, made: &Edit) -> Author {
    let latest = history.of_path(&made.path).rev().take_while(|it| it.by == Author::Unknown);
    let undoing = latest.map(|change| (change.version, &change.edit)).find(|(_, edit)| {
        known.merge(&reversed(made), edit.before.as_ref()).as_ref() == Ok(&edit.after)
    });
    let Some((change, _)) = undoing else { return Author::Unknown };
    history.add(Fact::Reassigned { change, by: Author::Overruled });
    Author::Replay { of: history.last_writer(&made.path, change) }
}
