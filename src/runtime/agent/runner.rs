//! Takes a call through the queue and its tries.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::admission::{Admission, Permit, width};
use super::backoff::{Backoff, Next, Situation};
use super::budget::{Budget, HOW_TO_PRICE};
use super::call::AgentCall;
use super::conversation::Conversation;
use super::files::{log_paths, page_path};
use super::gate::Slot;
use super::prefixes::{Family, Prefixes};
use super::result::{AgentResult, Ending, Finished, Judged};
use super::sessions::Sessions;
use super::tally;
use crate::agents::{AgentError, AgentReply, AgentRequest, Backends, Cause, Progress, Transcript};
use crate::model::format::{count, duration};
use crate::model::{Blocked, Limits, Pause, Spend, Usage};
use crate::process::{Secrets, Supervisor};
use crate::project::{Project, layout};

/// Hears of one call. Its methods run on that call's task, and must be quick.
pub trait Observer: Send + Sync {
    fn attempt_started(&self);
    fn progress(&self, progress: Progress<'_>);
    /// Called before the try's slot passes to another call.
    fn try_ended(&self, usage: &Usage);
    /// A line for the run's log.
    fn note(&self, message: String);
}

pub struct RunnerSetup {
    pub project: Project,
    pub run_dir: PathBuf,
    pub sessions: Sessions,
    pub limits: Limits,
    /// By earlier attempts.
    pub spent: Spend,
    pub resume_command: String,
    pub waits_for_quota: bool,
    pub backends: Arc<Backends>,
    pub supervisor: Supervisor,
    pub secrets: Secrets,
}

/// Runs the agent calls of one run.
pub struct Runner {
    setup: RunnerSetup,
    admission: Admission,
    prefixes: Prefixes,
    /// For the runs that agents start.
    tallies: String,
    has_told_width: OnceLock<()>,
    stops_between_turns: AtomicBool,
}

/// The tries at one call.
struct Tries<'a> {
    runner: &'a Runner,
    call: &'a AgentCall,
    cancel: &'a CancellationToken,
    observer: &'a dyn Observer,
    id: u32,
    name: String,
    request: AgentRequest,
    page: PathBuf,
    family: Option<Arc<Family>>,
    is_launched: bool,
    backoff: Backoff,
    last_failed_at: Option<Instant>,
    usage: Usage,
    denials: Vec<String>,
    blocked: Blocked,
    queued: Duration,
}

impl Runner {
    pub fn new(setup: RunnerSetup) -> std::io::Result<Self> {
        crate::project::private::create_dir(&setup.run_dir.join(layout::AGENTS))?;
        let tally = setup.run_dir.join(layout::TALLY);
        let tallies = tally::for_agents(&tally);
        let budget = Budget::new(setup.limits, setup.spent, tally, setup.resume_command.clone())?;
        Ok(Self {
            admission: Admission::new(budget),
            prefixes: Prefixes::default(),
            tallies,
            has_told_width: OnceLock::new(),
            stops_between_turns: AtomicBool::new(false),
            setup,
        })
    }

    /// Of all attempts, with the runs that agents have started.
    pub fn spend(&self) -> Spend {
        self.admission.budget.spend()
    }

    /// Tries that are under way finish, and calls that have not started end as paused.
    pub fn hold(&self, cause: Pause) {
        self.admission.hold(cause);
    }

    /// After [`Self::hold`], so that the tries under way do not finish either.
    pub fn stop_between_turns(&self) {
        self.stops_between_turns.store(true, Ordering::Relaxed);
    }

    pub fn set_limits(&self, limits: Limits) {
        self.admission.set_limits(limits);
    }

    pub fn is_waiting_for_quota(&self) -> bool {
        self.admission.is_waiting_for_quota()
    }

    /// Refuses a run whose own model is known, and could not be held to `--max-cost`.
    pub fn check_price_of_model(&self) -> anyhow::Result<()> {
        let request = AgentRequest::default();
        match self.lack_of_price(&request) {
            Some(lack) if self.setup.backends.model_of(&request).is_some() => {
                Err(crate::usage!("{lack}"))
            }
            _ => Ok(()),
        }
    }

    /// Why `--max-cost` could not be kept with this request, if that is so.
    fn lack_of_price(&self, request: &AgentRequest) -> Option<String> {
        if !self.admission.budget.counts_dollars() {
            return None;
        }
        let lack = self.setup.backends.lack_of_price(request)?;
        Some(format!("--max-cost cannot be kept, as {lack}. {HOW_TO_PRICE}."))
    }

