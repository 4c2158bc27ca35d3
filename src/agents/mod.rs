//! The back ends that answer agent calls, and the supervisor of their processes.
//!
//! This module makes one attempt at a call. Retries, schema validation and the limits on a run
//! are the engine's.

mod api;
mod attempt;
mod choice;
mod claude;
mod codex;
mod failure;
mod job;
mod outcome;
mod pi;
mod program;
mod recorder;
mod scratch;
mod streams;
mod survey;
mod tiers;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Mutex;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

pub use self::api::shown_address;
pub use self::attempt::{Attempt, LogPaths, Observer, Progress};
pub use self::choice::{Choice, choose};
pub use self::failure::{Cause, Class, Failure};
use self::job::Job;
pub use self::outcome::{Activity, Outcome};
use self::recorder::Recorder;
use self::scratch::Scratch;
pub use self::survey::{Finding, survey};
use self::tiers::Tiers;
use crate::model::BackendKind;
use crate::process::{Clock, Secrets, Supervisor};
use crate::project::agent_settings::Settings;
use crate::project::locked;

#[async_trait]
trait Backend: Send + Sync {
    /// Works on the job until it is answered, fails, or its clock runs out.
    async fn work(&self, job: &mut Job<'_>) -> Result<(), Failure>;

    /// The model that a call gets when it names `model` and no provider, if that is known here.
    fn model_for(&self, run: &Run, model: Option<&str>) -> Option<String>;

    async fn shutdown(&self) {}
}

pub struct BackendOptions {
    pub settings: Settings,
    pub project: PathBuf,
    pub trusted: bool,
    pub concurrency: usize,
}

/// What all the attempts of a run share.
struct Run {
    options: BackendOptions,
    kind: BackendKind,
    tiers: Tiers,
    supervisor: Supervisor,
    scratch: Scratch,
}

impl Run {
    /// The run's model, which means nothing to a back end other than the run's.
    fn model_on(&self, kind: BackendKind) -> Option<&str> {
        self.options.settings.model.as_deref().filter(|_| kind == self.kind)
    }
}

/// The back ends of one run. None starts anything before its first call.
pub struct Backends {
    run: Run,
    secrets: Secrets,
    pi: pi::Pi,
    codex: codex::Codex,
    api: api::Api,
    notes_given: Mutex<HashSet<String>>,
}

impl Backends {
    /// Fails, saying what to install or set, if the run's back end cannot be used.
    pub fn new(
        options: BackendOptions,
        supervisor: Supervisor,
        secrets: Secrets,
    ) -> Result<Self, Failure> {
        let kind = choose(&options.settings)?.kind;
        Ok(Self::on(kind, options, supervisor, secrets))
    }

    fn on(
        kind: BackendKind,
        options: BackendOptions,
        supervisor: Supervisor,
        secrets: Secrets,
    ) -> Self {
        api::keys(&options.settings).for_each(|key| secrets.add(&key));
        let pi = pi::Pi::new(&options);
        let tiers = Tiers::new(&options.settings);
        let run = Run { options, kind, tiers, supervisor, scratch: Scratch::default() };
        let (codex, api, notes_given) = Default::default();
        Self { run, secrets, pi, codex, api, notes_given }
    }

    pub fn kind(&self) -> BackendKind {
        self.run.kind
    }

    /// The model that the run was given.
    pub fn model(&self) -> Option<&str> {
        self.run.model_on(self.run.kind)
    }

    /// The back end and model, for a person to read before anything is spent.
    pub fn describe(&self) -> String {
        let kind = self.run.kind;
        match self.backend(kind).model_for(&self.run, None) {
            Some(model) => format!("back end {kind}, model {model}"),
            None => format!("back end {kind}, with its default model"),
        }
    }

    /// To stop an attempt, cancel it and await it: a dropped one gets no time to tidy up.
    pub async fn attempt(
        &self,
        attempt: &Attempt,
        observer: Observer<'_>,
        cancel: &CancellationToken,
    ) -> Outcome {
        let mut job = Job {
            run: &self.run,
            attempt,
            clock: Clock::start(attempt.limits, cancel),
            recorder: Recorder::new(
                attempt,
                observer,
                &self.secrets,
                &self.run.options.settings.prices,
            ),
        };
        job.recorder.outcome.effort = job.effort().map(String::from);
        job.recorder.outcome.notes.extend(self.run.tiers.complaint.clone());
        let result = match attempt.prompt.trim() {
            "" => Err(Failure::not_started("the prompt is empty")),
            _ => self.backend(attempt.backend.unwrap_or(self.run.kind)).work(&mut job).await,
        };
        let mut outcome = job.recorder.finish(result);
        outcome.notes.retain(|note| locked(&self.notes_given).insert(note.clone()));
        outcome
    }

    /// Ends the warm workers, and then every other process of the run.
    pub async fn shutdown(&self) {
        self.pi.shutdown().await;
        self.run.supervisor.shutdown().await;
        self.run.scratch.remove();
    }

    fn backend(&self, kind: BackendKind) -> &dyn Backend {
        match kind {
            BackendKind::Pi => &self.pi,
            BackendKind::Claude => &claude::Claude,
            BackendKind::Codex => &self.codex,
            BackendKind::Api => &self.api,
        }
    }
}
