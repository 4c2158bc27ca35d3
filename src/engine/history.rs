//! Every change to the disk that a run knows of, in order, and who made it.

use std::collections::{BTreeMap, HashMap};

use crate::model::CallId;
use crate::model::facts::{Author, Fact, Rewrite, Version};
use crate::model::files::{Content, Edit, FilePath, Place, Snapshot, Staging};

#[derive(Debug, Clone)]
pub struct Change {
    pub version: Version,
    pub edit: Edit,
    pub by: Author,
}

impl Change {
    pub fn calls(&self) -> &[CallId] {
        match &self.by {
            Author::Calls { ids, .. } => ids,
            _ => &[],
        }
    }

    pub fn is_output(&self) -> bool {
        matches!(self.by, Author::Calls { is_output: true, .. })
    }
}

#[derive(Clone, Default)]
pub struct History {
    pub snapshot: Option<Snapshot>,
    pub staging: Option<Staging>,
    /// The calls up to this one were made before the person last changed git's state.
    last_before_git_changed: CallId,
    changes: Vec<Change>,
    by_path: BTreeMap<FilePath, Vec<Version>>,
    by_call: HashMap<CallId, Vec<Version>>,
    /// Where the run's own changes start.
    start: Version,
    /// The last time that the person chose to start from their version of each file.
    restarts: HashMap<FilePath, Version>,
    planned: HashMap<FilePath, Rewrite>,
    latest: LatestAttempt,
    /// The latest attempt in which something was new. Those after it only retraced it.
    last_divergence: u32,
    unsaved: Vec<Fact>,
}

#[derive(Clone, Default)]
struct LatestAttempt {
    script: Option<String>,
    began_at: Version,
    is_open: bool,
    /// A change by the person has been taken in since it began.
    has_news: bool,
}

impl History {
    pub fn new(facts: impl IntoIterator<Item = Fact>) -> Self {
        let mut history = Self::default();
        facts.into_iter().for_each(|fact| history.apply(fact));
        history
    }

    pub fn add(&mut self, fact: Fact) {
        self.unsaved.push(fact.clone());
        self.apply(fact);
    }

    /// The facts that were added since this was last called, for the journal.
    pub fn take_unsaved(&mut self) -> Vec<Fact> {
        std::mem::take(&mut self.unsaved)
    }

    fn apply(&mut self, fact: Fact) {
        match fact {
            Fact::Snapshot(snapshot) => self.snapshot = Some(snapshot),
            Fact::Began { script, .. } => {
                let (script, began_at) = (Some(script), self.version());
                self.latest = LatestAttempt { script, began_at, is_open: true, has_news: false };
                self.planned.clear();
            }
            Fact::Diverged { attempt } => self.last_divergence = attempt,
            Fact::Rebased => (self.start, self.last_divergence) = (self.version(), 0),
            Fact::Changed { edit, by } => {
                let version = self.version();
                self.planned.remove(&edit.path);
                self.by_path.entry(edit.path.clone()).or_default().push(version);
                self.changes.push(Change { version, edit, by: Author::Unknown });
                self.assign(version, by);
            }
            Fact::Reassigned { change, by } => self.assign(change, by),
            Fact::Staging(staging) => self.staging = Some(staging),
            Fact::GitChanged { last_asker } => {
                (self.last_before_git_changed, self.latest.has_news) = (last_asker, true);
            }
            Fact::Continued { call, from } => {
                let versions = self.by_call.get(&from).cloned().unwrap_or_default();
                for version in &versions {
                    if let Author::Calls { ids, .. } = &mut self.changes[version.0].by {
                        ids.iter_mut().filter(|id| **id == from).for_each(|id| *id = call);
                    }
                }
                self.by_call.insert(call, versions);
            }
            Fact::Planned(writes) => {
                self.planned = writes.into_iter().map(|it| (it.edit.path.clone(), it)).collect();
            }
            Fact::Settled => {
                self.latest.is_open = false;
                self.planned.clear();
            }
        }
    }

    fn assign(&mut self, version: Version, by: Author) {
        let Some(change) = self.changes.get_mut(version.0) else { return };
        change.by = by;
        for call in change.calls() {
            self.by_call.entry(*call).or_default().push(version);
        }
        if change.by == Author::Restart {
            let latest = self.restarts.entry(change.edit.path.clone()).or_default();
            *latest = version.max(*latest);
        }
        // To commit the run's work changes nothing that a call has read.
        self.latest.has_news |= matches!(change.by, Author::Person { .. } | Author::Restart)
            && change.edit.path.place() != Place::Head;
    }

