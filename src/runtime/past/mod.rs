//! What an attempt starts from: the records, and the files as they were left and as they are.

mod first_release;
mod lookups;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

pub use self::lookups::Stored;
use super::disk::sightings;
use super::prepare::{Origin, Prepared};
use super::{Audience, heard};
use crate::engine::history::History;
use crate::engine::person::{self, Choice, InDoubt};
use crate::engine::protocol::Lookups;
use crate::engine::records::Records;
use crate::engine::{crash, staging};
use crate::files::KnownFiles;
use crate::files::worktree::Worktrees;
use crate::model::facts::{Author, Fact};
use crate::model::files::{Edit, Found, Place};
use crate::model::format::clip;
use crate::model::{Call, RunState, Standing};
use crate::project::{Project, private, terminal};
use crate::store::journal::Batch;
use crate::store::{Run, Store, private_dir};
use crate::usage;

// The folders in a run's private directory.
pub const CONTENTS: &str = "contents";
const PATCHES: &str = "patches";

/// Without its guardian's word, a crashed run's calls are taken to have ended this long after its
/// last commit.
pub(super) const UNSEEN_WORK_MS: i64 = 2000;

pub struct Past {
    pub records: Records,
    pub history: History,
    pub known: Arc<KnownFiles>,
    pub stored: Stored,
    /// What the journal must have before the attempt begins.
    pub first: Batch,
    pub notices: Vec<String>,
}

/// A run's history, and the files as it knows them.
pub fn history(project: &Project, store: &Store, run: &Run) -> Result<(History, KnownFiles)> {
    let history = History::new(parse(&store.facts(run)?)?);
    let known = known_files(project, &run.dir, &run.private_dir, &history)?;
    Ok((history, known))
}

pub(super) fn parse(facts: &[String]) -> Result<Vec<Fact>> {
    let facts = facts.iter().map(|fact| serde_json::from_str(fact));
    facts.collect::<Result<_, _>>().context("cannot read what the journal knows of the files")
}

fn known_files(
    project: &Project,
    run_dir: &Path,
    private_dir: &Path,
    history: &History,
) -> Result<KnownFiles> {
    let (contents, snapshot) = (private_dir.join(CONTENTS), history.snapshot.as_ref());
    let known = KnownFiles::open(&project.cwd, run_dir, &contents, snapshot, history.edits())?;
    let run_id = run_dir.file_name().unwrap_or_default().to_string_lossy();
    Ok(known.with_worktrees(Worktrees::of_run(project, &run_id)))
}

/// The facts that a history has gained, and these calls, for the journal.
pub fn batch(history: &mut History, calls: Vec<Call>) -> Result<Batch> {
    let facts =
        history.take_unsaved().iter().map(serde_json::to_string).collect::<Result<_, _>>()?;
    let calls = calls.into_iter().map(|call| (call.id, call)).collect();
    Ok(Batch { facts, calls, ..Batch::default() })
}

/// Gives the patch's path, unless the edits come to nothing.
pub fn save_patch(
    known: &KnownFiles,
    private_dir: &Path,
    name: &str,
    edits: &[Edit],
) -> Result<Option<String>> {
    let patch = known.patch(&known.unfold_worktrees(edits)?)?;
    if patch.is_empty() {
        return Ok(None);
    }
    let path = private_dir.join(PATCHES).join(format!("{name}.patch"));
    private::write(&path, patch)?;
    Ok(Some(path.display().to_string()))
}

