//! Takes a call through the queue and its attempts.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::backoff::{Backoff, Next};
use super::call::AgentCall;
use super::conversation::Conversation;
use super::gate::{Gate, Slot};
use super::result::{AgentResult, Ending, Finished, Judged};
use super::sessions::Sessions;
use super::transcript::{Transcript, file_stem};
use crate::agents::{AgentReply, AgentRequest, Backends, Cause, Failure, Progress};
use crate::files::worktree::{KeptWorktree, Worktree, Worktrees};
use crate::files::{Edited, WorkingTree};
use crate::model::Usage;
use crate::model::format::duration;
use crate::model::tools::Reach;
use crate::process::{Secrets, Supervisor};
use crate::project::{Project, layout};

/// Hears of one call. Its methods run on that call's task, and must be quick.
pub trait Observer: Send + Sync {
    /// Asked just before each attempt, after the queue. An error ends the call as refused.
    fn admit(&self) -> Result<(), String>;
    fn attempt_started(&self);
    fn progress(&self, progress: Progress<'_>);
    /// It has taken up a tool that can change the project's files.
    fn may_edit(&self);
    /// Called before the attempt's slot passes to another call.
    fn attempt_ended(&self, usage: &Usage);
    /// A line for the run's log.
    fn note(&self, message: String);
}

pub struct RunnerSetup {
    pub project: Project,
    pub run_dir: PathBuf,
    pub sessions: Sessions,
    pub concurrency: usize,
    pub backends: Arc<Backends>,
    pub supervisor: Supervisor,
    pub secrets: Secrets,
    /// From `Files::tree`.
    pub tree: Arc<WorkingTree>,
}

/// Runs the agent calls of one run.
pub struct Runner {
    setup: RunnerSetup,
    gate: Gate,
    worktrees: Worktrees,
    /// Once set, no attempt starts.
    pause: OnceLock<Failure>,
    /// Wakes the calls that wait to try again, which would otherwise hold up the pause.
    paused: CancellationToken,
}

/// A call under way.
struct Flight<'a> {
    runner: &'a Runner,
    call: &'a AgentCall,
    cancel: &'a CancellationToken,
    observer: &'a dyn Observer,
    id: u32,
    name: String,
    request: AgentRequest,
    transcript: Transcript,
    worktree: Option<Worktree>,
    backoff: Backoff,
    usage: Usage,
    denials: Vec<String>,
    edited: Edited,
    queued: Duration,
}

impl Runner {
    pub fn new(setup: RunnerSetup) -> std::io::Result<Self> {
        crate::project::private::create_dir(&setup.run_dir.join(layout::AGENTS))?;
        Ok(Self {
            gate: Gate::new(setup.concurrency),
            worktrees: Worktrees::new(&setup.project, &setup.run_dir, setup.supervisor.clone()),
            pause: OnceLock::new(),
            paused: CancellationToken::new(),
            setup,
        })
    }

    /// Calls queue in the order in which they are first polled. To stop one, cancel and await it.
    pub async fn run(
        &self,
        call: &AgentCall,
        id: u32,
        cancel: &CancellationToken,
        observer: &dyn Observer,
    ) -> Finished {
        let started = Instant::now();
        call.secrets.iter().for_each(|value| self.setup.secrets.add(value));
        let name = call.name(id);
        let transcript = Transcript::new(&self.setup.run_dir, id, &name);
        let mut flight = Flight {
            runner: self,
            call,
            cancel,
            observer,
            id,
            name,
            request: AgentRequest { logs: Some(transcript.logs()), ..call.request.clone() },
            transcript,
            worktree: None,
            backoff: Backoff::default(),
            usage: Usage::default(),
            denials: Vec::new(),
            edited: Edited::No,
            queued: Duration::ZERO,
        };
        let last = flight.make_attempts().await;
        call.inbox().close("this agent has finished");
        if call.inbox().has_mail() {
            flight.note("it ended before your steering reached it".into());
        }
        let worktree = flight.close().await;
        let ending = last.map(|last| flight.result(last, started, worktree.clone()));
        Finished {
            ending: ending.map_or_else(|early| early, |result| Ending::of(call, result)),
            usage: flight.usage,
            edited: flight.edited.max(worktree.is_some().into()),
            worktree,
        }
    }
}