    fn tell_width(&self, observer: &dyn Observer) {
        self.has_told_width.get_or_init(|| {
            let (asked, allowed) = (self.setup.limits.concurrency, width(self.setup.limits.concurrency));
            if allowed < asked as usize {
                observer.note(format!(
                    "{allowed} agents run at once, not {asked}, as few open files are allowed (ulimit -n)"
                ));
            }
        });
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
        let page = page_path(&self.setup.run_dir, id, &self.setup.secrets.mask(&name));
        self.tell_width(observer);
        let mut tries = Tries {
            runner: self,
            call,
            cancel,
            observer,
            id,
            name,
            request: AgentRequest { logs: Some(log_paths(&page)), ..call.request.clone() },
            page,
            family: self.prefixes.join(&call.request),
            is_launched: false,
            backoff: Backoff::default(),
            last_failed_at: None,
            usage: Usage::default(),
            denials: Vec::new(),
            blocked: Blocked::Nothing,
            queued: Duration::ZERO,
        };
        tries.request.environment.set.insert(tally::VARIABLE.into(), self.tallies.clone());
        let last = tries.make_all().await;
        call.inbox().close("this agent has finished");
        if call.inbox().has_mail() {
            tries.note("it ended before your steering reached it".into());
        }
        let ending = last.map(|last| tries.result(last, started));
        Finished {
            ending: ending.map_or_else(|early| early, |result| Ending::of(call, result)),
            usage: tries.usage,
            blocked: tries.blocked,
        }
    }
}

impl<'a> Tries<'a> {
    /// Gives the last try, unless the call ends without a result.
    async fn make_all(&mut self) -> Result<Judged, Ending> {
        let mut retries = self.call.structure.as_ref().map_or(0, |structure| structure.retries);
        let RunnerSetup { sessions, secrets, .. } = &self.runner.setup;
        let mut conversation = Conversation::open(self.call, sessions)
            .map_err(|error| self.thrown(&format!("cannot take up its session: {error}")))?;
        loop {
            let permit = self.queue().await?;
            conversation.prepare(&mut self.request);
            let mut reply = self.try_once(&permit).await;
            let needs_more = conversation.needs_more(&self.request, &mut reply);
            let judged = Judged::new(self.call, reply);
            if let Some(failure) = &judged.reply.failure {
                let Some(wait) = self.wait_after(failure, permit)? else { return Ok(judged) };
                let waiting = self.runner.admission.sleep(wait);
                self.cancel.run_until_cancelled(waiting).await;
                continue;
            }
            permit.slot.succeeded();
            if needs_more {
                continue;
            }
            let (Some(errors), 1..) = (judged.schema_errors(), retries) else {
                if let Err(error) =
                    conversation.close(self.call.prompt(), &judged.reply.text, secrets)
                {
                    self.note(format!("its session cannot be kept: {error}"));
                }
                return Ok(judged);
            };
            retries -= 1;
            self.note(format!("asking again, as the answer does not meet the schema: {errors}"));
            conversation.ask_for_correction(&judged.reply.text, errors);
        }
    }

