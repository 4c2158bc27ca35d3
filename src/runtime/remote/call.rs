//! One call, from its start on this machine to the arrival of its reply.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Map, Value, json};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::dispatcher::Dispatcher;
use super::landing::Arrival;
use super::messages::{self, Halt, Progress, Reply, Request, STREAMS, Task, TaskEnd};
use super::parcels::{self, Outgoing, SecretFile, Sent, Snapshot};
use super::tickets::Ticket;
use crate::catalog::agent_options::as_text;
use crate::engine::protocol::{Activity, Ended, Event, Use};
use crate::files::KnownFiles;
use crate::files::courier::Parcel;
use crate::model::files::{FilePath, Look};
use crate::model::{Agent, CallId, Unparsed, Usage};
use crate::project::private;
use crate::runtime::agent::stream_path;
use crate::runtime::executor::{News, Reporter};

pub struct RemoteCall {
    pub(super) dispatcher: Arc<Dispatcher>,
    pub(super) reporter: Reporter,
    pub(super) cancel: CancellationToken,
    pub(super) agent: Option<LaunchedAgent>,
    /// The latest that was heard of the current try.
    progress: Option<Progress>,
    worker: Option<String>,
    /// Of its tries that have ended.
    usage: Usage,
    has_run_shell: bool,
}

pub struct LaunchedAgent {
    pub record: Box<Agent>,
    pub page: PathBuf,
    /// The worker is given its options, and not its name.
    pub persona: Option<String>,
}

/// How a call ends without a reply.
pub struct Stopped(Box<Ended>);

/// How a task has ended for its call.
enum Taken {
    Arrived(Box<Arrival>),
    /// It has left nothing to collect.
    Fruitless(Stopped),
}

impl RemoteCall {
    pub fn new(
        dispatcher: Arc<Dispatcher>,
        reporter: Reporter,
        cancel: CancellationToken,
        agent: Option<LaunchedAgent>,
    ) -> Self {
        let (progress, worker, usage, has_run_shell) = Default::default();
        Self { dispatcher, reporter, cancel, agent, progress, worker, usage, has_run_shell }
    }

    pub async fn make(mut self, request: Request) {
        let slots = Arc::clone(&self.dispatcher.slots);
        let Some(slot) = self.cancel.run_until_cancelled(slots.acquire_owned()).await else {
            return self.reporter.end(Ended::cancelled());
        };
        let obtained = self.obtain(request).await;
        self.dispatcher.change_allowance(|allowance| allowance.forget(self.reporter.call));
        if self.worker.is_some() {
            self.reporter.tell(Activity::Stopped);
        }
        let mut arrival = match obtained {
            Ok(arrival) => arrival,
            Err(Stopped(ended)) => {
                return self.reporter.end(Ended { agent: self.record(None), ..*ended });
            }
        };
        let agent = self.record(arrival.reply.call.agent.take());
        let Self { dispatcher, reporter, .. } = self;
        Arc::clone(&reporter.disk).queue(move |_| {
            let ended = Ended::of(dispatcher.landing.land(*arrival, &reporter));
            // The call that takes its slot is to be sent with its edits.
            drop(slot);
            Ok(Event::Ended(reporter.request, Ended { agent, ..ended }.into()))
        });
    }

    async fn obtain(&mut self, mut request: Request) -> Result<Box<Arrival>, Stopped> {
        let mut arrival = match self.collect().await? {
            Some(arrival) => arrival,
            None => {
                request.is_repeat |= self.has_run_shell && request.once() != Some(false);
                let ticket = self.send(request).await?;
                let end = self.follow(&ticket.task).await?;
                match self.take(ticket, end).await? {
                    Taken::Arrived(arrival) => arrival,
                    Taken::Fruitless(stopped) => return Err(stopped),
                }
            }
        };
        self.adopt(&mut arrival.reply)?;
        Ok(arrival)
    }

    async fn send(&mut self, mut request: Request) -> Result<Ticket, Stopped> {
        let (dispatcher, call) = (&self.dispatcher, self.reporter.call);
        if self.agent.is_some() {
            let admitted = self.cancel.run_until_cancelled(dispatcher.admit(call)).await;
            admitted.ok_or(Ended::cancelled())?.map_err(Ended::paused)?;
        }
        request.flags = dispatcher.flags();
        let message = request.encode(&dispatcher.link.courier.dir)?;
        let variables = request.options.get("env").and_then(Value::as_object);
        for (name, value) in variables.into_iter().flatten() {
            dispatcher.secrets.add_variable(name, "=", &as_text(value));
        }
        if dispatcher.secrets.is_any_in(message.as_bytes()) {
            let refusal = "it holds a secret, and none is sent to a worker: name the variable in \
                `keys`, and set it on the workers";
            return Err(Ended::thrown(refusal.into()).into());
        }
        let name = format!("{}/{call}-{:016x}", dispatcher.link.folder, fastrand::u64(..));
        let disk = Arc::clone(&self.reporter.disk);
        let sending = dispatcher.sender.send(Outgoing { name: name.clone(), message, disk });
        let sent = self.cancel.run_until_cancelled(sending).await.ok_or(Ended::cancelled())?;
        let Sent { request: parcel, snapshot } = match sent? {
            Ok(sent) => sent,
            Err(file) => return Err(self.refuse(file).await),
        };
        let (branch, is_once) = (snapshot.git.branch.clone(), request.once() == Some(true));
        let task = Task { name, request: parcel, branch, is_once };
        let ticket = Ticket { task, sent: snapshot.clone(), wanted: snapshot, reply: None };
        dispatcher.tickets.keep(call, &ticket)?;
        Ok(ticket)
    }

