//! The executor that sends calls to workers, and makes here those that cannot travel.

use std::cmp::Ordering as Order;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use futures::future::BoxFuture;
use tokio::sync::{Semaphore, oneshot};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::allowance::Allowance;
use super::landing::{Landing, adopt};
use super::messages::{self, Progress, Reply, Request, request_parcel};
use super::temporal::Server;
use super::tickets::{Ticket, Tickets};
use super::{Queue, TaskEnd};
use crate::engine::protocol::{Activity, Ended, Event};
use crate::files::courier::Courier;
use crate::model::{Agent, CallKind, Launch, Limits, SandboxLevel, Spend, Usage};
use crate::process::{Secrets, is_env_file};
use crate::project::locked;
use crate::project::settings::{LimitSettings, resume_command, timeout_text};
use crate::runtime::agent::page_path;
use crate::runtime::executor::{Executor, Job, Local, News, Reporter};
use crate::runtime::prepare::Prepared;
use crate::store::private_dir;

const LOOK_EVERY: Duration = Duration::from_secs(1);
const WORKER_EXPECTED_WITHIN: Duration = Duration::from_secs(5);
const CANCEL_EXPECTED_WITHIN: Duration = Duration::from_secs(20);

pub struct Remote(Arc<Dispatcher>);

/// The ways to the workers. They are tried before a run is created.
pub struct Link {
    queue: Arc<dyn Queue>,
    queue_name: String,
    courier: Courier,
}

struct Dispatcher {
    link: Link,
    local: Local,
    tickets: Tickets,
    secrets: Secrets,
    run_id: String,
    run_dir: PathBuf,
    launch: Launch,
    earlier_spend: Spend,
    allowance: Mutex<Allowance>,
    slots: Arc<Semaphore>,
    /// A worker has been heard from, or the person has been told that none has.
    knows_of_workers: AtomicBool,
    is_killed: CancellationToken,
}

/// One call, on its way.
struct Errand {
    dispatcher: Arc<Dispatcher>,
    reporter: Reporter,
    cancel: CancellationToken,
    /// An agent as it was launched, and its page.
    agent: Option<(Agent, PathBuf)>,
    has_started: bool,
    progress: Progress,
    /// Of its tries that have ended.
    usage: Usage,
}

impl Remote {
    pub async fn link(prepared: &Prepared) -> Result<Link> {
        let settings = prepared.project.settings()?.remote;
        let queue = Server::connect(&settings).await?.into_queue();
        let courier = Courier { dir: prepared.project.cwd.clone(), remote: settings.git()? };
        if !courier.dir.join(".git").exists() {
            return Err(crate::usage!("--remote needs a project at the top of a git repository"));
        }
        courier.check().context("cannot read the git remote")?;
        Ok(Link { queue, queue_name: settings.queue, courier })
    }

    pub fn new(link: Link, local: Local, prepared: &Prepared, secrets: &Secrets) -> Self {
        let Prepared { project, run_id, run_dir, launch, totals, .. } = prepared;
        let allowance = Allowance {
            limits: launch.limits,
            resume_command: resume_command(run_id),
            hold: None,
            settled: Spend::default(),
            in_flight: Default::default(),
        };
        Self(Arc::new(Dispatcher {
            link,
            local,
            tickets: Tickets(private_dir(project, run_dir).join("remote")),
            secrets: secrets.clone(),
            run_id: run_id.clone(),
            run_dir: run_dir.clone(),
            launch: launch.clone(),
            earlier_spend: totals.spend,
            allowance: allowance.into(),
            slots: Semaphore::new(launch.limits.concurrency as usize).into(),
            knows_of_workers: false.into(),
            is_killed: CancellationToken::new(),
        }))
    }

    pub fn describe(&self) -> String {
        format!("the workers of the queue {}", self.0.link.queue_name)
    }

    fn local(&self) -> Local {
        self.0.local.clone()
    }
}

#[async_trait(?Send)]
impl Executor for Remote {
    fn start(&mut self, job: Job, reporter: Reporter, cancel: CancellationToken) {
        let Some(request) = self.0.request_for(&job, &reporter) else {
            return self.local().start(job, reporter, cancel);
        };
        let agent = match &job {
            Job::Agent(job) => {
                job.call.inbox().close("it runs on another machine");
                let page = page_path(&self.0.run_dir, job.record.id, &job.call.name(job.record.id));
                Some((Agent::clone(&job.record), page))
            }
            _ => None,
        };
        self.local().expect_changes();
        let errand = Errand {
            dispatcher: Arc::clone(&self.0),
            reporter: reporter.clone(),
            cancel,
            agent,
            has_started: false,
            progress: Progress::default(),
            usage: Usage::default(),
        };
        let task = tokio::spawn(errand.run(request, job));
        tokio::spawn(async move {
            if let Err(died) = task.await {
                reporter.end(Ended::of(Err(died.into())));
            }
        });
    }

