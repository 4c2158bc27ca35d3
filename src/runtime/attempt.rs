//! Carries out a prepared attempt, from creating its run to closing it.

use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use jiff::tz::TimeZone;
use moonflow_graphs::plan::{Plan, Step};
use moonflow_graphs::primitives::Primitive;
use moonflow_vm::{MEMORY_LIMIT, Setup};
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use super::agent::{Answers, read_stream};
use super::control::Mailbox;
use super::disk::Disk;
use super::driver::{Driver, Message, Outbox, Parts};
use super::executor::{Dry, Executor, Local};
use super::heard::HeardLog;
use super::ledger::Ledger;
use super::past::Past;
use super::prepare::{self, Origin, Prepared};
use super::remote::{Link, Remote};
use super::script::Script;
use super::{Audience, Watcher};
use crate::engine::forecast::forecast;
use crate::engine::protocol::Conclusion;
use crate::engine::{self, Engine, hash};
use crate::files::{Files, KnownFiles};
use crate::model::{CallId, LogKind, RunState};
use crate::process::Secrets;
use crate::project::settings::resume_command;
use crate::store::journal::{Closing, Journal, NewRun, Opening};
use crate::store::lock::RunLock;
use crate::store::{Part, Run};
use crate::{agents, usage};

/// Where a project keeps its workflows and their settings.
pub(super) const OWN_FILES: [&str; 3] = [".pi/workflows", ".pi/moonflow.toml", ".claude/workflows"];
/// How often one resume replays the script to give the person's changes their place.
const MOST_REPLAYS: u32 = 2;

pub struct Finished {
    /// As it ended, whether or not the store has it.
    pub run: Run,
    pub output: Option<serde_json::Value>,
    /// Unless the run is dry, or its end could not be stored.
    pub journal: Option<Box<Journal>>,
    /// A dry run's holds what it wrote.
    pub files: Arc<Files>,
    /// Still held, so that the caller can write the run's last files before anyone looks.
    pub lock: Option<RunLock>,
    must_replay: bool,
}

/// With `answers` it is a dry run.
pub fn run(
    prepared: Prepared,
    answers: Option<Answers>,
    watcher: &mut dyn Watcher,
) -> Result<Finished> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let finished = runtime.block_on(run_until_in_order(prepared, answers, watcher));
    // A blocked read of the network must not hold up the exit.
    runtime.shutdown_background();
    finished
}

async fn run_until_in_order(
    mut prepared: Prepared,
    answers: Option<Answers>,
    watcher: &mut dyn Watcher,
) -> Result<Finished> {
    let mut finished = drive(&mut prepared, answers, watcher).await?;
    for _ in 0..MOST_REPLAYS {
        let must_replay = finished.must_replay && finished.journal.is_some();
        let Some(lock) = finished.lock.take_if(|_| must_replay) else { break };
        finished.journal = None;
        prepared = prepare::replay_again(prepared, lock)?;
        finished = drive(&mut prepared, None, watcher).await?;
    }
    Ok(finished)
}

/// What a real attempt has, and a dry one has not.
struct Opened {
    executor: Box<dyn Executor>,
    /// What runs the agents, in words.
    backend: String,
    journal: Journal,
    lock: RunLock,
}

