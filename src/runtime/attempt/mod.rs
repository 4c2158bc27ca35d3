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

use super::Watcher;
use super::agent::{Answers, Runner, RunnerSetup, read_stream};
use super::ask::Questions;
use super::driver::{Driver, Message, Outbox, Parts};
use super::fetch::Fetcher;
use super::ledger::Ledger;
use super::prepare::{Origin, Prepared};
use super::script::Script;
use super::work::Resolver;
use super::world::{Real, Reality, World};
use crate::agents::{BackendOptions, Backends};
use crate::engine::key::Keys;
use crate::files::Files;
use crate::model::{LogKind, RunState};
use crate::process::sandbox::Site;
use crate::process::{Secrets, Supervisor};
use crate::store::Run;
use crate::store::journal::{Batch, Closing, Journal, NewRun, Opening};
use crate::store::lock::RunLock;
use crate::{agents, usage};

pub struct Finished {
    /// As it ended, whether or not the store has it.
    pub run: Run,
    pub output: Option<serde_json::Value>,
    pub is_stored: bool,
    /// A dry run's holds what it wrote.
    pub files: Arc<Files>,
    /// Still held, so that the caller can write the run's last files before anyone looks.
    pub lock: Option<RunLock>,
}

/// With `answers` it is a dry run.
pub fn run(
    prepared: Prepared,
    answers: Option<Answers>,
    watcher: &mut dyn Watcher,
) -> Result<Finished> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let finished = runtime.block_on(drive(prepared, answers, watcher));
    // A blocked read of the network must not hold up the exit.
    runtime.shutdown_background();
    finished
}

async fn drive(
    mut prepared: Prepared,
    answers: Option<Answers>,
    watcher: &mut dyn Watcher,
) -> Result<Finished> {
    let (outbox, mut inbox) = Outbox::open();
    forward_signals(&outbox)?;
    let secrets = Secrets::of_project(&prepared.project.cwd);
    let (cwd, run_dir) = (&prepared.project.cwd, prepared.run_dir.clone());
    let files = Arc::new(if answers.is_some() {
        Files::dry(cwd, &run_dir)
    } else {
        Files::new(cwd, &run_dir)
    });
    let (reality, journal, lock) = match answers {
        Some(answers) => (Reality::Dry { answers: answers.into(), run_dir }, None, None),
        None => {
            let is_new = !matches!(prepared.origin, Origin::Resume(_));
            let (real, journal, lock) =
                open(&mut prepared, &files, &secrets).inspect_err(|_| {
                    // With no record in the store, no cleanup would ever find its directory.
                    if is_new {
                        std::fs::remove_dir_all(&run_dir).ok();
                    }
                })?;
            let backend = (real.agents.as_ref())
                .map_or_else(|_| "no back end".into(), |(_, backends)| backends.describe());
            watcher.started(&prepared, &backend)?;
            (Reality::Real(real.into()), Some(journal), Some(lock))
        }
    };
    let limits = prepared.launch.limits;
    let (plan, turns) = (Arc::clone(&prepared.script.plan), outbox.clone());
    let sync_limit = limits.sync_timeout();
    let on_turn = move |turn| turns.send(Message::Turn(turn));
    let script = Script::start(Arc::clone(&plan), setup(&prepared), sync_limit, on_turn)?;
    let mut driver = Driver::new(Parts {
        project: &prepared.project,
        launch: &prepared.launch,
        attempt: prepared.attempt,
        plan,
        script,
        resolver: Resolver::new(&prepared.project, &prepared.workflow, Arc::clone(&files), limits),
        keys: Keys::new(&prepared.run_id, &prepared.run_dir),
        replay: std::mem::take(&mut prepared.replay),
        ledger: Ledger::new(journal, prepared.totals.clone(), watcher),
        world: World { files: Arc::clone(&files), reality, outbox },
        questions: Questions::new(
            prepared.order.audience,
            &prepared.project,
            &prepared.run_id,
            &prepared.run_dir,
        ),
        secrets,
    });
    prepared.notices.iter().for_each(|notice| driver.log(LogKind::Note, notice));
    let mut closing = Closing::from(driver.run(&mut inbox).await);
    if let Reality::Dry { answers, .. } = &driver.parts.world.reality {
        let unused: Vec<String> = answers
            .unused()
            .iter()
            .map(|key| format!("no call matched the answer {key:?}"))
            .collect();
        unused.iter().for_each(|warning| driver.log(LogKind::Warning, warning));
    }
    let Parts { ledger, world, .. } = driver.parts;
    world.shutdown().await;
    let totals = ledger.totals.clone();
    let closed = ledger.close(closing.clone());
    if let Err(error) = &closed {
        closing = Closing { state: RunState::Failed, error: Some(format!("{error:#}")), ..closing };
    }
    let run = Run::in_memory(
        &new_run(&prepared),
        &prepared.run_dir,
        &Opening { totals: &totals, ..opening(&prepared) },
        &closing,
    );
    let is_stored = closed.is_ok() && lock.is_some();
    Ok(Finished { run, output: closing.output, is_stored, files, lock })
}

