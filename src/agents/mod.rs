//! The back ends that answer agent calls, and the supervisor of their processes.
//!
//! This module makes one try at a call. Retries, schema validation and the limits on a run are
//! the runtime's.

mod acp;
mod answer;
mod api;
mod choice;
mod claude;
mod codex;
mod confinement;
mod context;
mod cut_short;
mod error;
mod inbox;
mod job;
mod pi;
pub mod prices;
mod program;
mod recorder;
mod reply;
mod request;
mod scratch;
mod session;
mod streams;
mod survey;
mod tiers;
mod transcript;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Mutex;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

pub use self::api::{Clients, keys as api_keys, shown_address};
pub use self::choice::{Choice, backend_name, choose};
pub use self::error::{AgentError, Cause, Class};
pub use self::inbox::Inbox;
use self::job::Job;
use self::program::Pool;
use self::recorder::Recorder;
pub use self::reply::{Activity, AgentReply};
pub use self::request::{AgentRequest, LogPaths, Observer, Progress};
use self::scratch::Scratch;
pub use self::session::Session;
pub use self::survey::{Finding, survey};
use self::tiers::Tiers;
pub use self::transcript::Transcript;
use crate::process::{Clock, Secrets, Supervisor};
use crate::project::agent_settings::Settings;
use crate::project::locked;

/// Every back end, in the order of preference. Making one reads and starts nothing.
fn all(settings: &Settings) -> Vec<Box<dyn Backend>> {
    let mut all: Vec<Box<dyn Backend>> = vec![
        Box::new(pi::Pi::default()),
        Box::<claude::Claude>::default(),
        Box::new(codex::Codex),
        Box::new(api::Api::default()),
    ];
    all.extend(acp::all(settings));
    all
}

#[async_trait]
trait Backend: Send + Sync {
    /// What `--backend` calls it.
    fn name(&self) -> &str;

    /// Its program, if it has one. Fails, saying what to install or set, if it cannot be used.
    fn locate(&self, settings: &Settings) -> Result<Option<PathBuf>, AgentError>;

    /// Works on the job until it is answered, fails, or its clock runs out.
    async fn work(&self, job: &mut Job<'_>) -> Result<(), AgentError>;

    /// The model that a call gets when it names `model` and no provider, if that is known here.
    fn model_for(&self, run: &Run, model: Option<&str>) -> Option<String>;

    /// The provider of the models that it names without one.
    fn provider(&self) -> Option<&str> {
        None
    }

    /// Whether its program says what a call cost, so that moonflow needs no price.
    fn reports_cost(&self) -> bool {
        false
    }
}

pub struct BackendOptions {
    pub settings: Settings,
    pub project: PathBuf,
    pub trusted: bool,
    pub concurrency: usize,
}

/// What all the calls of a run share.
struct Run {
    options: BackendOptions,
    /// The back end of calls that name none.
    backend: String,
    tiers: Tiers,
    supervisor: Supervisor,
    scratch: Scratch,
    pool: Pool,
}

impl Run {
    /// The run's model, which means nothing to a back end other than the run's.
    fn model_on(&self, backend: &str) -> Option<&str> {
        if backend == self.backend { self.options.settings.model.as_deref() } else { None }
    }
}

/// The back ends of one run. None starts anything before its first call.
pub struct Backends {
    run: Run,
    secrets: Secrets,
    all: Vec<Box<dyn Backend>>,
    notes_given: Mutex<HashSet<String>>,
}

impl Backends {
    /// Fails, saying what to install or set, if the run's back end cannot be used.
    pub fn new(
        options: BackendOptions,
        supervisor: Supervisor,
        secrets: Secrets,
    ) -> Result<Self, AgentError> {
        let backend = choose(&options.settings)?.name;
        Ok(Self::on(backend, options, supervisor, secrets))
    }

    fn on(
        backend: String,
        options: BackendOptions,
        supervisor: Supervisor,
        secrets: Secrets,
    ) -> Self {
        api::keys(&options.settings).for_each(|key| secrets.add(&key));
        let (tiers, all) = (Tiers::new(&options.settings), all(&options.settings));
        let (scratch, pool) = Default::default();
        let run = Run { options, backend, tiers, supervisor, scratch, pool };
        Self { run, secrets, all, notes_given: Mutex::default() }
    }

    /// The back end of calls that name none.
    pub fn name(&self) -> &str {
        &self.run.backend
    }

    /// The model that the run was given.
    pub fn model(&self) -> Option<&str> {
        self.run.model_on(self.name())
    }

    /// The back end and model, for a person to read before anything is spent.
    pub fn describe(&self) -> String {
        let name = self.name();
        match choice::named(&self.all, name).ok().and_then(|it| it.model_for(&self.run, None)) {
            Some(model) => format!("back end {name}, model {model}"),
            None => format!("back end {name}, with its default model"),
        }
    }

    /// Makes one try. To stop it, cancel and await it: a dropped one gets no time to tidy up.
    pub async fn ask(
        &self,
        request: &AgentRequest,
        observer: Observer<'_>,
        cancel: &CancellationToken,
    ) -> AgentReply {
        let name = request.backend.as_deref().unwrap_or(self.name());
        let prices = &self.run.options.settings.prices;
        let mut job = Job {
            run: &self.run,
            request,
            clock: Clock::start(request.limits, cancel),
            recorder: Recorder::new(request, name, observer, &self.secrets, prices),
        };
        job.recorder.reply.effort = job.effort().map(String::from);
        job.recorder.reply.notes.extend(self.run.tiers.complaint.clone());
        let result = self.work(name, &mut job).await;
        let mut reply = job.recorder.finish(result);
        reply.notes.retain(|note| locked(&self.notes_given).insert(note.clone()));
        reply
    }

    async fn work(&self, name: &str, job: &mut Job<'_>) -> Result<(), AgentError> {
        if job.request.prompt.trim().is_empty() {
            return Err(AgentError::not_started("the prompt is empty"));
        }
        let begun_on = job.request.session.as_ref().and_then(Session::backend);
        if let Some(other) = begun_on.filter(|other| other != name) {
            let message = format!("its session was begun on {other}, and cannot move to {name}");
            return Err(AgentError::not_started(message));
        }
        choice::named(&self.all, name)?.work(job).await
    }

    /// Ends the warm workers, and then every other process of the run.
    pub async fn shutdown(&self) {
        self.run.pool.drain().await;
        self.run.supervisor.shutdown().await;
        self.run.scratch.remove();
    }
}
