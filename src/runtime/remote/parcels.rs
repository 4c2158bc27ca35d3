//! The exchanges with the git remote. Calls that wait at the same time share one.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;

use super::batches::Batches;
use crate::files::courier::{Commit, Courier, GitState, Parcel, Tree};
use crate::process::Secrets;
use crate::project::locked;
use crate::runtime::disk::Disk;

/// Fetches parcels.
pub struct Receiver(Batches<(String, Commit), Result<Parcel>>);

impl Receiver {
    pub fn new(courier: Courier) -> Self {
        Self(Batches::start(move |wanted: Vec<(String, Commit)>| {
            let mut names: Vec<&str> = wanted.iter().map(|(name, _)| name.as_str()).collect();
            // One that has been removed fails the whole fetch.
            if courier.fetch(&names).is_err() {
                let present = courier.list("*")?;
                names.retain(|name| present.contains_key(*name));
                if !names.is_empty() {
                    courier.fetch(&names)?;
                }
            }
            Ok(wanted.iter().map(|(_, commit)| courier.read(commit)).collect())
        }))
    }

    pub async fn receive(&self, name: &str, commit: &Commit) -> Result<Parcel> {
        let fetched = self.0.add((name.into(), commit.clone())).await;
        fetched.flatten().context("cannot fetch from the git remote")
    }
}

/// Puts a run's requests on the remote, and takes its parcels off again.
pub struct Sender {
    shared: Arc<Shared>,
    batches: Batches<Outgoing, Result<Sent, SecretFile>>,
}

pub struct Outgoing {
    pub name: String,
    pub message: String,
    pub disk: Arc<Disk>,
}

/// The name of a file that holds a secret.
#[derive(Clone)]
pub struct SecretFile(pub String);

pub struct Sent {
    pub request: Commit,
    pub snapshot: Snapshot,
}

struct Shared {
    courier: Courier,
    secrets: Secrets,
    /// It is locked for the whole of a push.
    latest: Mutex<Option<(Snapshot, Commit)>>,
    /// These go with the next push. Each push lists all parcels, so they must not pile up.
    used: Mutex<Vec<String>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub files: Tree,
    pub git: GitState,
}

impl Sender {
    pub fn new(courier: Courier, secrets: Secrets) -> Self {
        let shared =
            Arc::new(Shared { courier, secrets, latest: Mutex::default(), used: Mutex::default() });
        let for_batches = Arc::clone(&shared);
        Self { shared, batches: Batches::start(move |batch| for_batches.send(batch)) }
    }

    /// It goes with the files as they are at some moment after this is called.
    pub async fn send(&self, outgoing: Outgoing) -> Result<Result<Sent, SecretFile>> {
        self.batches.add(outgoing).await
    }

    pub fn remove_soon(&self, name: &str) {
        locked(&self.shared.used).push(name.into());
    }

    /// Removes a folder's parcels, but for those that a later attempt may collect.
    pub async fn clear(&self, folder: &str, kept: HashSet<String>) -> Result<()> {
        let (shared, folder) = (Arc::clone(&self.shared), folder.to_owned());
        spawn_blocking(move || {
            let _after_the_last_push = locked(&shared.latest);
            shared.courier.forget(&folder)?;
            let parcels = shared.courier.list(&format!("{folder}/*"))?.into_keys();
            shared.courier.push(&[], &Vec::from_iter(parcels.filter(|it| !kept.contains(it))))
        })
        .await?
    }
}

impl Shared {
    fn send(&self, batch: Vec<Outgoing>) -> Result<Vec<Result<Sent, SecretFile>>> {
        let Some(first) = batch.first() else { return Ok(Vec::new()) };
        let snapshot = futures::executor::block_on(take_snapshot(&self.courier, &first.disk))?;
        let mut latest = locked(&self.latest);
        let commit = match latest.clone() {
            Some((before, commit)) if before == snapshot => commit,
            before => {
                let sent = before.as_ref().map(|(sent, _)| &sent.files);
                if let Some(file) = self.uncommitted_secret(&snapshot, sent)? {
                    return Ok(batch.iter().map(|_| Err(file.clone())).collect());
                }
                let before = before.as_ref().map(|(_, commit)| commit);
                self.courier.commit_snapshot(&snapshot.files, &snapshot.git, before)?
            }
        };
        let pack = |Outgoing { name, message, .. }| {
            Ok((name, self.courier.commit(&snapshot.files, &[&commit], &message)?))
        };
        let parcels: Vec<_> = batch.into_iter().map(pack).collect::<Result<_>>()?;
        let used = std::mem::take(&mut *locked(&self.used));
        // After a push that fails, the remote may lack the snapshot before.
        *latest = None;
        self.courier.push(&parcels, &used).context("cannot push to the git remote")?;
        *latest = Some((snapshot.clone(), commit));
        let sent = |(_, request)| Ok(Sent { request, snapshot: snapshot.clone() });
        Ok(parcels.into_iter().map(sent).collect())
    }

    /// What was `sent` before is not read again.
    fn uncommitted_secret(
        &self,
        snapshot: &Snapshot,
        sent: Option<&Tree>,
    ) -> Result<Option<SecretFile>> {
        let committed = self.courier.files_of(&snapshot.git.head)?;
        let cleared: Vec<_> = sent.into_iter().chain([&committed]).collect();
        for files in [&snapshot.files, &snapshot.git.staged] {
            if let [name, ..] = &self.courier.secret_files(files, &cleared, &self.secrets)?[..] {
                return Ok(Some(SecretFile(name.clone())));
            }
        }
        Ok(None)
    }
}

/// It is taken on the thread for files, where no edit is half made.
pub async fn take_snapshot(courier: &Courier, disk: &Arc<Disk>) -> Result<Snapshot> {
    let courier = courier.clone();
    let take = move || anyhow::Ok(Snapshot { files: courier.snapshot()?, git: courier.state()? });
    let taken = disk.ask(move |_| Ok(take())).await;
    taken.context("the run has ended")?.context("cannot take a snapshot of the files")
}

pub async fn list(courier: &Courier, glob: String) -> Result<HashMap<String, Commit>> {
    let courier = courier.clone();
    spawn_blocking(move || courier.list(&glob)).await?.context("cannot read the git remote")
}

/// What the remote has under a name now.
pub async fn find(courier: &Courier, name: &str) -> Result<Option<Commit>> {
    Ok(list(courier, name.into()).await?.remove(name))
}