impl<'a> Flight<'a> {
    /// Gives the last attempt, unless the call ends without a result.
    async fn make_attempts(&mut self) -> Result<Judged, Ending> {
        let mut retries = self.call.structure.as_ref().map_or(0, |structure| structure.retries);
        let RunnerSetup { sessions, secrets, .. } = &self.runner.setup;
        let mut conversation = Conversation::open(self.call, sessions)
            .map_err(|error| self.thrown(&format!("cannot take up its session: {error}")))?;
        loop {
            let slot = self.queue().await?;
            self.isolate().await?;
            conversation.prepare(&mut self.request);
            let mut reply = self.attempt(&slot).await;
            let changed_files = self.edited == Edited::Yes;
            let needs_more = conversation.needs_more(&self.request, &mut reply, changed_files);
            let judged = Judged::new(self.call, reply);
            self.transcript.add(&judged);
            if let Some(failure) = &judged.outcome.failure {
                let Some(wait) = self.wait_after(failure, slot)? else { return Ok(judged) };
                let waiting = tokio::time::timeout(wait, self.runner.paused.cancelled());
                self.cancel.run_until_cancelled(waiting).await;
                continue;
            }
            slot.succeeded();
            if needs_more {
                continue;
            }
            let Some(errors) = judged.schema_errors().filter(|_| retries > 0) else {
                if let Err(error) =
                    conversation.close(self.call.prompt(), &judged.outcome.text, secrets)
                {
                    self.note(format!("its session cannot be kept: {error}"));
                }
                return Ok(judged);
            };
            retries -= 1;
            self.note(format!("asking again, as the answer does not meet the schema: {errors}"));
            conversation.ask_for_correction(&judged.outcome.text, errors);
        }
    }