impl Past {
    /// Compares the disk with the journal. It changes neither.
    pub fn load(prepared: &mut Prepared) -> Result<Self> {
        let store = Store::new(&prepared.project);
        let own_dir = private_dir(&prepared.project, &prepared.run_dir);
        let is_dry = prepared.order.is_dry;
        let (run, mut calls, is_incremental) = match &mut prepared.origin {
            Origin::New => return Self::empty(prepared, store, &own_dir),
            Origin::Resume { run, .. } => (Run::clone(run), store.calls(run)?, false),
            Origin::Inherited(from) => {
                if !is_dry {
                    from.copy_files(&prepared.run_dir, &own_dir)?;
                }
                (from.original.clone(), std::mem::take(&mut from.calls), from.is_incremental)
            }
        };
        let is_own = run.id == prepared.run_id;
        let facts = store.facts(&run)?;
        let mut history = History::new(parse(&facts)?);
        let contents_home = if is_dry { &run.private_dir } else { &own_dir };
        let known = known_files(&prepared.project, &prepared.run_dir, contents_home, &history)?;
        let known = if is_dry { known.dry() } else { known };
        if !is_own && !is_dry && !is_incremental {
            refuse_to_rewind_a_live_run(&run, &history)?;
        }

        let stored = Stored::new(store, prepared, Some(run.clone()), contents_home);
        let heard = if history.is_unsettled() { heard::read(&run.private_dir) } else { Vec::new() };
        let mut changed = crash::complete_records(&mut calls, &heard, history.version());
        if facts.is_empty() {
            changed = first_release::upgrade(&mut calls, &stored);
        }
        if !is_own {
            bar_artifacts_to_write_anew(&mut calls, &history, &stored);
            changed = calls.clone();
        }
        let mut records = Records::new(calls);
        if run.state == RunState::Failed && !is_incremental {
            records.note_failed_attempt(run.attempt);
        }

        let mut found = known.scan_worktrees().context("cannot look at the worktrees")?;
        // A new run has its own worktrees, so nobody has deleted those that it lacks.
        if !is_own {
            for Found { edit, .. } in found.drain(..) {
                history.add(Fact::Changed { edit, by: Author::Replay { of: None } });
            }
        }
        found.extend(known.scan().context("cannot look at the files")?);
        let found = sightings(&known, found);
        crash::note_changes(&mut history, &records, &heard, found, run.updated_at + UNSEEN_WORK_MS);
        if is_incremental {
            history.add(Fact::Rebased);
        }
        if let Some(now) = known.take_staging() {
            staging::take_in(&mut history, &records, &known, &now);
        }
        let doubt = person::take_in(&mut history, &records, &known);
        let mut notices = Vec::new();
        if let Some(choice) = choose(&doubt, prepared, &run, &mut notices)? {
            let dropped = doubt.choose(choice, &mut history);
            let name = format!("yours-before-attempt-{}", prepared.attempt);
            if !is_dry && let Some(path) = save_patch(&known, &own_dir, &name, &dropped)? {
                notices.push(format!("The run's edits go back. Your changes are saved in {path}"));
            }
        }

        let mut first = batch(&mut history, changed)?;
        if !is_own {
            first.facts.splice(..0, facts);
        }
        Ok(Self { records, history, known: known.into(), stored, first, notices })
    }

    fn empty(prepared: &Prepared, store: Store, own_dir: &Path) -> Result<Self> {
        let history = History::default();
        let known = known_files(&prepared.project, &prepared.run_dir, own_dir, &history)?;
        Ok(Self {
            known: Arc::new(if prepared.order.is_dry { known.dry() } else { known }),
            stored: Stored::new(store, prepared, None, own_dir),
            records: Records::default(),
            history,
            first: Batch::default(),
            notices: Vec::new(),
        })
    }
}

fn refuse_to_rewind_a_live_run(run: &Run, history: &History) -> Result<()> {
    let mut changes = history.own_changes().iter();
    let has_edited = changes.any(|change| {
        matches!((&change.by, change.edit.path.place()), (Author::Calls { .. }, Place::Project(_)))
    });
    if run.is_live() && has_edited {
        return Err(usage!(
            "run {} is live, and a fork would rewind the files that it is editing; pause it first",
            run.id
        ));
    }
    Ok(())
}

/// The journal has no copy of an artifact that would serve a run with another id.
fn bar_artifacts_to_write_anew(calls: &mut [Call], history: &History, stored: &Stored) {
    for call in calls.iter_mut().filter(|call| call.kind.writes_artifact()) {
        let request = stored.request(call.id).unwrap_or_default();
        if history.of_call(call.id).next().is_none() || stored.keys.names_run(&request.to_string())
        {
            call.journal.standing = Standing::Barred;
        }
    }
}

/// `None` leaves a conflict for the replay to meet again.
fn choose(
    doubt: &InDoubt,
    prepared: &Prepared,
    run: &Run,
    notices: &mut Vec<String>,
) -> Result<Option<Choice>> {
    let order = &prepared.order;
    if order.resume.redo {
        return Ok(Some(Choice::Redo));
    } else if order.resume.reapply {
        return Ok(Some(Choice::Reapply));
    } else if doubt.undone.is_empty() {
        return Ok(None);
    }
    let names = Vec::from_iter(doubt.undone.iter().map(|change| change.edit.path.to_string()));
    let undone = format!(
        "The edits of run {} to {} have been undone",
        run.short_id(),
        clip(&names.join(", "), 400)
    );
    if order.is_dry {
        notices.push(format!("{undone}. This shows what --reapply would do."));
        return Ok(Some(Choice::Reapply));
    }
    if order.audience == Audience::Terminal {
        terminal::note(format_args!("{undone}."));
        if terminal::confirm("Put them back, which is free?")? {
            return Ok(Some(Choice::Reapply));
        } else if terminal::confirm("Run the calls that made them again?")? {
            return Ok(Some(Choice::Redo));
        }
    }
    Err(usage!(
        "{undone}. Add --reapply to put them back, which is free, or --redo to run the calls that \
         made them again"
    ))
}