    async fn refuse(&self, SecretFile(name): SecretFile) -> Stopped {
        // A command that failed is reused, so it has to have read what stood in its way.
        let paths = [name.as_str(), ".gitignore"].map(FilePath::project);
        let looks = paths.iter().cloned().map(Look::File).collect();
        self.reporter.disk.ask(move |disk| disk.notice(&paths, false)).await;
        let name = self.dispatcher.secrets.mask(&name);
        let refusal = format!(
            "{name} holds a secret, and none is sent to a worker: remove it, or have git ignore it"
        );
        Ended { looks, ..Ended::thrown(refusal) }.into()
    }

    /// Takes up the task of a call that was cut off, and gives its reply if that will do.
    async fn collect(&mut self) -> Result<Option<Box<Arrival>>, Stopped> {
        let dispatcher = Arc::clone(&self.dispatcher);
        let Some((earlier, ticket)) = self.take_over_ticket().await? else { return Ok(None) };
        let (task, wanted) = (&ticket.task, ticket.wanted.clone());
        // Temporal forgets a task after a time, and the git remote does not.
        let end = match ticket.reply.as_ref().or(dispatcher.link.earlier_parcels.get(&task.name)) {
            Some(parcel) if *parcel != task.request => TaskEnd::Replied(parcel.clone()),
            Some(_) => self.follow(task).await?,
            None => TaskEnd::Withdrawn,
        };
        let Taken::Arrived(arrival) = self.take(ticket, end).await? else { return Ok(None) };
        let (checker, known) = (Arc::clone(&dispatcher), Arc::clone(&self.reporter.disk.known));
        let checked = spawn_blocking(move || {
            anyhow::Ok((objection(&checker, &arrival, &wanted, earlier, &known)?, arrival))
        });
        let (objection, arrival) = checked.await.map_err(anyhow::Error::from)??;
        let Some(why) = objection else { return Ok(Some(arrival)) };
        let label = &arrival.reply.call.label;
        self.reporter.show(News::Note(format!("{label:?} runs again: {why}")));
        dispatcher.tickets.remove(self.reporter.call)?;
        Ok(None)
    }

    /// With the call that had it.
    async fn take_over_ticket(&self) -> Result<Option<(CallId, Ticket)>> {
        let Dispatcher { tickets, link, .. } = &*self.dispatcher;
        let replaced = &self.reporter.replaced;
        let mut held = replaced.calls.iter().filter_map(|call| Some((*call, tickets.of(*call)?)));
        let Some((holder, mut ticket)) = held.next() else { return Ok(None) };
        if !replaced.is_retraced || replaced.calls.first() != Some(&holder) {
            ticket.wanted = parcels::take_snapshot(&link.courier, &self.reporter.disk).await?;
        }
        tickets.keep(self.reporter.call, &ticket)?;
        tickets.remove(holder)?;
        Ok(Some((holder, ticket)))
    }

    async fn take(&mut self, ticket: Ticket, end: TaskEnd) -> Result<Taken> {
        let dispatcher = Arc::clone(&self.dispatcher);
        let Task { name, request, .. } = &ticket.task;
        let end = match end {
            // Its worker may have replied, and then not been able to say so.
            TaskEnd::Abandoned(why) => match parcels::find(&dispatcher.link.courier, name).await? {
                Some(parcel) if parcel != *request => TaskEnd::Replied(parcel),
                _ => TaskEnd::Abandoned(why),
            },
            end => end,
        };
        let ended = match end {
            TaskEnd::Replied(parcel) if ticket.reply.is_some() => {
                match dispatcher.link.courier.read(&parcel) {
                    Ok(fetched) => return self.open(fetched, ticket),
                    Err(_) => self.unfinished("Git no longer has a worker's reply.".into()),
                }
            }
            TaskEnd::Replied(parcel) => {
                let fetched = dispatcher.receiver.receive(name, &parcel).await?;
                let ticket = Ticket { reply: Some(parcel), ..ticket.clone() };
                dispatcher.tickets.keep(self.reporter.call, &ticket)?;
                dispatcher.sender.remove_soon(name);
                return self.open(fetched, ticket);
            }
            TaskEnd::Halted(halt, progress) => {
                let worker = progress.worker.clone();
                self.hear(*progress);
                match halt {
                    Halt::Stopped(why) => {
                        self.unfinished(format!("A call stopped on {worker}: {why}"))
                    }
                    Halt::NeedsConsent => {
                        let blocked =
                            format!("it could not be made within the sandbox on {worker}");
                        Ended { blocked: Some(blocked), ..Ended::cancelled() }
                    }
                }
            }
            TaskEnd::Withdrawn => self.unfinished("A call was cancelled in Temporal.".into()),
            TaskEnd::Abandoned(why) => {
                self.unfinished(format!("No worker could make a call: {why}"))
            }
        };
        self.settle();
        dispatcher.tickets.remove(self.reporter.call)?;
        dispatcher.sender.remove_soon(name);
        Ok(Taken::Fruitless(ended.into()))
    }

