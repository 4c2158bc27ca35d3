//! Brings a worker's edits, and what it read, into the run. It blocks.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::messages::Reply;
use super::parcels::Snapshot;
use crate::engine::looks::Scope;
use crate::engine::protocol::{Ended, Event, RemoteWork};
use crate::files::KnownFiles;
use crate::files::courier::{Blob, Courier, Difference, Tree};
use crate::model::facts::Seen;
use crate::model::files::{Content, Edit, FilePath, Look, Place};
use crate::model::{CallId, CallKind};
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
    pub fn land(&self, arrival: Arrival, to: &Reporter) -> Result<Ended> {
        let (disk, known) = (&to.disk, &*to.disk.known);
        let edits = self.edits_of(&arrival, known)?;
        let Arrival { sent, reply, .. } = arrival;
        let edited: Vec<_> = edits.iter().map(|edit| edit.path.clone()).collect();
        disk.notice(&edited, true)?;
        let mut looks = looks_of(&reply);
        let saw_instead = self.missed_changes(&sent.files, &mut looks, edited, to)?;
        let Reply { call, result, outputs, progress, warning, withheld, .. } = reply;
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
        let plan = || match &withheld {
            Some(names) => bail!("it put a secret in {names}, so those edits are lost"),
            None => Ok((Value::Null, known.plan_arrival(&edits, may_replace)?)),
        };
        let made = match disk.change(to.call, plan) {
            Ok(changed) => changed.edits,
            Err(error) => {
                let patch = self.save_patch(&edits, to.call, known)?;
                let kept = patch.map(|path| format!(". What came back is kept in {path}"));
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

    pub fn edits_of(&self, arrival: &Arrival, known: &KnownFiles) -> Result<Vec<Edit>> {
        let changes = self.courier.differences(&arrival.reply.files_before, &arrival.files)?;
        let edit = |Difference { name, before, after }: &Difference| {
            let path = known.path_of_arrival(name)?;
            let (before, after) =
                (self.import(known, name, before), self.import(known, name, after));
            anyhow::Ok(Edit { path, before: before?, after: after? })
        };
        changes.iter().map(edit).collect()
    }

    /// Gives the patch's path, unless the edits come to nothing.
    pub fn save_patch(
        &self,
        edits: &[Edit],
        call: CallId,
        known: &KnownFiles,
    ) -> Result<Option<String>> {
        save_patch(known, &self.private_dir, &format!("call-{call}"), edits)
    }

    /// The files that the call read and that are otherwise here, as it saw them. Those that it
    /// looked for and was not sent, such as ignored ones, are added to `its_looks`.
    fn missed_changes(
        &self,
        sent: &Tree,
        its_looks: &mut Vec<Look>,
        edited: Vec<FilePath>,
        to: &Reporter,
    ) -> Result<BTreeMap<FilePath, Option<Content>>> {
        let (disk, known) = (&to.disk, &*to.disk.known);
        let mut looks: Vec<_> =
            its_looks.iter().cloned().chain(edited.into_iter().map(Look::File)).collect();
        let names: Vec<_> = looks.iter().filter_map(name_in_project).collect();
        let entries = self.courier.entries(sent, &names)?;
        // One file stands for a whole folder.
        let unsent: Vec<_> = (its_looks.iter().filter_map(name_in_project))
            .filter(|name| !entries.contains_key(*name))
            .filter_map(|name| known.first_file_at(&FilePath::project(name)))
            .collect();
        for look in unsent.iter().cloned().map(Look::File) {
            if !its_looks.contains(&look) {
                its_looks.push(look.clone());
                looks.push(look);
            }
        }
        // In this order, a change is seen below or is after the record in the journal, or both.
        catch_up(disk, &looks, to)?;
        let is_as_sent = |look: &Look| match (look, name_in_project(look)) {
            (Look::File(path), Some(name)) => known.holds(path, entries.get(name)).unwrap_or(false),
            _ => false,
        };
        // A snapshot looks at every file of the project.
        if unsent.is_empty() && looks.iter().all(is_as_sent) {
            return Ok(BTreeMap::new());
        }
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

/// The one file or folder that a look is at, unless that is the whole project.
fn name_in_project(look: &Look) -> Option<&str> {
    let Scope::Within(path) = Scope::of(look) else { return None };
    match path.place() {
        Place::Project(name) if !name.is_empty() => Some(name),
        _ => None,
    }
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
