//! A run's work on the project's files. It is done one piece at a time and in order, on a thread of
//! its own, so the engine hears of changes in the order in which they became known.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow};
use serde_json::Value;

use super::driver::Outbox;
use super::heard::HeardLog;
use crate::engine::protocol::{Activity, Check, Ended, Event, Sighting, Use};
use crate::files::{Files, KnownFiles, Written};
use crate::model::CallId;
use crate::model::files::{Edit, FilePath, Found, Look, Place, Search};
use crate::model::touch::Touch;
use crate::project::task_thread::TaskThread;
use crate::project::{locked, now_ms};

const MOST_PLANS: usize = 5;

pub struct Disk {
    pub known: Arc<KnownFiles>,
    pub files: Arc<Files>,
    pub heard: HeardLog,
    pub is_dry: bool,
    root: PathBuf,
    outbox: Outbox,
    /// Held from looking at the disk to telling the engine.
    turn: Mutex<()>,
    thread: TaskThread,
}

impl Disk {
    /// Without a log of what is heard, it is a dry run's.
    pub fn new(
        known: Arc<KnownFiles>,
        files: Arc<Files>,
        heard: Option<HeardLog>,
        outbox: Outbox,
    ) -> Self {
        let root = known.absolute(&FilePath::project(""));
        let (is_dry, heard) = (heard.is_none(), heard.unwrap_or_default());
        Self {
            known,
            files,
            heard,
            is_dry,
            root,
            outbox,
            turn: Mutex::default(),
            thread: TaskThread::named("files"),
        }
    }

    /// Tells the engine the event that `work` gives. A dry run does it in line, so that its order
    /// never varies.
    pub fn queue(self: &Arc<Self>, work: impl FnOnce(&Self) -> Result<Event> + Send + 'static) {
        let disk = Arc::clone(self);
        let task = move || {
            let _turn = locked(&disk.turn);
            let died = |_| Err(anyhow!("internal error in moonflow"));
            let event = catch_unwind(AssertUnwindSafe(|| work(&disk))).unwrap_or_else(died);
            disk.outbox.tell(event.unwrap_or_else(|error| Event::Broke(format!("{error:#}"))));
        };
        if self.is_dry {
            return task();
        }
        if let Err(error) = self.thread.queue(task) {
            self.outbox.tell(Event::Broke(error.to_string()));
        }
    }

    /// Gives what `work` gives, in its turn. If it fails, the engine is told and the answer is `None`.
    pub async fn ask<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Option<T> {
        let (sender, answer) = tokio::sync::oneshot::channel();
        self.queue(|disk| {
            sender.send(work(disk)?).ok();
            Ok(Event::Noticed { paths: Vec::new(), sightings: Vec::new() })
        });
        answer.await.ok()
    }

    /// Makes a call's edits, all or none. `plan` gives its result and those edits from what is
    /// known of the files, and is asked again if one of them has changed just now.
    pub fn change(
        &self,
        call: CallId,
        plan: impl Fn() -> Result<(Value, Vec<Edit>)>,
    ) -> Result<Ended> {
        for _ in 0..MOST_PLANS {
            let (result, edits) = plan()?;
            let uses = edits.iter().map(|edit| Use::Edit(edit.path.clone())).collect();
            self.heard.add(call, &Activity::ToolStarted(uses));
            let written = self.known.write(&edits);
            self.heard.add(call, &Activity::ToolEnded);
            let Written { made, found } = written?;
            if found.is_empty() {
                return Ok(Ended { edits: made, ..Ended::value(result) });
            }
            let sightings = sightings(&self.known, found);
            self.outbox.tell(Event::Noticed { paths: Vec::new(), sightings });
        }
        Err(anyhow!("nothing was changed, since something else keeps changing the same files"))
    }