    /// The disk as it is known now.
    pub fn version(&self) -> Version {
        Version(self.changes.len())
    }

    pub fn start(&self) -> Version {
        self.start
    }

    pub fn since(&self, version: Version) -> &[Change] {
        self.changes.get(version.0..).unwrap_or_default()
    }

    /// The changes since the run began, without those of a run that it borrows from.
    pub fn own_changes(&self) -> &[Change] {
        self.since(self.start)
    }

    pub fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.changes.iter().map(|change| &change.edit)
    }

    pub fn of_call(&self, call: CallId) -> impl DoubleEndedIterator<Item = &Change> + Clone {
        self.pick(self.by_call.get(&call))
    }

    pub fn of_path(&self, path: &FilePath) -> impl DoubleEndedIterator<Item = &Change> + Clone {
        self.pick(self.by_path.get(path))
    }

    fn pick<'a>(
        &'a self,
        versions: Option<&'a Vec<Version>>,
    ) -> impl DoubleEndedIterator<Item = &'a Change> + Clone {
        versions.into_iter().flatten().map(|version| &self.changes[version.0])
    }

    /// The highest id that a fact names. Its record may be another run's.
    pub fn last_call(&self) -> CallId {
        self.by_call.keys().copied().fold(self.last_before_git_changed, CallId::max)
    }

    pub fn paths(&self) -> impl Iterator<Item = &FilePath> {
        self.by_path.keys()
    }

    pub fn has_changed(&self, path: &FilePath) -> bool {
        self.by_path.contains_key(path)
    }

    /// A file that has never changed is `None` in every version, which compares as it should.
    pub fn content_at(&self, path: &FilePath, version: Version) -> Option<&Content> {
        let versions = self.by_path.get(path)?;
        match versions.get(versions.partition_point(|&change| change < version)) {
            Some(next) => self.changes[next.0].edit.before.as_ref(),
            None => self.changes[versions.last()?.0].edit.after.as_ref(),
        }
    }

    pub fn on_disk(&self, path: &FilePath) -> Option<&Content> {
        self.content_at(path, self.version())
    }

    /// The last call whose edit the file held in a version.
    pub fn last_writer(&self, path: &FilePath, version: Version) -> Option<CallId> {
        let earlier = self.of_path(path).rev().skip_while(|change| change.version >= version);
        for change in earlier.take_while(|change| change.version >= self.start) {
            match &change.by {
                Author::Calls { ids, .. } => return ids.first().copied(),
                Author::Replay { of } => return *of,
                Author::Restart => return None,
                Author::Unknown | Author::Person { .. } | Author::Overruled => {}
            }
        }
        None
    }

    /// A file that the call wrote, and that the person has since chosen to start from.
    pub fn restarted_file(&self, call: CallId) -> Option<&FilePath> {
        let is_restarted = |own: &&Change| {
            self.restarts.get(&own.edit.path).is_some_and(|restart| *restart > own.version)
        };
        self.of_call(call).find(is_restarted).map(|change| &change.edit.path)
    }

    pub fn has_git_changed_since(&self, call: CallId) -> bool {
        call <= self.last_before_git_changed
    }

    /// The write of ours that explains a change, if a crash kept it out of the journal.
    pub fn planned_write(&self, edit: &Edit) -> Option<&Rewrite> {
        self.planned.get(&edit.path).filter(|planned| planned.edit.after == edit.after)
    }

    /// The latest attempt never got to put the disk in order.
    pub fn is_unsettled(&self) -> bool {
        self.latest.is_open
    }

    pub fn latest_attempt_start(&self) -> Version {
        self.latest.began_at
    }

    /// `None` for a new run, and for one from a release that did not know the files.
    pub fn is_script_the_same(&self, script: &str) -> Option<bool> {
        self.latest.script.as_ref().map(|latest| latest == script)
    }

    pub fn has_news_from_the_person(&self) -> bool {
        self.latest.has_news
    }

    pub fn last_divergence(&self) -> u32 {
        self.last_divergence
    }
}
