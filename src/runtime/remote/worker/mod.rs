//! Makes other machines' calls. Each is a run of its own, so it has this machine's sandbox, keys,
//! retries and time limits.

mod assignment;
mod workspace;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail};
use serde_json::Value;
use tempfile::TempDir;
use tokio::sync::watch;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

pub use self::assignment::Assignment;
use self::workspace::{Supervision, Workspace};
use super::batches::Batches;
use super::messages::{self, Halt, Progress, Reply, Request, Task, TaskEnd};
use super::parcels::{self, Receiver};
use crate::files::courier::{Commit, Courier, Replacement, Tree};
use crate::process::Secrets;
use crate::process::sandbox::can_confine_repeats;
use crate::project::remote_settings::RemoteSettings;
use crate::project::terminal::note;
use crate::project::{Project, private};

const SHORTEST_REPORT_PERIOD: Duration = Duration::from_secs(1);
const LONGEST_REPORT_PERIOD: Duration = Duration::from_secs(10);
/// With more tasks than this, each is reported on less often.
const MOST_REPORTS_A_SECOND: u32 = 8;
/// A reply has been paid for, so it outlasts an outage of the git remote for this long.
const REPLY_PATIENCE: Duration = Duration::from_secs(30 * 60);
const PUSH_AGAIN_AFTER: Duration = Duration::from_secs(2);
/// These are failed pushes to a remote that can be read.
const MOST_REFUSALS: u32 = 4;
const MOST_FILES_NAMED: usize = 5;
const UNWANTED: &str = "the call is not on the git remote";

pub struct Worker {
    pub name: String,
    cache: Courier,
    receiver: Receiver,
    replies: Batches<Replacement, ()>,
    setup: Option<String>,
    /// Those in this machine's settings.
    api_keys: Vec<String>,
    agent_dir: PathBuf,
    /// Each task in hand holds a clone.
    in_hand: Arc<()>,
    folder: TempDir,
}

