//! Makes other machines' calls. Each is a run of its own, so it has this machine's sandbox, keys,
//! retries and time limits.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde_json::json;
use tempfile::TempDir;
use tokio::process::Command;
use tokio::sync::watch;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::messages::{self, Progress, Reply, Request, STREAMS, request_parcel};
use crate::files::courier::Courier;
use crate::model::{Call, CallKind};
use crate::process::{Secrets, is_env_file};
use crate::project::remote_settings::RemoteSettings;
use crate::project::terminal::note;
use crate::project::{Project, Trust, private};
use crate::runtime::agent::{page_path, read_stream};
use crate::store::{Part, Run, Store};

const LOOK_EVERY: Duration = Duration::from_millis(500);
const LAST_WORDS: usize = 2000;

pub struct Worker {
    pub name: String,
    cache: Courier,
    setup: Option<String>,
    agent_dir: PathBuf,
    folder: TempDir,
}

/// The folder of one task.
struct Bench {
    folder: TempDir,
    project: Project,
}

impl Worker {
    pub fn new(project: &Project, settings: &RemoteSettings, name: Option<String>) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("moonflow-worker-").tempdir()?;
        let cache = Courier { dir: folder.path().join("cache"), remote: settings.git()? };
        private::create_dir(&cache.dir)?;
        cache.create_cache()?;
        cache
            .check()
            .context("cannot read the git remote, which a worker must know by its address")?;
        let name = name.unwrap_or_else(machine_name);
        Ok(Self {
            name,
            cache,
            setup: settings.setup.clone(),
            agent_dir: project.agent_dir.clone(),
            folder,
        })
    }

    pub fn progress_at_start(&self, try_number: u32) -> Progress {
        Progress { worker: self.name.clone(), try_number, ..Progress::default() }
    }

    /// Gives the name of the reply's parcel. After an error, another worker may try.
    pub async fn work(
        &self,
        task: &str,
        progress: &watch::Sender<Progress>,
        cancel: &CancellationToken,
    ) -> Result<String> {
        let replied = self.reply_to(task, progress, cancel).await;
        match &replied {
            Ok(_) => note(format_args!("{task}: replied")),
            Err(error) => note(format_args!("{task}: {error:#}")),
        }
        replied.with_context(|| format!("on {}", self.name))
    }

    async fn reply_to(
        &self,
        task: &str,
        progress: &watch::Sender<Progress>,
        cancel: &CancellationToken,
    ) -> Result<String> {
        let bench = self.bench()?;
        let root = &bench.project.cwd;
        let (snapshot, request) = block_in_place(|| self.cache.receive(&request_parcel(task)))?;
        let request: Request = messages::decode(&request, root)?;
        let copy = block_in_place(|| {
            self.cache.release(&request_parcel(task))?;
            self.cache.check_out(&snapshot, root)
        })?;
        if let Some(setup) = &self.setup {
            let status = bench.run(Command::new("bash").args(["-c", setup]), cancel, || {}).await?;
            ensure!(status.success(), "the set-up command failed: {}", bench.last_words());
        }
        // What the set-up has made is no edit of the call's.
        let before = block_in_place(|| copy.snapshot(&snapshot, is_env_file))?;
        let tell = || {
            if let Some(agent) = bench.call().and_then(|(_, _, call)| call.agent) {
                progress.send_modify(|it| (it.usage, it.tool) = (agent.usage, agent.tool));
            }
        };
        bench.run(&mut bench.command_for(&request)?, cancel, tell).await?;
        let parcel = format!("{task}/reply-{}", progress.borrow().try_number);
        block_in_place(|| {
            let reply = Reply { worker: self.name.clone(), ..bench.reply()? };
            let after = copy.snapshot(&before, is_env_file)?;
            // Nobody would remove the parcel of a worker that comes back after its run has ended.
            let is_late = cancel.is_cancelled() && copy.list(task)?.is_empty();
            ensure!(!is_late, "the run no longer wants it");
            copy.send(&parcel, &after, &messages::encode(&reply, root)?)?;
            Ok(parcel)
        })
    }

    fn bench(&self) -> Result<Bench> {
        let folder = tempfile::tempdir_in(self.folder.path())?;
        let place = folder.path().canonicalize()?;
        let project = Project {
            cwd: place.join("project"),
            start_dir: place.join("project"),
            state_dir: place.join("state/moonflow"),
            agent_dir: self.agent_dir.clone(),
            trust: Trust::AsRecorded,
            script: None,
        };
        Ok(Bench { folder, project })
    }
}

