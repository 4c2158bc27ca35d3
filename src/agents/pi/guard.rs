//! Confines Pi's tools: the other end of the extension in `guard.mjs`.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::install::Install;
use crate::agents::api::{Bash, run_command};
use crate::agents::confinement::ToolGuard;
use crate::agents::job::Job;
use crate::agents::program::Link;
use crate::model::{Confinement, SandboxLevel};
use crate::process::{Launch, Supervisor};
use crate::project::locked;

const EXTENSION: &str = include_str!("guard.mjs");

/// A wrapper is the person's own program, which gets the extension only if a call is restricted.
pub fn is_needed(job: &Job<'_>, install: &Install) -> bool {
    let confinement = job.confinement();
    let is_restricted = confinement.level == SandboxLevel::ReadOnly || !confinement.has_network();
    let has_tools = job.request.access.tools.as_ref().is_none_or(|tools| !tools.is_empty());
    has_tools && (is_restricted || !install.is_wrapper())
}

/// One for a run.
pub struct Server {
    folder: TempDir,
    workers: Arc<Workers>,
    accepting: JoinHandle<()>,
}

struct Workers {
    /// A confined command may reach the socket, and must not pass for an agent with more rights.
    token: String,
    /// The guard of the call that each worker serves, by the mark of its process.
    guards: Mutex<HashMap<String, Weak<ToolGuard>>>,
}

/// One call's use of the server.
pub struct Guarded {
    guard: Arc<ToolGuard>,
    workers: Arc<Workers>,
}

#[derive(Deserialize)]
struct Message {
    token: String,
    worker: String,
    request: Request,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Request {
    Check { tool: String, arguments: Value },
    Mask(Value),
    Bash(Bash),
}

impl Server {
    pub fn start(supervisor: &Supervisor) -> io::Result<Self> {
        let folder = supervisor.temporary_folder()?;
        std::fs::write(folder.path().join("guard.mjs"), EXTENSION)?;
        let listener = UnixListener::bind(folder.path().join("socket"))?;
        // Its keys come from the system's own source of randomness.
        let token =
            [0, 1].map(|half| format!("{:016x}", RandomState::new().hash_one(half))).concat();
        let workers = Arc::new(Workers { token, guards: Mutex::default() });
        let shared = Arc::clone(&workers);
        let accepting = tokio::spawn(async move {
            while let Ok((connection, _)) = listener.accept().await {
                tokio::spawn(Arc::clone(&shared).serve(connection));
            }
        });
        Ok(Self { folder, workers, accepting })
    }

    /// Has Pi load the extension.
    pub fn guard(&self, job: &Job<'_>, launch: &mut Launch) -> Guarded {
        let runs_shell = job.confinement() != Confinement::NONE;
        let settings = json!({ "socket": self.path("socket"), "token": self.workers.token, "runsShell": runs_shell });
        launch.environment.set.insert("MOONFLOW_GUARD".into(), settings.to_string());
        launch.arguments.extend(["--extension".into(), self.path("guard.mjs").into()]);
        Guarded { guard: Arc::new(job.tool_guard()), workers: Arc::clone(&self.workers) }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

impl Guarded {
    /// From now on, what this worker asks is answered for this call.
    pub fn attach(&self, worker: &Link) {
        let mut guards = locked(&self.workers.guards);
        guards.retain(|_, guard| guard.strong_count() > 0);
        guards.insert(worker.mark().into(), Arc::downgrade(&self.guard));
    }
}

impl Workers {
    async fn serve(self: Arc<Self>, mut connection: UnixStream) -> io::Result<()> {
        let (reader, mut writer) = connection.split();
        let (mut reader, mut line) = (BufReader::new(reader), String::new());
        reader.read_line(&mut line).await?;
        let stop = CancellationToken::new();
        let mut answer = std::pin::pin!(self.answer(&line, &stop));
        let reply = tokio::select! {
            reply = &mut answer => reply,
            _hung_up = reader.read_u8() => {
                stop.cancel();
                answer.await
            }
        };
        let reply = reply.map_err(|error| format!("{error:#}"));
        writer.write_all(json!(reply).to_string().as_bytes()).await
    }

    async fn answer(&self, line: &str, stop: &CancellationToken) -> Result<Value> {
        let Message { token, worker, request } = serde_json::from_str(line)?;
        ensure!(token == self.token, "this socket is only for Pi");
        let guard = locked(&self.guards).get(&worker).and_then(Weak::upgrade);
        let guard = guard.context("the call is over")?;
        match request {
            Request::Check { tool, arguments } => guard.check(&tool, &arguments).map(Value::from),
            Request::Mask(mut result) => {
                guard.secrets.mask_json(&mut result);
                Ok(result)
            }
            Request::Bash(bash) => run_command(&guard, bash, stop).await.map(Value::from),
        }
    }
}