    fn prepare_worktrees(
        &self,
        reporter: Reporter,
        cancel: CancellationToken,
    ) -> BoxFuture<'static, Result<(), Box<Ended>>> {
        self.0.local.prepare_worktrees(reporter, cancel)
    }

    fn hold_agents(&mut self, cause: String) {
        locked(&self.0.allowance).hold.get_or_insert(cause.clone());
        self.local().hold_agents(cause);
    }

    fn stop_agents_between_turns(&mut self) {
        self.local().stop_agents_between_turns();
    }

    fn set_limits(&mut self, limits: Limits) {
        let before = std::mem::replace(&mut locked(&self.0.allowance).limits, limits).concurrency;
        let change = before.abs_diff(limits.concurrency);
        match limits.concurrency.cmp(&before) {
            Order::Greater => self.0.slots.add_permits(change as usize),
            Order::Equal => {}
            Order::Less => {
                let taken = Arc::clone(&self.0.slots).acquire_many_owned(change);
                tokio::spawn(async move { taken.await.map(|slots| slots.forget()) });
            }
        }
        self.local().set_limits(limits);
    }

    fn expect_changes(&mut self) {
        self.local().expect_changes();
    }

    fn kill_at_once(&mut self) {
        self.0.is_killed.cancel();
        self.local().kill_at_once();
    }

    fn is_waiting_for_quota(&self) -> bool {
        self.0.local.is_waiting_for_quota()
    }

    fn spend(&self) -> Option<Spend> {
        let mut spend = self.0.local_spend();
        spend += locked(&self.0.allowance).settled;
        Some(spend)
    }

    async fn shutdown(&mut self) -> Vec<String> {
        let mut warnings = self.local().shutdown().await;
        if let Err(error) = self.0.remove_finished_parcels() {
            warnings.push(format!("cannot remove this run's refs from the git remote: {error:#}"));
        }
        warnings
    }
}

impl Dispatcher {
    fn local_spend(&self) -> Spend {
        self.local.spend().unwrap_or(self.earlier_spend)
    }

    fn exhaustion(&self) -> Option<String> {
        locked(&self.allowance).exhaustion(self.local_spend())
    }

    /// `None` for a call that needs something which only this machine has.
    fn request_for(&self, job: &Job, reporter: &Reporter) -> Option<Request> {
        let (kind, text, options, cwd) = match job {
            Job::Agent(job) if !job.call.needs_session() => {
                let mut options = job.call.options();
                options.insert("name".into(), job.call.name(job.record.id).into());
                (CallKind::Agent, job.call.prompt(), options, job.call.cwd())
            }
            Job::Bash(call) if call.given.get("remote") == Some(&true.into()) => {
                (CallKind::Bash, &*call.command, call.given.clone(), &*call.cwd)
            }
            _ => return None,
        };
        let uses_artifacts = text.contains(&*self.run_dir.to_string_lossy());
        let is_in_project =
            cwd.starts_with(&self.link.courier.dir) && !cwd.starts_with(&self.run_dir);
        let travels = is_in_project && !uses_artifacts && reporter.worktrees.names.is_empty();
        travels.then(|| Request { kind, text: text.into(), options, flags: Vec::new() })
    }

    fn flags(&self) -> Vec<String> {
        let Launch { backend, model, effort, sandbox, .. } = &self.launch;
        let allowance = locked(&self.allowance);
        let agent_timeout = LimitSettings::from(allowance.limits).agent_timeout.map(timeout_text);
        // A run may narrow a worker's sandbox, but not widen it.
        let sandbox = (*sandbox == Some(SandboxLevel::ReadOnly)).then(|| "read-only".to_owned());
        let named = [
            ("backend", backend),
            ("model", model),
            ("effort", effort),
            ("agent-timeout", &agent_timeout),
            ("sandbox", &sandbox),
        ];
        let flags =
            named.iter().filter_map(|(name, value)| Some(format!("--{name}={}", value.as_ref()?)));
        flags.chain(allowance.flags(self.local_spend())).collect()
    }