/// Finds the back end, then creates or reopens the run.
fn open(
    prepared: &mut Prepared,
    files: &Files,
    secrets: &Secrets,
) -> Result<(Real, Journal, RunLock)> {
    match agents::choose(&prepared.agents) {
        Ok(choice) => prepared.launch.backend = Some(choice.name),
        Err(missing) if calls_agents(&prepared.script.plan) => {
            return Err(usage!("{}", missing.message));
        }
        Err(_) => {}
    }
    let (lock, inherited) = match std::mem::replace(&mut prepared.origin, Origin::New) {
        Origin::Resume(lock) => (lock.context("the run is not locked")?, None),
        Origin::New => {
            (RunLock::acquire(&prepared.project, &prepared.run_dir)?, Some(Batch::default()))
        }
        Origin::Fork(inheritance) => {
            let lock = RunLock::acquire(&prepared.project, &prepared.run_dir)?;
            inheritance
                .copy_agent_files(&prepared.run_dir)
                .context("cannot copy the agents' files")?;
            (lock, Some(inheritance.batch))
        }
    };
    let real = real_world(prepared, &lock, files, secrets)?;
    if let Some(runner) = real.runner().filter(|_| calls_agents(&prepared.script.plan)) {
        runner.check_price_of_model()?;
    }
    let journal = match inherited {
        Some(inherited) => {
            Journal::create(&lock, &new_run(prepared), &opening(prepared), inherited)
        }
        None => Journal::reopen(&lock, &opening(prepared)),
    };
    Ok((real, journal.context("cannot write the journal")?, lock))
}

fn real_world(
    prepared: &Prepared,
    lock: &RunLock,
    files: &Files,
    secrets: &Secrets,
) -> Result<Real> {
    let Prepared { project, launch, .. } = prepared;
    let supervisor = Supervisor::new(Some(lock.for_guardian()?)).at(Site {
        project: Some(project.cwd.clone()),
        run_dir: Some(prepared.run_dir.clone()),
        settings: prepared.agents.sandbox.clone(),
    });
    let concurrency = launch.limits.concurrency as usize;
    let settings = prepared.agents.clone();
    let options = BackendOptions {
        settings,
        project: project.cwd.clone(),
        trusted: project.has_consent(),
        concurrency,
    };
    let agents = match Backends::new(options, supervisor.clone(), secrets.clone()).map(Arc::new) {
        Err(missing) => Err(missing.message),
        Ok(backends) => {
            let runner = Runner::new(RunnerSetup {
                project: project.clone(),
                run_dir: prepared.run_dir.clone(),
                sessions: super::agent::Sessions::of_run(&lock.private_dir()),
                limits: launch.limits,
                spent: prepared.totals.spend,
                resume_command: crate::project::settings::resume_command(&prepared.run_id),
                waits_for_quota: prepared.order.waits_for_quota,
                backends: Arc::clone(&backends),
                supervisor: supervisor.clone(),
                secrets: secrets.clone(),
                tree: files.tree(),
            });
            Ok((runner?, backends))
        }
    };
    Ok(Real { agents, supervisor, fetcher: Fetcher::default() })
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

fn setup(prepared: &Prepared) -> Setup {
    let launch = &prepared.launch;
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