    fn open(&mut self, parcel: Parcel, ticket: Ticket) -> Result<Taken> {
        let reply: Reply = messages::decode(&parcel.message, &self.dispatcher.link.courier.dir)?;
        self.hear(reply.progress.clone());
        self.settle();
        Ok(Taken::Arrived(Arrival { sent: ticket.sent, files: parcel.files, reply }.into()))
    }

    /// Counts and shows what a worker has done so far.
    pub(super) fn hear(&mut self, progress: Progress) {
        self.dispatcher.lookout.note_worker();
        if self.progress.as_ref() == Some(&progress) {
            return;
        }
        if let Some(lost) = self.progress.as_ref().filter(|it| it.try_number != progress.try_number)
        {
            let note = format!("A call has moved from {} to {}.", lost.worker, progress.worker);
            self.reporter.show(News::Note(note));
            self.settle();
        }
        let Reporter { outbox, request, call, .. } = &self.reporter;
        if self.worker.replace(progress.worker.clone()).is_none() {
            self.reporter.tell(Activity::Started { may_write: None });
        }
        // Should this try come to nothing, the next may repeat what it did.
        if progress.has_run_shell && !std::mem::replace(&mut self.has_run_shell, true) {
            outbox.tell(Event::Used(*request, vec![Use::ShellInWorktree]));
        }
        if self.agent.is_some() {
            self.dispatcher.change_allowance(|allowance| allowance.count(*call, &progress.usage));
        }
        let mut usage = self.usage;
        usage += progress.usage;
        self.reporter.spent(usage);
        self.show_tool(&progress);
        self.progress = Some(progress);
    }

    pub(super) fn show_tool(&self, Progress { worker, tool, .. }: &Progress) {
        let tool = tool.as_ref().map(|tool| format!(": {tool}")).unwrap_or_default();
        self.reporter.show(News::Tool(Some(format!("on {worker}{tool}"))));
    }

    /// Ends the current try's account.
    fn settle(&mut self) {
        let usage = self.progress.take().map(|progress| progress.usage).unwrap_or_default();
        self.dispatcher.settle(self.reporter.call, &usage);
        self.usage += usage;
    }

    /// How a call ends that has no result. `otherwise` is for when the run did not stop it.
    pub(super) fn unfinished(&self, otherwise: String) -> Ended {
        if self.cancel.is_cancelled() {
            return Ended::cancelled();
        }
        Ended::paused(self.dispatcher.exhaustion().unwrap_or_else(|| otherwise.into()))
    }

    /// Gives an agent's reply the number and the page that it has in this run.
    fn adopt(&self, reply: &mut Reply) -> Result<()> {
        let Some(LaunchedAgent { record, page, persona }) = &self.agent else { return Ok(()) };
        let agent_type = || persona.as_deref().map(|name| ("agentType".to_owned(), json!(name)));
        if let Some(agent) = &mut reply.call.agent {
            (agent.id, agent.batch) = (record.id, record.batch);
            let mut configuration: Map<_, _> = agent.configuration.parse();
            configuration.extend(agent_type());
            agent.configuration = Unparsed::of(&configuration);
        }
        if let Some(Value::Object(result)) = &mut reply.result {
            result.insert("id".into(), record.id.into());
            result.insert("artifactPath".into(), json!(page));
            result.extend(agent_type());
        }
        if let Some(text) = &reply.page {
            private::write(page, text)?;
        }
        for stream in STREAMS {
            if let Some(text) = reply.streams.get(stream) {
                private::write(&stream_path(page, stream), text)?;
            }
        }
        reply.steps.drain(..).for_each(|step| self.reporter.show(News::Step(step)));
        Ok(())
    }

    fn record(&self, replied: Option<Box<Agent>>) -> Option<Box<Agent>> {
        let mut record = replied.or_else(|| Some(self.agent.as_ref()?.record.clone()))?;
        (record.usage, record.worker) = (self.usage, self.worker.clone());
        Some(record)
    }
}

/// Why a resume makes a call again that a worker has made for an earlier attempt. It blocks.
fn objection(
    Dispatcher { landing, keeps_failures, .. }: &Dispatcher,
    arrival: &Arrival,
    wanted: &Snapshot,
    call: CallId,
    known: &KnownFiles,
) -> Result<Option<String>> {
    if arrival.reply.call.is_done() || *keeps_failures {
        let outdated = landing.outdated_read(arrival, wanted)?;
        return Ok(outdated.map(|what| format!("{what} has changed")));
    }
    let patch = landing.save_patch(&landing.edits_of(arrival, known)?, call, known)?;
    let saved = patch.map(|path| format!("; its earlier edits are saved in {path}"));
    Ok(Some(format!("it failed{}", saved.unwrap_or_default())))
}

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