    fn remove_finished_parcels(&self) -> Result<()> {
        let (finished, courier) = (self.tickets.finished(), &self.link.courier);
        let mut parcels = courier.list(&self.folder())?;
        parcels.retain(|parcel| {
            parcel.rsplit_once('/').is_some_and(|(task, _)| finished.contains(task))
        });
        courier.remove(&parcels)
    }

    /// A run's id holds its workflow's name, which may be unfit for a ref.
    fn folder(&self) -> String {
        crate::engine::hash(&self.run_id)[..16].into()
    }
}

impl Errand {
    /// Ends the call, or hands it to the local executor.
    async fn run(mut self, request: Request, job: Job) {
        let dispatcher = Arc::clone(&self.dispatcher);
        let Some(_slot) = self.cancel.run_until_cancelled(dispatcher.slots.acquire()).await else {
            return self.reporter.end(Ended::cancelled());
        };
        let is_repeat = match &job {
            Job::Agent(job) => job.call.is_confined(),
            Job::Bash(call) => call.repeat.is_some(),
            Job::Fetch(_) => false,
        };
        let sent = match self.collect().await {
            Ok(true) => Ok(()),
            // Only this machine's sandbox can say whether a repeat had an effect.
            Ok(false) if is_repeat => {
                self.stop();
                return dispatcher.local.clone().start(job, self.reporter, self.cancel);
            }
            Ok(false) => self.send(request).await,
            Err(stopped) => Err(stopped),
        };
        if let Err(Stopped(ended)) = sent {
            self.stop();
            self.reporter.end(Ended { agent: self.record(None), ..*ended });
        }
    }

    /// Takes up the task of the call that was cut off, and says whether that has ended this one.
    async fn collect(&mut self) -> Result<bool, Stopped> {
        let dispatcher = Arc::clone(&self.dispatcher);
        let tickets = &dispatcher.tickets;
        let Some(ticket) = self.reporter.replaces.and_then(|call| tickets.of(call)) else {
            return Ok(false);
        };
        if tickets.was_stopped(&ticket.task) {
            return Ok(false);
        }
        tickets.keep(self.reporter.call, &ticket)?;
        let TaskEnd::Replied(parcel) = self.follow(&ticket.task).await? else {
            self.settle(self.progress.usage);
            tickets.stop(&ticket.task)?;
            return Ok(false);
        };
        self.arrive(ticket, parcel, Arrival::Collected).await
    }

    async fn send(&mut self, request: Request) -> Result<(), Stopped> {
        let dispatcher = Arc::clone(&self.dispatcher);
        if self.cancel.is_cancelled() {
            return Err(Ended::cancelled().into());
        }
        let hold = locked(&dispatcher.allowance).hold.clone();
        if let Some(cause) =
            hold.or_else(|| dispatcher.exhaustion()).filter(|_| self.agent.is_some())
        {
            return Err(Ended::paused(cause).into());
        }
        let request = Request { flags: dispatcher.flags(), ..request };
        let message = messages::encode(&request, &dispatcher.link.courier.dir)?;
        if dispatcher.secrets.mask(&message) != message {
            let refusal = "it holds a secret, and none is sent to a worker: name the variable in \
                `keys`, and set it on the workers";
            return Err(Ended::thrown(refusal.into()).into());
        }
        let snapshot = self.among_files(|it| it.courier.snapshot("HEAD", is_env_file)).await?;
        let task =
            format!("{}/{}-{:016x}", dispatcher.folder(), self.reporter.call, fastrand::u64(..));
        let ticket = Ticket { task, snapshot };
        let (courier, Ticket { task, snapshot }) =
            (dispatcher.link.courier.clone(), ticket.clone());
        let pushed =
            spawn_blocking(move || courier.send(&request_parcel(&task), &snapshot, &message));
        let pushed = dispatcher.is_killed.run_until_cancelled(pushed).await;
        pushed
            .ok_or(Ended::cancelled())?
            .map_err(anyhow::Error::from)?
            .context("cannot push to the git remote")?;
        dispatcher.tickets.keep(self.reporter.call, &ticket)?;
        match self.follow(&ticket.task).await? {
            TaskEnd::Replied(parcel) => {
                self.arrive(ticket, parcel, Arrival::Awaited).await.map(drop)
            }
            TaskEnd::Abandoned(why) => {
                self.settle(self.progress.usage);
                dispatcher.tickets.stop(&ticket.task)?;
                Err(self.unfinished(format!("No worker could make a call: {why}")).into())
            }
        }
    }