async fn drive(
    prepared: &mut Prepared,
    answers: Option<Answers>,
    watcher: &mut dyn Watcher,
) -> Result<Finished> {
    // The script works up to its first calls while the run is opened. Only the driver acts on them.
    let (outbox, mut inbox) = Outbox::open();
    let script = start_script(prepared, outbox.clone())?;

    let secrets = Secrets::near_root(&prepared.project.cwd);
    let (cwd, run_dir) = (prepared.project.cwd.clone(), prepared.run_dir.clone());
    let (past, files, executor, journal, lock): (_, _, Box<dyn Executor>, _, _) = match answers {
        Some(answers) => {
            let files = Files::dry(&cwd, &run_dir);
            (Past::load(prepared)?, files, Box::new(Dry { answers, run_dir }), None, None)
        }
        None => {
            let is_new = !matches!(prepared.origin, Origin::Resume { .. });
            let link =
                if prepared.launch.remote { Some(Link::open(prepared).await?) } else { None };
            let (past, Opened { executor, backend, journal, lock }) =
                open(prepared, link, &secrets).inspect_err(|_| {
                    // With no record in the store, no cleanup would ever find its directory.
                    if is_new {
                        std::fs::remove_dir_all(&run_dir).ok();
                    }
                })?;
            watcher.started(prepared, &backend)?;
            (past, Files::new(&cwd, &run_dir), executor, Some(journal), Some(lock))
        }
    };
    forward_signals(&outbox)?;
    prepared.order.assignment.end_with_worker(&outbox);
    let (prepared, files) = (&*prepared, Arc::new(files));
    let Past { records, history, known, stored, notices, .. } = past;

    let rules = rules(prepared, &known);
    let forecast = forecast(&rules, &records, &history, &*known);
    let heard = lock.as_ref().map(|lock| HeardLog::start(&lock.private_dir()));
    let mut driver = Driver::new(Parts {
        prepared,
        engine: Engine::new(rules, prepared.totals.clone(), records, history, &stored, &*known),
        stored: &stored,
        script,
        executor,
        disk: Disk::new(Arc::clone(&known), Arc::clone(&files), heard, outbox.clone()).into(),
        ledger: Ledger::new(journal, secrets, watcher),
        outbox,
        mailbox: lock.as_ref().map(|lock| Mailbox::new(&lock.private_dir())),
    });
    if lock.is_some() {
        driver.start_trace();
    }
    for notice in prepared.notices.iter().cloned().chain(notices).chain(forecast) {
        driver.log(LogKind::Note, notice);
    }
    let (conclusion, totals, ledger) = driver.run(&mut inbox).await;

    let must_replay = matches!(conclusion, Conclusion::ReplayAgain);
    let (mut closing, closed) = ledger.close(closing(conclusion), &totals);
    if let Err(error) = &closed {
        closing = Closing { state: RunState::Failed, error: Some(format!("{error:#}")), ..closing };
    }
    let opening = Opening { totals: &totals, ..opening(prepared) };
    let run = Run::in_memory(&new_run(prepared), &prepared.run_dir, &opening, &closing);
    let journal = closed.ok().flatten();
    Ok(Finished { run, output: closing.output, journal, files, lock, must_replay })
}

/// Finds the back end, compares the files with the journal, and creates or reopens the run.
fn open(prepared: &mut Prepared, link: Option<Link>, secrets: &Secrets) -> Result<(Past, Opened)> {
    match agents::choose(&prepared.agents) {
        // Each worker chooses among its own.
        _ if link.is_some() => {}
        Ok(choice) => prepared.launch.backend = Some(choice.name),
        Err(missing) if calls_agents(&prepared.script.plan) => {
            return Err(usage!("{}", missing.message));
        }
        Err(_) => {}
    }
    if link.is_none() {
        // Whether `api` can be used depends on each call's model.
        for name in prepared.script.backends.iter().filter(|name| *name != "api") {
            let mut settings = prepared.agents.clone();
            settings.backend = Some(name.clone());
            agents::choose(&settings).map_err(|missing| usage!("{}", missing.message))?;
        }
    }
    let lock = match &mut prepared.origin {
        Origin::Resume { lock, .. } => lock.take().context("the run is not locked")?,
        _ => RunLock::acquire(&prepared.project, &prepared.run_dir)?,
    };
    let mut past = Past::load(prepared)?;
    let executor = Local::new(prepared, &lock, secrets)?;
    if let Some(runner) = executor.runner()
        && link.is_none()
        && calls_agents(&prepared.script.plan)
    {
        runner.check_price_of_model()?;
    }
    let journal = open_journal(prepared, &lock, &mut past).context("cannot write the journal")?;
    let (backend, executor): (_, Box<dyn Executor>) = match link {
        Some(link) => {
            let remote = Remote::new(link, executor, prepared, secrets);
            (remote.describe(), Box::new(remote))
        }
        None => (executor.describe(), Box::new(executor)),
    };
    Ok((past, Opened { executor, backend, journal, lock }))
}

fn open_journal(prepared: &Prepared, lock: &RunLock, past: &mut Past) -> Result<Journal> {
    let first = std::mem::take(&mut past.first);
    if matches!(prepared.origin, Origin::Resume { .. }) {
        if !first.facts.is_empty() || !first.calls.is_empty() {
            Journal::amend(lock, &first)?;
        }
        return Journal::reopen(lock, &opening(prepared));
    }
    let inherited: Vec<CallId> = first.calls.keys().copied().collect();
    let parts = [Part::Request, Part::Result, Part::ShownResult];
    let values = inherited.iter().flat_map(|&call| parts.map(|part| (call, part)));
    let values = values.filter_map(|(call, part)| {
        let json = past.stored.json(call, part).transpose()?;
        Some(json.map(|json| (call, part, json)))
    });
    let journal = Journal::fork(lock, &new_run(prepared), &opening(prepared), first, values)?;
    if !inherited.is_empty() {
        past.stored.read_from_copy(&prepared.run_id)?;
    }
    Ok(journal)
}

