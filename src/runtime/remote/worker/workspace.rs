//! The folder of one task: a copy of the files, and the run that makes the call in it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use anyhow::{Result, bail, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde_json::json;
use tempfile::TempDir;
use tokio::process::Command;
use tokio::sync::watch;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::Worker;
use super::assignment::kept_steps;
use crate::engine::history::History;
use crate::files::courier::Tree;
use crate::model::files::FilePath;
use crate::model::{Call, CallKind, Standing};
use crate::process::Secrets;
use crate::project::settings::resume_command;
use crate::project::{Project, Trust};
use crate::runtime::agent::{page_path, read_stream};
use crate::runtime::past;
use crate::runtime::remote::messages::{Halt, Progress, Reply, Request, STREAMS};
use crate::store::{Part, Run, Store};

const LAST_WORDS: usize = 2000;

pub struct Workspace {
    folder: TempDir,
    project: Project,
}

/// How a command in a workspace is followed and stopped.
pub struct Supervision<'a> {
    pub worker: &'a Worker,
    pub progress: &'a watch::Sender<Progress>,
    pub cancel: &'a CancellationToken,
}

impl Workspace {
    pub fn new(within: &Path, agent_dir: PathBuf) -> Result<Self> {
        let folder = tempfile::tempdir_in(within)?;
        let place = folder.path().canonicalize()?;
        let project = Project {
            cwd: place.join("project"),
            start_dir: place.join("project"),
            state_dir: place.join("state/moonflow"),
            agent_dir,
            trust: Trust::AsRecorded,
            script: None,
        };
        Ok(Self { folder, project })
    }

    pub fn root(&self) -> &Path {
        &self.project.cwd
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub async fn set_up(&self, setup: &str, supervision: &Supervision<'_>) -> Result<()> {
        let mut command = Command::new("bash");
        let status =
            self.run(command.args(["-c", setup]).stdin(Stdio::null()), supervision).await?;
        ensure!(status.success(), "the set-up command failed: {}", self.last_words());
        Ok(())
    }

    pub async fn make_call(&self, request: &Request, supervision: &Supervision<'_>) -> Result<()> {
        let primitive = if request.kind == CallKind::Bash { "bash" } else { "agent" };
        let (script, input) = (self.file("call.js"), self.file("input.json"));
        fs::write(&script, format!("await {primitive}(args.text, args.options);\nreturn null;"))?;
        fs::write(&input, json!({"text": request.text, "options": request.options}).to_string())?;
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("run").arg(script).arg("--input-file").arg(input);
        command.arg("--steps-file").arg(self.file("steps"));
        command.args(["--no-check", "--timeout=none"]).args(&request.flags);
        command.args(request.is_repeat.then_some("--as-repeat"));
        command.env("XDG_STATE_HOME", self.file("state")).env("OTEL_TRACES_EXPORTER", "none");
        self.run(command.stdin(Stdio::piped()), supervision).await.map(drop)
    }

    async fn run(
        &self,
        command: &mut Command,
        supervision: &Supervision<'_>,
    ) -> Result<ExitStatus> {
        let Supervision { worker, progress, cancel } = supervision;
        let log = File::create(self.file("log"))?;
        command.stdout(log.try_clone()?).stderr(log);
        // In a group of its own, it outlasts the Ctrl-C that asks the worker to finish.
        command.current_dir(self.root()).process_group(0).kill_on_drop(true);
        let mut child = command.spawn()?;
        // Waiting would close it.
        let _stdin = child.stdin.take();
        let mut group = child.id().map(|id| Pid::from_raw(id as i32));
        loop {
            tokio::select! {
                status = child.wait() => return Ok(status?),
                () = cancel.cancelled(), if group.is_some() => {
                    if let Some(group) = group.take() {
                        killpg(group, Signal::SIGTERM).ok();
                    }
                }
                () = tokio::time::sleep(worker.report_period().mul_f32(0.9)) => {
                    if let Some((_, _, call)) = block_in_place(|| self.call()) {
                        report(&call, progress);
                    }
                }
            }
        }
    }

    fn last_words(&self) -> String {
        let log = fs::read(self.file("log")).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let log = Secrets::of_project(self.root()).mask(log.trim()).into_owned();
        log[log.ceil_char_boundary(log.len().saturating_sub(LAST_WORDS))..].into()
    }

    fn call(&self) -> Option<(Store, Run, Call)> {
        let store = Store::new(&self.project);
        let run = store.newest_of("call", 1).ok()?.pop()?;
        let call = store.calls(&run).ok()?.into_iter().next()?;
        Some((store, run, call))
    }

    /// How the call has ended.
    pub fn reply(
        &self,
        files_before: Tree,
        progress: &watch::Sender<Progress>,
    ) -> Result<Result<Reply, Halt>> {
        let Some((store, run, call)) = self.call() else {
            bail!("the call could not start: {}", self.last_words());
        };
        report(&call, progress);
        if call.journal.standing == Standing::AwaitsConsent {
            return Ok(Err(Halt::NeedsConsent));
        } else if call.is_cut_off() {
            let why = run.error.unwrap_or_else(|| "it was interrupted".into());
            // The person's run has another id.
            return Ok(Err(Halt::Stopped(
                why.replace(&resume_command(&run.id), "moonflow resume"),
            )));
        }
        // The copy that is shown has this machine's secrets masked.
        let result = match store.call_value(&run, call.id, Part::ShownResult)? {
            Some(masked) => Some(masked),
            None => store.call_value(&run, call.id, Part::Result)?,
        };
        let page = call.agent.as_ref().map(|agent| page_path(&run.dir, agent.id, &call.label));
        let streams = |page: &Path| STREAMS.map(|name| (name.to_owned(), read_stream(page, name)));
        let streams = page.as_deref().map(streams).into_iter().flatten();
        Ok(Ok(Reply {
            progress: progress.borrow().clone(),
            outputs: outputs(&History::new(past::parse(&store.facts(&run)?)?)),
            streams: streams.filter(|(_, text)| !text.is_empty()).collect(),
            page: page.and_then(|page| fs::read_to_string(page).ok()),
            steps: kept_steps(&self.file("steps")),
            warning: None,
            withheld: None,
            files_before,
            call,
            result,
        }))
    }
}

fn report(call: &Call, progress: &watch::Sender<Progress>) {
    progress.send_modify(|progress| {
        progress.has_run_shell = call.journal.ran_shell;
        if let Some(agent) = &call.agent {
            (progress.usage, progress.tool) = (agent.usage, agent.tool.clone());
        }
    });
}

fn outputs(history: &History) -> BTreeSet<FilePath> {
    let is_output = |path: &&FilePath| {
        let mut by_the_call = history.of_path(path).filter(|it| !it.calls().is_empty()).peekable();
        by_the_call.peek().is_some() && by_the_call.all(|change| change.is_output())
    };
    history.paths().filter(is_output).cloned().collect()
}