    async fn queue(&mut self) -> Result<Slot<'a>, Ending> {
        let arrived = Instant::now();
        let slot = self.cancel.run_until_cancelled(self.runner.gate.enter()).await;
        self.queued += arrived.elapsed();
        let slot = slot.and_then(Result::ok).filter(|_| !self.cancel.is_cancelled());
        let slot = slot.ok_or(Ending::Cancelled)?;
        if let Some(failure) = self.runner.pause.get() {
            return Err(Ending::Paused(failure.clone()));
        }
        self.observer.admit().map_err(Ending::Refused)?;
        Ok(slot)
    }

    async fn isolate(&mut self) -> Result<(), Ending> {
        if self.call.isolation.is_none() || self.worktree.is_some() {
            return Ok(());
        }
        let report = |kept| self.observer.note(format!("work from before the resume is on {kept}"));
        self.runner.worktrees.sweep(&self.request.cwd, report).await;
        let name = file_stem(self.id, &self.name);
        let worktree = self.runner.worktrees.create(&self.request.cwd, &name).await;
        let worktree =
            worktree.map_err(|error| self.thrown(&format!("has no worktree: {error:#}")))?;
        self.request.cwd.clone_from(&worktree.cwd);
        self.worktree = Some(worktree);
        Ok(())
    }

    async fn attempt(&mut self, slot: &Slot<'_>) -> AgentReply {
        let RunnerSetup { backends, tree, .. } = &self.runner.setup;
        let is_watched = self.worktree.is_none() && !self.call.configuration.is_read_only();
        let before = if is_watched { Some(tree.snapshot().await) } else { None };
        let editing = OnceLock::new();
        let hear = |progress: Progress<'_>| {
            match progress {
                Progress::Retrying { rate_limit: true, .. } => drop(self.narrow(slot)),
                Progress::ToolStarted { name, .. } if is_watched => match Reach::of(name) {
                    Reach::Looks => {}
                    Reach::Anything => self.observer.may_edit(),
                    Reach::Edits => {
                        self.observer.may_edit();
                        editing.get_or_init(|| tree.begin_edit());
                    }
                },
                _ => {}
            }
            self.observer.progress(progress);
        };
        self.observer.attempt_started();
        let mut outcome = backends.ask(&self.request, &hear, self.cancel).await;
        self.observer.attempt_ended(&outcome.usage);
        self.usage += outcome.usage;
        if let Some(first) = outcome.denials.first() {
            self.note(format!("denied {first}"));
        }
        self.denials.append(&mut outcome.denials);
        outcome.notes.drain(..).for_each(|note| self.observer.note(note));
        if let Some(failure) = &mut outcome.failure {
            failure.message = self.mask(&failure.message);
        }
        match before {
            Some(_) if outcome.activity.edited => self.edited = Edited::Yes,
            Some(before) if outcome.activity.used_shell => {
                self.edited = self.edited.max(tree.edited_since(before).await);
            }
            _ => {}
        }
        outcome
    }

    /// How long to wait before the next attempt, if there is to be one.
    fn wait_after(&mut self, failure: &Failure, slot: Slot) -> Result<Option<Duration>, Ending> {
        match failure.cause {
            Cause::Cancelled => return Err(Ending::Cancelled),
            Cause::NotStarted => return Err(self.thrown(&failure.to_string())),
            Cause::RateLimit if self.narrow(&slot) => self.backoff.forgive_rate_limits(),
            _ => {}
        }
        match self.backoff.after(failure) {
            Next::GiveUp => Ok(None),
            Next::Pause => {
                let cause = self.runner.pause.get_or_init(|| failure.clone());
                self.runner.paused.cancel();
                Err(Ending::Paused(cause.clone()))
            }
            Next::Wait(wait) => {
                self.note(format!(
                    "trying again in {}: {failure}",
                    duration(wait.as_millis() as u64)
                ));
                Ok(Some(wait))
            }
        }
    }

    fn narrow(&self, slot: &Slot) -> bool {
        let tell = |width| self.observer.note(format!("rate limited: concurrency is now {width}"));
        slot.rate_limited().map(tell).is_some()
    }

    async fn close(&mut self) -> Option<KeptWorktree> {
        let mut kept = None;
        if let Some(worktree) = self.worktree.take() {
            kept = self.runner.worktrees.close(worktree).await;
        }
        if let Some(kept) = &kept {
            self.note(format!("its work is kept on {kept}"));
        }
        // The answer is paid for, and the journal may still have room for it.
        let secrets = &self.runner.setup.secrets;
        if let Err(error) = self.transcript.save(&self.name, self.call, kept.as_ref(), secrets) {
            self.note(format!("cannot write {}: {error}", self.transcript.path.display()));
        }
        kept
    }

    fn result(
        &self,
        last: Judged,
        started: Instant,
        worktree: Option<KeptWorktree>,
    ) -> AgentResult {
        let result = last.into_result(self.call, self.id);
        AgentResult {
            error: result.error.as_deref().map(|error| self.mask(error)),
            elapsed_ms: started.elapsed().as_millis() as u64,
            queued_ms: self.queued.as_millis() as u64,
            artifact_path: self.transcript.path.display().to_string(),
            usage: self.usage,
            denials: self.denials.clone(),
            worktree,
            ..result
        }
    }

    fn thrown(&self, what: &str) -> Ending {
        Ending::Thrown { message: format!("agent {:?} {what}", self.name), result: None }
    }

    fn note(&self, message: String) {
        self.observer.note(self.mask(&format!("{}: {message}", self.name)));
    }

    fn mask(&self, text: &str) -> String {
        self.runner.setup.secrets.mask(text).into_owned()
    }
}