    /// Waits for a task's end. It shows its progress, and cancels it when the run says so.
    async fn follow(&mut self, task: &str) -> Result<TaskEnd, Stopped> {
        let dispatcher = Arc::clone(&self.dispatcher);
        let queue = &dispatcher.link.queue;
        let patience = locked(&dispatcher.allowance).limits.outage_timeout();
        let mut end = std::pin::pin!(async {
            while queue.submit(task).await.is_err() {
                tokio::time::sleep(LOOK_EVERY).await;
            }
            loop {
                match queue.result(task).await {
                    Ok(end) => return end,
                    Err(_) => tokio::time::sleep(LOOK_EVERY).await,
                }
            }
        });
        let watch = async {
            let (began, mut heard, mut cancelled) = (Instant::now(), Instant::now(), None);
            loop {
                tokio::time::sleep(LOOK_EVERY).await;
                let is_over_budget = self.agent.is_some() && dispatcher.exhaustion().is_some();
                if self.cancel.is_cancelled() || is_over_budget {
                    if cancelled.get_or_insert_with(Instant::now).elapsed() > CANCEL_EXPECTED_WITHIN
                    {
                        return self
                            .unfinished("A worker did not stop when it was told to.".into());
                    }
                    soon(queue.cancel(task)).await.ok();
                }
                match soon(queue.progress(task)).await {
                    Ok(progress) => {
                        heard = Instant::now();
                        self.show(progress, began.elapsed());
                    }
                    Err(error) if patience.is_some_and(|limit| heard.elapsed() > limit) => {
                        return self.unfinished(format!("Temporal cannot be reached: {error:#}"));
                    }
                    Err(_) => self.reporter.show(News::Tool(Some("waiting for Temporal".into()))),
                }
            }
        };
        tokio::select! {
            end = &mut end => Ok(end),
            ended = watch => Err(ended.into()),
            () = dispatcher.is_killed.cancelled() => Err(Ended::cancelled().into()),
        }
    }

    fn show(&mut self, progress: Option<Progress>, waited: Duration) {
        let dispatcher = Arc::clone(&self.dispatcher);
        let Some(progress) = progress else {
            if waited > WORKER_EXPECTED_WITHIN
                && !dispatcher.knows_of_workers.swap(true, Ordering::Relaxed)
            {
                self.reporter.show(News::Note(format!(
                    "No worker of the queue {} has taken a call yet. Start one with: moonflow worker",
                    dispatcher.link.queue_name
                )));
            }
            return;
        };
        self.begin();
        let Progress { worker, try_number, .. } = &self.progress;
        if *try_number > 0 && *try_number != progress.try_number {
            let note = format!("A call has moved from {worker} to {}.", progress.worker);
            self.reporter.show(News::Note(note));
            self.settle(self.progress.usage);
        }
        locked(&dispatcher.allowance).in_flight.insert(self.reporter.call, progress.usage);
        let mut usage = self.usage;
        usage += progress.usage;
        self.reporter.spent(usage);
        let tool = progress.tool.as_ref().map(|tool| format!(": {tool}")).unwrap_or_default();
        self.reporter.show(News::Tool(Some(format!("on {}{tool}", progress.worker))));
        self.progress = progress;
    }