    pub fn check(&self, check: &Check) -> Result<Event> {
        if self.is_dry {
            return Ok(Event::Checked { snapshot: None, sightings: Vec::new() });
        }
        let look = || {
            let snapshot = if check.snapshot { self.known.take_snapshot()? } else { None };
            let mut found = self.known.refresh(&Vec::from_iter(check.written.clone()), true)?;
            found.extend(self.known.refresh(&Vec::from_iter(check.read.clone()), false)?);
            if check.scan {
                found.extend(self.known.scan()?);
            }
            if let Some(staging) = self.known.take_staging() {
                self.outbox.tell(Event::Staging(staging));
            }
            anyhow::Ok(Event::Checked { snapshot, sightings: sightings(&self.known, found) })
        };
        look().context("cannot keep track of the files")
    }

    pub fn write(&self, edits: &[Edit]) -> Result<Event> {
        let Written { made, found } =
            self.known.write(edits).context("cannot bring the files to where the run is")?;
        for Edit { path, after, .. } in &made {
            if self.is_dry
                && let (Place::Project(_) | Place::Artifact(_), Some(content)) =
                    (path.place(), after)
            {
                self.files.pretend(self.known.absolute(path), self.known.bytes(path, content)?);
            }
        }
        Ok(Event::Written { made, sightings: sightings(&self.known, found) })
    }

    /// Looks at files, and tells the engine of what has changed. The caller holds the turn.
    pub fn notice(&self, paths: &[FilePath], may_write: bool) -> Result<()> {
        let sightings = sightings(&self.known, self.known.refresh(paths, may_write)?);
        self.outbox.tell(Event::Noticed { paths: paths.into(), sightings });
        Ok(())
    }

    /// Looks at files just before and after a tool edits them. That keeps what it overwrites in an
    /// ignored file, and tells its edit from the next. It must not wait for a scan; the check after
    /// the tool reports any error.
    pub fn around_edit(&self, paths: &[FilePath]) {
        if !paths.is_empty()
            && let Ok(_turn) = self.turn.try_lock()
        {
            self.notice(paths, true).ok();
        }
    }

    /// Leaves out what lies outside the known files.
    pub fn uses_of(&self, touch: &Touch, words: &str) -> Vec<Use> {
        let mut uses = self.uses_of_its_path(touch, words);
        // A shell's glob, and `grep -R`, go through the links in a folder.
        if let Touch::Folder(folder) | Touch::Search { scope: folder, .. } = touch {
            let links = self.known.links_in(folder).into_iter();
            uses.extend(links.flat_map(|link| self.uses_of_its_path(&touch.at(link), words)));
        }
        uses
    }

    fn uses_of_its_path(&self, touch: &Touch, words: &str) -> Vec<Use> {
        let (file, mut links) =
            touch.path().map(|it| self.known.path_and_links(it)).unwrap_or_default();
        if let (Touch::Read(_), Some(file)) = (touch, &file) {
            links.extend(self.known.missing_folder(file));
        }
        let folder = |path: &Path| {
            file.clone().or_else(|| self.root.starts_with(path).then(|| FilePath::project("")))
        };
        let used = match touch {
            Touch::Read(_) => file.map(Look::File).map(Use::Look),
            Touch::Edit(_) => file.map(Use::Edit),
            Touch::Names(_) => file.map(Look::Names).map(Use::Look),
            Touch::AllNames(path) => folder(path).map(Look::AllNames).map(Use::Look),
            Touch::Folder(path) => folder(path).map(Look::Folder).map(Use::Look),
            Touch::Search { scope, pattern } => folder(scope)
                .map(|scope| Use::Look(Look::Search(Search { scope, pattern: pattern.clone() }))),
            Touch::Web => Some(Use::Web),
            Touch::Anything => Some(Use::Shell(words.into())),
        };
        links.into_iter().map(Look::File).map(Use::Look).chain(used).collect()
    }
}

pub fn sightings(known: &KnownFiles, found: Vec<Found>) -> Vec<Sighting> {
    let (times, now) = (known.times_of(&found), now_ms());
    let date = |(found, time): (Found, Option<SystemTime>)| {
        let time = time.and_then(|time| jiff::Timestamp::try_from(time).ok());
        Sighting { at_ms: time.map(|time| now.min(time.as_millisecond())), found }
    };
    found.into_iter().zip(times).map(date).collect()
}
