//! Brings a worker's edits, and what it read, into the run. It blocks.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;
use serde_json::{Value, json};

use super::messages::Reply;
use super::parcels::Snapshot;
use crate::engine::looks::Scope;
use crate::engine::protocol::{Ended, Event, RemoteWork};
use crate::files::KnownFiles;
use crate::files::courier::{Blob, Courier, Difference, Tree};
use crate::model::CallKind;
use crate::model::facts::Seen;
use crate::model::files::{Content, Edit, FilePath, Look, Place};
use crate::project::{locked, private};
use crate::runtime::attempt::OWN_FILES;
use crate::runtime::disk::{Disk, sightings};
use crate::runtime::executor::{News, Reporter};
use crate::runtime::past::save_patch;

/// In the run's private folder: each file and content that a worker's shell has left as output.
const OUTPUTS: &str = "remote-outputs";

pub struct Arrival {
    pub sent: Snapshot,
    /// As the call left them.
    pub files: Tree,
    pub reply: Reply,
}

pub struct Landing {
    courier: Courier,
    private_dir: PathBuf,
    /// Calls that worked side by side have missed the same changes.
    imported: Mutex<HashMap<(String, Blob), Content>>,
}

impl Landing {
    pub fn new(courier: Courier, private_dir: PathBuf) -> Self {
        Self { courier, private_dir, imported: Mutex::default() }
    }

    /// Something that the call read, and that is otherwise in `wanted`.
    pub fn outdated_read(&self, arrival: &Arrival, wanted: &Snapshot) -> Result<Option<String>> {
        let Arrival { sent, files, reply } = arrival;
        let changes = self.courier.differences(&reply.files_before, files)?;
        let mut edited: Vec<_> = changes.iter().map(|it| FilePath::project(&it.name)).collect();
        edited.retain(|path| !reply.outputs.contains(path));
        let mut looks = looks_of(reply);
        if reply.call.kind == CallKind::Agent && !edited.is_empty() {
            looks.retain(|look| *look != Look::Everything);
        }
        let has_asked_git = reply.call.journal.asked_git && looks.contains(&Look::Everything);
        if has_asked_git && sent.git != wanted.git {
            return Ok(Some("git's branch, index or current commit".into()));
        }
        looks.extend(edited.into_iter().map(Look::File));
        let outdated = seen_by(&looks, self.courier.differences(&sent.files, &wanted.files)?);
        Ok(outdated.into_iter().next().map(|difference| difference.name))
    }

    /// Makes all of the reply's edits or none. It runs on the thread for files.
    pub fn land(&self, Arrival { sent, files, reply }: Arrival, to: &Reporter) -> Result<Ended> {
        let (disk, known) = (&to.disk, &*to.disk.known);
        let changes = self.courier.differences(&reply.files_before, &files)?;
        let edit = |Difference { name, before, after }: &Difference| {
            let path = known.path_of_arrival(name)?;
            let (before, after) =
                (self.import(known, name, before), self.import(known, name, after));
            anyhow::Ok(Edit { path, before: before?, after: after? })
        };
        let edits: Vec<Edit> = changes.iter().map(edit).collect::<Result<_>>()?;
        let edited: Vec<_> = edits.iter().map(|edit| edit.path.clone()).collect();
        disk.notice(&edited, true)?;
        let mut looks = looks_of(&reply);
        let unsent = self.unsent_reads(&sent.files, &looks, known)?;
        for look in unsent.iter().cloned().map(Look::File) {
            if !looks.contains(&look) {
                looks.push(look);
            }
        }
        let saw_instead = self.missed_changes(&sent.files, &looks, edited, unsent, to)?;
        let Reply { call, result, outputs, progress, warning, .. } = reply;
        let work = RemoteWork {
            saw_instead,
            outputs: Vec::new(),
            asked_git: call.journal.asked_git,
            used_web: call.journal.used_web,
            elapsed_ms: call.ended_at.zip(call.started_at).map_or(0, |(end, start)| end - start),
        };

        let replaced = RefCell::new(BTreeSet::new());
        let may_replace = |edit: &Edit, here: Option<&Content>| {
            let may = outputs.contains(&edit.path)
                && self.starts_from_output(edit)
                && self.is_output(&edit.path, here);
            if may {
                replaced.borrow_mut().insert(edit.path.clone());
            }
            may
        };
        let plan = || Ok((Value::Null, known.plan_arrival(&edits, may_replace)?));
        let made = match disk.change(to.call, plan) {
            Ok(changed) => changed.edits,
            Err(error) => {
                let name = format!("call-{}", to.call);
                let patch = save_patch(known, &self.private_dir, &name, &edits)?;
                let kept = patch.map(|path| format!(". They are kept in {path}"));
                let (worker, kept) = (progress.worker, kept.unwrap_or_default());
                let error = format!("none of its edits on {worker} were made: {error:#}{kept}");
                // A command that failed is reused, so it has to have read what stood in its way.
                return Ok(Ended { looks, remote: Some(work.into()), ..Ended::thrown(error) });
            }
        };
        let (outputs, edits): (Vec<_>, _) =
            made.into_iter().partition(|edit| outputs.contains(&edit.path));
        // Without the note, a later call at worst meets a conflict.
        self.note_outputs(&outputs).ok();
        for path in replaced.into_inner() {
            to.show(News::Note(format!("{:?} has replaced another call's {path}", call.label)));
        }
        Ok(Ended {
            state: call.state,
            error: call.error,
            timed_out: call.journal.timed_out_after.is_some(),
            warning,
            result,
            looks,
            edits,
            remote: Some(RemoteWork { outputs, ..work }.into()),
            ..Ended::default()
        })
    }