    /// Says whether the reply has ended the call.
    async fn arrive(
        &mut self,
        ticket: Ticket,
        parcel: String,
        arrival: Arrival,
    ) -> Result<bool, Stopped> {
        let dispatcher = Arc::clone(&self.dispatcher);
        let (courier, is_last_heard) = (
            dispatcher.link.courier.clone(),
            parcel.ends_with(&format!("-{}", self.progress.try_number)),
        );
        let fetched = spawn_blocking(move || {
            let (files, message) = courier.receive(&parcel)?;
            courier.release(&parcel)?;
            anyhow::Ok((files, messages::decode::<Reply>(&message, &courier.dir)?))
        });
        let (files, mut reply) = match fetched.await.map_err(anyhow::Error::from)? {
            Ok(fetched) => fetched,
            Err(_)
                if arrival == Arrival::Collected
                    && dispatcher.tickets.finished().contains(&ticket.task) =>
            {
                return Ok(false);
            }
            Err(error) => return Err(error.context("cannot fetch from the git remote").into()),
        };
        self.begin();
        if !is_last_heard {
            self.settle(self.progress.usage);
        }
        self.settle(reply.call.agent.as_ref().map(|agent| agent.usage).unwrap_or_default());
        self.progress.worker.clone_from(&reply.worker);
        if reply.call.is_cut_off() {
            dispatcher.tickets.stop(&ticket.task)?;
            if arrival == Arrival::Collected {
                return Ok(false);
            }
            let why = reply.stopped_by.unwrap_or_else(|| "it was interrupted".into());
            return Err(self
                .unfinished(format!("A call stopped on {}: {why}", reply.worker))
                .into());
        }
        if let Some((launched, page)) = &self.agent {
            adopt(&mut reply, launched, page)?;
        }
        let (sent, call) = (ticket.clone(), reply.call.clone());
        let outdated = self.among_files(move |it| it.outdated_read(&sent, &call)).await;
        let warning = match outdated {
            Ok(None) => None,
            Ok(Some(path)) if arrival == Arrival::Awaited => Some(format!(
                "{:?} read {path} on {} before it changed here",
                reply.call.label, reply.worker
            )),
            Err(error) if arrival == Arrival::Awaited => return Err(error.into()),
            Ok(Some(_)) | Err(_) => {
                let note = format!("{:?} runs again: what it read has changed", reply.call.label);
                self.reporter.show(News::Note(note));
                dispatcher.tickets.stop(&ticket.task)?;
                return Ok(false);
            }
        };
        self.stop();
        let agent = self.record(reply.call.agent.take());
        let reporter = self.reporter.clone();
        self.reporter.disk.queue(move |_| {
            let (courier, tickets) = (&dispatcher.link.courier, &dispatcher.tickets);
            let ended =
                Ended::of(Landing { courier, tickets, reporter: &reporter }.land(&files, reply));
            tickets.finish(&ticket.task).ok();
            Ok(Event::Ended(reporter.request, Ended { agent, warning, ..ended }.into()))
        });
        Ok(true)
    }

    /// Does some work on the thread for files, where no edit is half made.
    async fn among_files<T: Send + 'static>(
        &self,
        work: impl FnOnce(Landing<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (done, result) = oneshot::channel();
        let (dispatcher, reporter) = (Arc::clone(&self.dispatcher), self.reporter.clone());
        self.reporter.disk.queue(move |_| {
            let (courier, tickets) = (&dispatcher.link.courier, &dispatcher.tickets);
            done.send(work(Landing { courier, tickets, reporter: &reporter })).ok();
            Ok(Event::Noticed { paths: Vec::new(), sightings: Vec::new() })
        });
        result.await?.context("cannot take a snapshot of the files")
    }

    /// How a call ends that has no result. `otherwise` is for when the run did not stop it.
    fn unfinished(&self, otherwise: String) -> Ended {
        if self.cancel.is_cancelled() {
            return Ended::cancelled();
        }
        Ended::paused(self.dispatcher.exhaustion().unwrap_or(otherwise))
    }

    fn settle(&mut self, usage: Usage) {
        locked(&self.dispatcher.allowance).settle(self.reporter.call, &usage);
        self.usage += usage;
        (self.progress.usage, self.progress.try_number) = (Usage::default(), 0);
        if let Some(cause) = self.dispatcher.exhaustion() {
            self.dispatcher.local.clone().hold_agents(cause);
        }
    }

    fn begin(&mut self) {
        self.dispatcher.knows_of_workers.store(true, Ordering::Relaxed);
        if !std::mem::replace(&mut self.has_started, true) {
            self.reporter.tell(Activity::Started { may_write: None });
        }
    }

    fn stop(&mut self) {
        if std::mem::take(&mut self.has_started) {
            self.reporter.tell(Activity::Stopped);
        }
    }

    fn record(&self, replied: Option<Box<Agent>>) -> Option<Box<Agent>> {
        let mut record = replied.or_else(|| Some(self.agent.as_ref()?.0.clone().into()))?;
        record.usage = self.usage;
        record.worker = Some(self.progress.worker.clone()).filter(|name| !name.is_empty());
        Some(record)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Arrival {
    /// This attempt sent the task.
    Awaited,
    /// An earlier one did.
    Collected,
}

/// How a call ends without a reply.
struct Stopped(Box<Ended>);

impl From<Ended> for Stopped {
    fn from(ended: Ended) -> Self {
        Self(ended.into())
    }
}

/// Trouble on the way is not the call's fault, and would meet every other call too.
impl From<anyhow::Error> for Stopped {
    fn from(error: anyhow::Error) -> Self {
        Ended::paused(format!("A remote call cannot go on: {error:#}")).into()
    }
}

async fn soon<T>(request: impl Future<Output = Result<T>>) -> Result<T> {
    let answered = tokio::time::timeout(5 * LOOK_EVERY, request).await;
    answered.unwrap_or_else(|_| Err(anyhow!("it does not answer")))
}