impl Worker {
    pub fn new(project: &Project, settings: &RemoteSettings, name: Option<String>) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("moonflow-worker-").tempdir()?;
        let cache = folder.path().canonicalize()?.join("cache");
        private::create_dir(&cache)?;
        let cache = Courier::with_new_cache(&cache, settings.git()?)?;
        cache
            .list("*")
            .context("cannot read the git remote, which a worker must know by its address")?;
        let pusher = cache.clone();
        Ok(Self {
            name: name.unwrap_or_else(machine_name),
            receiver: Receiver::new(cache.clone()),
            replies: Batches::start(move |all| pusher.replace(&all).map(|()| vec![(); all.len()])),
            setup: settings.setup.clone(),
            api_keys: crate::agents::api_keys(&project.settings()?.agents).collect(),
            agent_dir: project.agent_dir.clone(),
            in_hand: Arc::default(),
            cache,
            folder,
        })
    }

    /// How often each task's progress is to be reported.
    pub fn report_period(&self) -> Duration {
        let tasks = Arc::strong_count(&self.in_hand) as u32;
        let period = Duration::from_secs(1) * tasks / MOST_REPORTS_A_SECOND;
        period.clamp(SHORTEST_REPORT_PERIOD, LONGEST_REPORT_PERIOD)
    }

    /// It blocks now and then. After an error, another worker may try.
    pub async fn work(
        &self,
        task: &Task,
        progress: &watch::Sender<Progress>,
        cancel: &CancellationToken,
    ) -> Result<TaskEnd> {
        let _in_hand = Arc::clone(&self.in_hand);
        let ended = self.make_call(task, progress, cancel).await;
        match &ended {
            Ok(TaskEnd::Replied(_)) => note(format_args!("{}: replied", task.name)),
            Ok(_) => note(format_args!("{}: stopped", task.name)),
            Err(error) => note(format_args!("{}: {error:#}", task.name)),
        }
        ended.with_context(|| format!("on {}", self.name))
    }

    async fn make_call(
        &self,
        task: &Task,
        progress: &watch::Sender<Progress>,
        cancel: &CancellationToken,
    ) -> Result<TaskEnd> {
        let halted = |halt| Ok(TaskEnd::Halted(halt, progress.borrow().clone().into()));
        let is_first_try = progress.borrow().try_number == 1;
        if !is_first_try && let Some(reply) = self.reply_so_far(task).await? {
            return Ok(TaskEnd::Replied(reply));
        }
        let parcel = self.receiver.receive(&task.name, &task.request).await?;
        let workspace = Workspace::new(self.folder.path(), self.agent_dir.clone())?;
        let request: Request = messages::decode(&parcel.message, workspace.root())?;
        if request.is_repeat && !block_in_place(can_confine_repeats) {
            return halted(Halt::NeedsConsent);
        }
        let branch = task.branch.as_deref();
        let copy =
            block_in_place(|| self.cache.check_out(&parcel.parent, branch, workspace.root()))?;

        let supervision = Supervision { worker: self, progress, cancel };
        let (mut files_before, mut parent) = (parcel.files.clone(), task.request.clone());
        if let Some(setup) = &self.setup {
            workspace.set_up(setup, &supervision).await?;
            // What the set-up has made is no edit of the call's.
            files_before = block_in_place(|| copy.snapshot())?;
            let find = || self.first_secret_file(&files_before, &parcel.files, &request, &copy);
            if let Some(name) = block_in_place(find)? {
                let why = format!(
                    "its set-up command puts a secret in {name}, which git does not ignore"
                );
                return halted(Halt::Stopped(why));
            }
            parent = block_in_place(|| copy.commit(&files_before, &[&parent], "set-up"))?;
        }
        let began = SystemTime::now();
        workspace.make_call(&request, &supervision).await?;
        let mut reply = match block_in_place(|| workspace.reply(files_before, progress))? {
            Ok(reply) => reply,
            Err(halt) => return halted(halt),
        };
        let delivered = async {
            let files = block_in_place(|| self.files_to_send(&mut reply, &request, &copy, began))?;
            let message = reply.encode(workspace.root())?;
            let parcel = block_in_place(|| copy.commit(&files, &[&parent], &message))?;
            self.deliver(task, parcel).await
        };
        let delivered = delivered.await;
        // A large copy takes a while to remove.
        tokio::task::spawn_blocking(move || drop(workspace));
        match delivered {
            Ok(standing) => Ok(TaskEnd::Replied(standing)),
            // Another try would be paid for, and most likely end in the same way.
            Err(error) => halted(Halt::Stopped(format!("cannot send its reply: {error:#}"))),
        }
    }

    /// Of those that differ from `cleared`. Its name is masked.
    fn first_secret_file(
        &self,
        files: &Tree,
        cleared: &Tree,
        request: &Request,
        copy: &Courier,
    ) -> Result<Option<String>> {
        // Finding the secrets takes a walk through the project.
        if files == cleared {
            return Ok(None);
        }
        let secrets = self.secrets(request, copy);
        let found = copy.secret_files(files, &[cleared], &secrets)?;
        Ok(found.first().map(|name| secrets.mask(name).into_owned()))
    }

    /// The files as the call has left them, but for secrets. The reply is told what stays behind.
    fn files_to_send(
        &self,
        reply: &mut Reply,
        request: &Request,
        copy: &Courier,
        began: SystemTime,
    ) -> Result<Tree> {
        let (files, left_out) = copy.snapshot_and_left_out(began)?;
        if files == reply.files_before && left_out.is_empty() {
            return Ok(files);
        }
        let secrets = self.secrets(request, copy);
        if !left_out.is_empty() {
            let (label, worker) = (&reply.call.label, &self.name);
            let names = in_words(&left_out, &secrets);
            reply.warning = Some(format!(
                "{label:?} wrote ignored files on {worker}, which do not come back: {names}"
            ));
        }
        reply.outputs.retain(|path| !secrets.is_any_in(path.to_string().as_bytes()));
        let withheld = copy.secret_files(&files, &[&reply.files_before], &secrets)?;
        if withheld.is_empty() {
            return Ok(files);
        }
        reply.withheld = Some(in_words(&withheld, &secrets));
        copy.put_back(&files, &reply.files_before, &withheld)
    }

    /// Those that the call's own run has known.
    fn secrets(&self, request: &Request, copy: &Courier) -> Secrets {
        let secrets = Secrets::of_project(&copy.dir);
        let named = request.options.get("keys").and_then(Value::as_array).into_iter().flatten();
        let named = named.filter_map(|name| std::env::var(name.as_str()?).ok());
        named.chain(self.api_keys.iter().cloned()).for_each(|key| secrets.add(&key));
        secrets
    }

    /// Gives the reply that stands, which is the first that reached the remote.
    async fn deliver(&self, task: &Task, reply: Commit) -> Result<Commit> {
        let (name, old) = (task.name.clone(), task.request.clone());
        let replacement = Replacement { name, old, new: reply.clone() };
        let (began, mut refusals) = (Instant::now(), 0);
        loop {
            let Err(error) = self.replies.add(replacement.clone()).await else { return Ok(reply) };
            match parcels::find(&self.cache, &task.name).await {
                Ok(None) => bail!(UNWANTED),
                Ok(Some(standing)) if standing != task.request => return Ok(standing),
                Ok(Some(_)) => refusals += 1,
                Err(_) => {}
            }
            if refusals == MOST_REFUSALS || began.elapsed() > REPLY_PATIENCE {
                return Err(error);
            }
            tokio::time::sleep(PUSH_AGAIN_AFTER).await;
        }
    }

    async fn reply_so_far(&self, task: &Task) -> Result<Option<Commit>> {
        match parcels::find(&self.cache, &task.name).await? {
            None => bail!(UNWANTED),
            Some(parcel) if parcel == task.request => Ok(None),
            Some(reply) => Ok(Some(reply)),
        }
    }
}

fn in_words(files: &[String], secrets: &Secrets) -> String {
    let (named, others) = files.split_at(files.len().min(MOST_FILES_NAMED));
    let named = secrets.mask(&named.join(", ")).into_owned();
    if others.is_empty() { named } else { format!("{named} and {} more", others.len()) }
}

fn machine_name() -> String {
    let printed = std::process::Command::new("uname").arg("-n").output();
    printed.map_or_else(|_| "worker".into(), |it| String::from_utf8_lossy(&it.stdout).trim().into())
}