    async fn queue(&mut self) -> Result<Permit<'a>, Ending> {
        let (runner, arrived) = (self.runner, Instant::now());
        let pause = |cause: String| Ending::Paused(runner.admission.hold(cause));
        if let Some(cause) = runner.lack_of_price(&self.request) {
            return Err(pause(cause));
        }
        let entering = async {
            if let Some(family) = &self.family {
                family.wait_for_cache().await;
            }
            runner.admission.enter(self.id).await
        };
        let permit = self.cancel.run_until_cancelled(entering).await;
        self.queued += arrived.elapsed();
        if self.cancel.is_cancelled() {
            return Err(Ending::Cancelled);
        }
        let permit = permit.ok_or(Ending::Cancelled)?.map_err(Ending::Paused)?;
        if !std::mem::replace(&mut self.is_launched, true) {
            runner.admission.budget.launch().map_err(pause)?;
            let shared = self.family.as_ref().map_or(0, |family| family.shared_length());
            self.request.shared_prefix =
                self.call.prompt().get(..shared).unwrap_or_default().into();
        }
        Ok(permit)
    }

    async fn try_once(&mut self, permit: &Permit<'_>) -> AgentReply {
        let (admission, began) = (&self.runner.admission, Instant::now());
        // A limit stops an agent only between turns, since a turn that has begun is paid for.
        let stop = self.cancel.child_token();
        let stop_at_limit = || {
            if let Some(cause) = admission.budget.refusal() {
                admission.hold(cause);
                stop.cancel();
            } else if self.runner.stops_between_turns.load(Ordering::Relaxed) {
                stop.cancel();
            }
        };
        let hear = |progress: Progress<'_>| {
            match progress {
                Progress::Usage(usage) => permit.account.count(usage),
                Progress::GoesOn | Progress::ToolStarted { .. } | Progress::ToolEnded { .. } => {
                    stop_at_limit();
                }
                _ => {}
            }
            if let (Some(family), Progress::Text(_) | Progress::Usage(_)) = (&self.family, progress)
            {
                family.note_answer();
            }
            if let Progress::Retrying { rate_limit: true, .. } = progress {
                self.narrow(&permit.slot);
            }
            self.observer.progress(progress);
        };
        self.observer.attempt_started();
        let mut reply = self.runner.setup.backends.ask(&self.request, &hear, &stop).await;
        permit.account.settle(&reply.usage, &self.usage);
        self.family.iter().for_each(|family| family.note_answer());
        if reply.failure.is_none() {
            admission.note_answer(&self.request, began);
        }
        if let refused @ 1.. = admission.budget.take_nested_refusals() {
            let agents = count(refused, "agent");
            self.observer
                .note(format!("--max-agents refused {agents} to runs that agents started"));
        }
        self.observer.try_ended(&reply.usage);
        self.usage += reply.usage;
        if let Some(first) = reply.denials.first() {
            self.note(format!("denied {first}"));
        }
        self.denials.append(&mut reply.denials);
        reply.notes.drain(..).for_each(|note| self.observer.note(note));
        if let Some(failure) = &mut reply.failure {
            failure.message = self.mask(&failure.message);
        }
        if self.request.repeat.is_some() {
            self.blocked = reply.blocked.clone().max(std::mem::take(&mut self.blocked));
        }
        reply
    }

    /// How long to wait before the next try, if there is to be one.
    fn wait_after(
        &mut self,
        failure: &AgentError,
        permit: Permit,
    ) -> Result<Option<Duration>, Ending> {
        let admission = &self.runner.admission;
        match failure.cause {
            // A limit stopped it, and the queue now gives the reason.
            Cause::Cancelled if admission.is_held() => return Ok(Some(Duration::ZERO)),
            Cause::Cancelled => return Err(Ending::Cancelled),
            Cause::NotStarted => return Err(self.thrown(&failure.to_string())),
            Cause::RateLimit if self.narrow(&permit.slot) => self.backoff.forgive_rate_limits(),
            _ => {}
        }
        let since = self.last_failed_at.replace(Instant::now());
        let situation = Situation {
            others_get_through: since
                .is_some_and(|it| admission.has_answered_since(&self.request, it)),
            outage_timeout: admission.budget.limits().outage_timeout(),
        };
        match self.backoff.after(failure, situation) {
            Next::GiveUp => Ok(None),
            Next::Pause { until: Some(renewal) } if self.runner.setup.waits_for_quota => {
                if admission.wait_for_quota(renewal) {
                    let renewal = renewal.to_zoned_datetime(jiff::tz::TimeZone::system());
                    self.note(format!(
                        "waiting for quota until {}: {failure}",
                        renewal.strftime("%F %R %Z")
                    ));
                }
                Ok(Some(Duration::ZERO))
            }
            Next::Pause { .. } => Err(Ending::Paused(admission.hold(failure.to_string()))),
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

    fn result(&self, last: Judged, started: Instant) -> AgentResult {
        let has_told_failure = last.reply.failure.is_some();
        let result = last.into_result(self.call, self.id);
        if let (Some(error), false) = (&result.error, has_told_failure) {
            Transcript::new(Some(&self.page), &self.runner.setup.secrets).excerpt("failed", error);
        }
        AgentResult {
            error: result.error.as_deref().map(|error| self.mask(error)),
            elapsed_ms: started.elapsed().as_millis() as u64,
            queued_ms: self.queued.as_millis() as u64,
            artifact_path: self.page.display().to_string(),
            usage: self.usage,
            denials: self.denials.clone(),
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