impl Bench {
    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn command_for(&self, request: &Request) -> Result<Command> {
        let primitive = if request.kind == CallKind::Bash { "bash" } else { "agent" };
        let (script, input) = (self.file("call.js"), self.file("input.json"));
        fs::write(&script, format!("await {primitive}(args.text, args.options);\nreturn null;"))?;
        fs::write(&input, json!({"text": request.text, "options": request.options}).to_string())?;
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("run").arg(script).arg("--input-file").arg(input);
        command.args(["--no-check", "--timeout=none"]).args(&request.flags);
        command.env("XDG_STATE_HOME", self.file("state")).env("OTEL_TRACES_EXPORTER", "none");
        Ok(command)
    }

    /// Calls `look` now and then while the command runs.
    async fn run(
        &self,
        command: &mut Command,
        cancel: &CancellationToken,
        look: impl Fn(),
    ) -> Result<ExitStatus> {
        let log = File::create(self.file("log"))?;
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        // In a group of its own, it outlasts the Ctrl-C that asks the worker to finish.
        command.current_dir(&self.project.cwd).process_group(0).kill_on_drop(true);
        let mut child = command.spawn()?;
        let mut group = child.id().map(|id| Pid::from_raw(id as i32));
        loop {
            tokio::select! {
                status = child.wait() => return Ok(status?),
                () = cancel.cancelled(), if group.is_some() => {
                    if let Some(group) = group.take() {
                        killpg(group, Signal::SIGTERM).ok();
                    }
                }
                () = tokio::time::sleep(LOOK_EVERY) => block_in_place(&look),
            }
        }
    }

    fn last_words(&self) -> String {
        let log =
            String::from_utf8_lossy(&fs::read(self.file("log")).unwrap_or_default()).into_owned();
        let log = Secrets::of_project(&self.project.cwd).mask(log.trim()).into_owned();
        log[log.ceil_char_boundary(log.len().saturating_sub(LAST_WORDS))..].into()
    }

    fn call(&self) -> Option<(Store, Run, Call)> {
        let store = Store::new(&self.project);
        let run = store.newest_of("call", 1).ok()?.pop()?;
        let call = store.calls(&run).ok()?.into_iter().next()?;
        Some((store, run, call))
    }

    fn reply(&self) -> Result<Reply> {
        let Some((store, run, call)) = self.call() else {
            bail!("the call could not start: {}", self.last_words());
        };
        // The copy that is shown has this machine's secrets masked.
        let result = match store.call_value(&run, call.id, Part::ShownResult)? {
            Some(masked) => Some(masked),
            None => store.call_value(&run, call.id, Part::Result)?,
        };
        let page = call.agent.as_ref().map(|agent| page_path(&run.dir, agent.id, &call.label));
        let streams = |page: &Path| STREAMS.map(|name| (name.to_owned(), read_stream(page, name)));
        let streams = page.as_deref().map(streams).into_iter().flatten();
        Ok(Reply {
            streams: streams.filter(|(_, text)| !text.is_empty()).collect(),
            page: page.and_then(|page| fs::read_to_string(page).ok()),
            stopped_by: run.error,
            worker: String::new(),
            call,
            result,
        })
    }
}

fn machine_name() -> String {
    let printed = std::process::Command::new("uname").arg("-n").output();
    printed.map_or_else(|_| "worker".into(), |it| String::from_utf8_lossy(&it.stdout).trim().into())
}