    /// The files here that the call looked for and was not sent, such as ignored ones. One file
    /// stands for a whole folder.
    fn unsent_reads(
        &self,
        sent: &Tree,
        looks: &[Look],
        known: &KnownFiles,
    ) -> Result<Vec<FilePath>> {
        let mut names = Vec::new();
        for look in looks {
            if let Scope::Within(path) = Scope::of(look)
                && let Place::Project(name) = path.place()
                && !name.is_empty()
            {
                names.push(name);
            }
        }
        let lacking = self.courier.lacking(sent, &names)?;
        Ok(lacking
            .iter()
            .filter_map(|name| known.first_file_at(&FilePath::project(name)))
            .collect())
    }

    /// The files that the call read and that are otherwise here, as it saw them.
    fn missed_changes(
        &self,
        sent: &Tree,
        looks: &[Look],
        edited: Vec<FilePath>,
        unsent: Vec<FilePath>,
        to: &Reporter,
    ) -> Result<BTreeMap<FilePath, Option<Content>>> {
        let (disk, known) = (&to.disk, &*to.disk.known);
        let looks: Vec<_> =
            looks.iter().cloned().chain(edited.into_iter().map(Look::File)).collect();
        if looks.is_empty() {
            return Ok(BTreeMap::new());
        }
        // In this order, a change is in the snapshot or after the record in the journal, or both.
        catch_up(disk, &looks, to)?;
        let now = self.courier.snapshot()?;
        let mut missed: BTreeMap<_, _> = unsent.into_iter().map(|path| (path, None)).collect();
        for Difference { name, before, .. } in
            seen_by(&looks, self.courier.differences(sent, &now)?)
        {
            missed.insert(FilePath::project(&name), self.import(known, &name, &before)?);
        }
        // The engine can compare only the files that its history names.
        let paths: Vec<_> = missed.keys().cloned().collect();
        disk.notice(&paths, false)?;
        let named = paths.iter().map(|path| known.as_it_is(path)).collect::<Result<_>>()?;
        to.outbox.tell(Event::Noticed { paths: Vec::new(), sightings: sightings(known, named) });
        Ok(missed)
    }

    fn import(
        &self,
        known: &KnownFiles,
        name: &str,
        blob: &Option<Blob>,
    ) -> Result<Option<Content>> {
        let Some(blob) = blob else { return Ok(None) };
        let (key, mut imported) = ((name.to_owned(), blob.clone()), locked(&self.imported));
        if !imported.contains_key(&key) {
            imported.insert(key.clone(), known.import(&self.courier, name, blob)?);
        }
        Ok(imported.get(&key).cloned())
    }

    fn note_outputs(&self, outputs: &[Edit]) -> Result<()> {
        if outputs.is_empty() {
            return Ok(());
        }
        let outputs = outputs.iter().filter(|edit| self.starts_from_output(edit));
        let lines: String = outputs.map(|it| line(&it.path, it.after.as_ref())).collect();
        Ok(private::append(&self.private_dir.join(OUTPUTS))?.write_all(lines.as_bytes())?)
    }

    /// A file of the person's never becomes an output, however many shells edit it.
    fn starts_from_output(&self, edit: &Edit) -> bool {
        edit.before.is_none() || self.is_output(&edit.path, edit.before.as_ref())
    }

    /// A test report may take the place of another worker's, but of nothing that the person wrote.
    fn is_output(&self, path: &FilePath, content: Option<&Content>) -> bool {
        let noted = fs::read_to_string(self.private_dir.join(OUTPUTS));
        noted.is_ok_and(|noted| noted.contains(&line(path, content)))
    }
}

fn line(path: &FilePath, content: Option<&Content>) -> String {
    format!("{}\n", json!([path, content]))
}

fn looks_of(reply: &Reply) -> Vec<Look> {
    reply.call.journal.saw.iter().map(|Seen(look, _)| look.clone()).collect()
}

/// Tells the engine of the changes so far to whatever the looks cover.
fn catch_up(disk: &Disk, looks: &[Look], to: &Reporter) -> Result<()> {
    let mut files = Vec::new();
    for look in looks {
        if let Look::File(path) = look {
            files.push(path.clone());
        }
    }
    disk.notice(&files, false)?;
    if files.len() < looks.len() {
        let sightings = sightings(&disk.known, disk.known.scan()?);
        to.outbox.tell(Event::Noticed { paths: Vec::new(), sightings });
    }
    Ok(())
}

/// The differences that would show in one of the looks.
fn seen_by(looks: &[Look], mut differences: Vec<Difference>) -> Vec<Difference> {
    let scopes: Vec<_> = looks.iter().map(|look| (look, Scope::of(look))).collect();
    differences.retain(|Difference { name, before, after }| {
        let path = FilePath::project(name);
        let is_own = OWN_FILES.iter().any(|own| Path::new(name).starts_with(own));
        scopes.iter().filter(|(_, scope)| scope.covers(&path)).any(|(look, _)| match look {
            Look::File(_) => true,
            Look::Names(_) | Look::AllNames(_) => !is_own && before.is_some() != after.is_some(),
            _ => !is_own,
        })
    });
    differences
}