fn rules(prepared: &Prepared, known: &KnownFiles) -> engine::Setup {
    let Prepared { order, launch, project, .. } = prepared;
    let before = match &prepared.origin {
        Origin::Resume { run, .. } => Some(&**run),
        Origin::Inherited(from) if !from.is_incremental => Some(&from.original),
        _ => None,
    };
    let own_files = OWN_FILES.iter().map(|name| project.cwd.join(name));
    let own_files = own_files.chain(prepared.workflow.path().map(Path::to_owned));
    engine::Setup {
        attempt: prepared.attempt,
        script: hash(&format!("{}\n{}", launch.code_hash, prepared.input)),
        max_agents: launch.limits.max_agents,
        keep_failures: order.resume.keep_failures,
        keep_stale: order.resume.keep_stale,
        commands: order.resume.commands,
        can_ask: order.audience != Audience::Nobody,
        is_at_terminal: order.audience == Audience::Terminal && !order.is_dry,
        is_remote: launch.remote,
        failed_attempt: before.filter(|run| run.state == RunState::Failed).map(|run| run.attempt),
        resume_command: resume_command(&prepared.run_id),
        own_files: own_files.filter_map(|path| known.path_of(&path)).collect(),
    }
}

fn closing(conclusion: Conclusion) -> Closing {
    let (state, error, output) = match conclusion {
        Conclusion::Completed(output) => (RunState::Completed, None, output),
        Conclusion::Failed(error) => (RunState::Failed, Some(error), None),
        Conclusion::Paused(pause) => (RunState::Paused, Some(pause.to_string()), None),
        Conclusion::Cancelled => (RunState::Cancelled, None, None),
        Conclusion::ReplayAgain => {
            let cause = "Your changes have been merged in, and the script has yet to see them.";
            (RunState::Paused, Some(cause.into()), None)
        }
    };
    Closing { state, error, output }
}

/// A script that only uses files and the shell needs no back end.
fn calls_agents(plan: &Plan) -> bool {
    use Primitive::{Agent, Agents, Workflow};
    (plan.graph.node_weights())
        .any(|node| matches!(node.step, Step::Effect { primitive: Agent | Agents | Workflow, .. }))
}

fn new_run(prepared: &Prepared) -> NewRun<'_> {
    let Prepared { run_id, workflow, started_at, input, .. } = prepared;
    NewRun { run_id, workflow: &workflow.name, started_at: *started_at, input }
}

fn opening(prepared: &Prepared) -> Opening<'_> {
    let Prepared { attempt, launch, totals, script, order, .. } = prepared;
    Opening {
        attempt: *attempt,
        launch,
        totals,
        meta: script.plan.meta.as_ref(),
        owner: order.owner.as_deref(),
        source: &script.source,
    }
}

fn start_script(prepared: &Prepared, outbox: Outbox) -> Result<Script> {
    let (plan, limit) = (Arc::clone(&prepared.script.plan), prepared.launch.limits.sync_timeout());
    Script::start(plan, setup(prepared), limit, move |turn| outbox.send(Message::Turn(turn)))
}

fn setup(prepared: &Prepared) -> Setup {
    let (launch, project) = (&prepared.launch, prepared.project.clone());
    let recorded_zone = launch.time_zone.as_ref().and_then(|name| TimeZone::get(name).ok());
    Setup {
        context: moonflow_vm::Context {
            args: prepared.input.clone(),
            cwd: prepared.project.cwd.to_string_lossy().into_owned(),
            run_id: prepared.run_id.clone(),
            run_dir: prepared.run_dir.to_string_lossy().into_owned(),
            limits: json!(launch.limits),
            token_budget: launch.limits.max_tokens,
        },
        started_at_ms: launch.clock_start,
        time_zone: recorded_zone.unwrap_or_else(TimeZone::system),
        seed: launch.seed,
        memory_limit: MEMORY_LIMIT,
        read_stream: Box::new(|page, stream| read_stream(Path::new(page), stream)),
        is_isolated: Box::new(move |options| super::worktrees::is_isolated(options, &project)),
    }
}

fn forward_signals(outbox: &Outbox) -> Result<()> {
    // Listening for a hang-up would undo `nohup`, which takes stderr off the terminal.
    let hang_up = std::io::stderr().is_terminal().then(SignalKind::hangup);
    for kind in [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hang_up) {
        let (mut signals, outbox) = (signal(kind)?, outbox.clone());
        tokio::spawn(async move {
            while signals.recv().await.is_some() {
                outbox.send(Message::Signal);
            }
        });
    }
    Ok(())
}
