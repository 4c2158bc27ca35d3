//! Where live calls are carried out: for real, or made up for a dry run.

mod meter;

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::json;
use tokio_util::sync::CancellationToken;

use self::meter::Meter;
pub use self::meter::News;
use super::agent::{AgentCall, Answers, Runner};
use super::bash::BashCall;
use super::driver::{Message, Outbox};
use super::ended::Ended;
use super::fetch::{Fetched, Fetcher};
use super::file_work::FileWork;
use super::work::Fetch;
use crate::agents::Backends;
use crate::files::Files;
use crate::process::Supervisor;

/// Every call ends with a [`Message::Ended`].
pub struct World {
    pub files: Arc<Files>,
    pub reality: Reality,
    pub outbox: Outbox,
}

pub enum Reality {
    Real(Arc<Real>),
    Dry { answers: Box<Answers>, run_dir: PathBuf },
}

pub struct Real {
    /// The error says what to install, should a script that seemed to need no back end call one.
    pub agents: Result<(Runner, Arc<Backends>), String>,
    pub supervisor: Supervisor,
    pub fetcher: Fetcher,
}

impl Real {
    pub fn runner(&self) -> Option<&Runner> {
        self.agents.as_ref().ok().map(|(runner, _)| runner)
    }
}

impl World {
    pub fn real(&self) -> Option<&Real> {
        match &self.reality {
            Reality::Real(real) => Some(real),
            Reality::Dry { .. } => None,
        }
    }

    pub fn agent(
        &mut self,
        id: u32,
        number: u32,
        mut call: Box<AgentCall>,
        cancel: CancellationToken,
    ) {
        call.lineage.call = id;
        match &mut self.reality {
            Reality::Real(real) => {
                let (real, outbox) = (Arc::clone(real), self.outbox.clone());
                self.spawn(id, async move {
                    let meter = Meter::new(id, outbox);
                    match &real.agents {
                        Ok((runner, _)) => runner.run(&call, number, &cancel, &meter).await.into(),
                        Err(missing) => Ended::paused(missing.clone()),
                    }
                });
            }
            Reality::Dry { answers, run_dir } => {
                let finished = answers.agent(&call, number, run_dir);
                self.outbox.send(Message::Agent(id, News::Started));
                self.outbox.send(Message::Agent(id, News::Stopped));
                self.end(id, finished.into());
            }
        }
    }

    pub fn bash(&mut self, id: u32, call: Box<BashCall>, cancel: CancellationToken) {
        match &mut self.reality {
            Reality::Real(real) => {
                let (real, tree) = (Arc::clone(real), self.files.tree());
                self.spawn(id, async move {
                    match call.run(&real.supervisor, &tree, &cancel).await {
                        // A shutdown may signal the command before this process gets to.
                        Ok(result) if !result.ok && cancel.is_cancelled() => {
                            Ended { edited: result.edited, ..Ended::cancelled() }
                        }
                        result => Ended::of(result.map(Ended::from)),
                    }
                });
            }
            Reality::Dry { answers, .. } => {
                let result =
                    answers.bash(call.key_fields()["command"].as_str().unwrap_or_default());
                self.end(id, result.into());
            }
        }
    }

    pub fn fetch(
        &self,
        id: u32,
        Fetch { url, method, headers, body }: Fetch,
        cancel: CancellationToken,
    ) {
        let Reality::Real(real) = &self.reality else {
            return self.end(id, Ended::value(json!(Fetched::empty(&url))));
        };
        let real = Arc::clone(real);
        self.spawn(id, async move {
            let fetching = real.fetcher.fetch(&url, &method, &headers, body.as_ref());
            match cancel.run_until_cancelled(fetching).await {
                Some(fetched) => Ended::of(fetched.map(|fetched| Ended::value(json!(fetched)))),
                None => Ended::cancelled(),
            }
        });
    }

    pub fn file(&self, id: u32, work: FileWork) {
        let files = Arc::clone(&self.files);
        self.block(id, move || work.perform(&files));
    }

    /// A dry run does it in line, so that its order never varies.
    pub fn block(&self, id: u32, work: impl FnOnce() -> anyhow::Result<Ended> + Send + 'static) {
        match self.reality {
            Reality::Real(_) => self.report(id, tokio::task::spawn_blocking(|| Ended::of(work()))),
            Reality::Dry { .. } => self.end(id, Ended::of(work())),
        }
    }

    /// Ends every process that is left.
    pub async fn shutdown(&self) {
        match self.real() {
            Some(Real { agents: Ok((_, backends)), .. }) => backends.shutdown().await,
            Some(real) => real.supervisor.shutdown().await,
            None => {}
        }
    }

    pub fn end(&self, id: u32, ended: Ended) {
        self.outbox.send(Message::Ended(id, ended));
    }

    fn spawn(&self, id: u32, work: impl Future<Output = Ended> + Send + 'static) {
        self.report(id, tokio::spawn(work));
    }

    /// A task that dies fails its call, where it would otherwise leave the run waiting.
    fn report(&self, id: u32, task: tokio::task::JoinHandle<Ended>) {
        let outbox = self.outbox.clone();
        tokio::spawn(async move {
            outbox.send(Message::Ended(id, Ended::of(task.await.map_err(Into::into))));
        });
    }
}
