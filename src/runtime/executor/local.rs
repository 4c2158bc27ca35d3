//! The executor that runs everything on this machine.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use futures::future::BoxFuture;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::meter::Meter;
use super::worktrees::Preparer;
use super::{AgentJob, Executor, Job, Reporter};
use crate::agents::{BackendOptions, Backends};
use crate::engine::protocol::Ended;
use crate::model::touch::Touch;
use crate::model::{Limits, Pause, Spend};
use crate::process::sandbox::Site;
use crate::process::{Secrets, Supervisor};
use crate::project::settings::resume_command;
use crate::runtime::agent::{Runner, RunnerSetup, Sessions};
use crate::runtime::bash::BashCall;
use crate::runtime::fetch::{Fetch, Fetcher};
use crate::runtime::prepare::Prepared;
use crate::runtime::{ended, recovery};
use crate::store::lock::RunLock;

#[derive(Clone)]
pub struct Local(Arc<Machine>);

struct Machine {
    /// The error says what to install, should a script that seemed to need no back end call one.
    agents: Result<(Runner, Arc<Backends>), String>,
    supervisor: Supervisor,
    fetcher: Fetcher,
    worktrees: Preparer,
}

impl Local {
    pub fn new(prepared: &Prepared, lock: &RunLock, secrets: &Secrets) -> Result<Self> {
        let Prepared { project, launch, .. } = prepared;
        let supervisor = Supervisor::new(Some(recovery::guard(prepared, lock)?)).at(Site {
            project: Some(project.cwd.clone()),
            run_dir: Some(prepared.run_dir.clone()),
            settings: prepared.agents.sandbox.clone(),
        });
        let concurrency = launch.limits.concurrency as usize;
        let options = BackendOptions {
            settings: prepared.agents.clone(),
            project: project.cwd.clone(),
            trusted: project.has_consent(),
            concurrency,
        };
        let agents = match Backends::new(options, supervisor.clone(), secrets.clone()) {
            Err(missing) => Err(missing.message),
            Ok(backends) => {
                let backends = Arc::new(backends);
                let runner = Runner::new(RunnerSetup {
                    project: project.clone(),
                    run_dir: prepared.run_dir.clone(),
                    sessions: Sessions::of_run(&lock.private_dir()),
                    limits: launch.limits,
                    spent: prepared.totals.spend,
                    resume_command: resume_command(&prepared.run_id),
                    waits_for_quota: prepared.order.waits_for_quota,
                    backends: Arc::clone(&backends),
                    supervisor: supervisor.clone(),
                    secrets: secrets.clone(),
                });
                Ok((runner?, backends))
            }
        };
        let worktrees = Preparer::new(supervisor.clone(), launch.limits.command_timeout());
        Ok(Self(
            Machine { agents, supervisor, fetcher: Fetcher::new(secrets.clone()), worktrees }
                .into(),
        ))
    }

    pub fn runner(&self) -> Option<&Runner> {
        self.0.agents.as_ref().ok().map(|(runner, _)| runner)
    }

    /// The back end and model, for a person to read before anything is spent.
    pub fn describe(&self) -> String {
        let agents = self.0.agents.as_ref();
        agents.map_or_else(|_| "no back end".into(), |(_, backends)| backends.describe())
    }
}

#[async_trait(?Send)]
impl Executor for Local {
    fn start(&mut self, job: Job, reporter: Reporter, cancel: CancellationToken) {
        let (machine, own) = (Arc::clone(&self.0), reporter.clone());
        reporter.end_with(tokio::spawn(async move {
            if let Err(ended) = machine.worktrees.prepare(&own, &cancel).await {
                return *ended;
            }
            match job {
                Job::Agent(job) => machine.agent(job, own, &cancel).await,
                Job::Bash(call) => machine.bash(&call, &own, &cancel).await,
                Job::Fetch(fetch) => machine.fetch(&fetch, &cancel).await,
            }
        }));
    }

    fn prepare_worktrees(
        &self,
        reporter: Reporter,
        cancel: CancellationToken,
    ) -> BoxFuture<'static, Result<(), Box<Ended>>> {
        let machine = Arc::clone(&self.0);
        Box::pin(async move { machine.worktrees.prepare(&reporter, &cancel).await })
    }

    fn hold_agents(&mut self, cause: Pause) {
        if let Some(runner) = self.runner() {
            runner.hold(cause);
        }
    }

    fn stop_agents_between_turns(&mut self) {
        if let Some(runner) = self.runner() {
            runner.stop_between_turns();
        }
    }

    fn set_limits(&mut self, limits: Limits) {
        if let Some(runner) = self.runner() {
            runner.set_limits(limits);
        }
    }

    fn expect_changes(&mut self) {
        // If it cannot start, the next resume does its work.
        self.0.supervisor.post_guardian().ok();
    }

    fn kill_at_once(&mut self) {
        self.0.supervisor.kill_at_once();
    }

    fn spend(&self) -> Option<Spend> {
        self.runner().map(Runner::spend)
    }

    fn is_waiting_for_quota(&self) -> bool {
        self.runner().is_some_and(Runner::is_waiting_for_quota)
    }

    async fn shutdown(&mut self) -> Vec<String> {
        match &self.0.agents {
            Ok((_, backends)) => backends.shutdown().await,
            Err(_) => self.0.supervisor.shutdown().await,
        }
        Vec::new()
    }
}

impl Machine {
    async fn agent(&self, job: AgentJob, reporter: Reporter, cancel: &CancellationToken) -> Ended {
        let runner = match &self.agents {
            Ok((runner, _)) => runner,
            Err(missing) => return Ended::paused(missing.clone()),
        };
        let meter = Meter::new(&job.call, reporter);
        ended::of_agent(runner.run(&job.call, job.record.id, cancel, &meter).await, *job.record)
    }

    async fn bash(
        &self,
        call: &BashCall,
        reporter: &Reporter,
        cancel: &CancellationToken,
    ) -> Ended {
        reporter.started(None);
        reporter.tool_started(&Touch::of_command(&call.command, &call.cwd), &call.command);
        match call.run(&self.supervisor, cancel).await {
            // A shutdown may signal the command before this process gets to.
            Ok(result) if !result.ok && cancel.is_cancelled() => Ended::cancelled(),
            result => Ended::of(result.map(ended::of_command)),
        }
    }

    async fn fetch(&self, fetch: &Fetch, cancel: &CancellationToken) -> Ended {
        match cancel.run_until_cancelled(self.fetcher.fetch(fetch)).await {
            Some(fetched) => Ended::of(fetched.map(|fetched| Ended::value(json!(fetched)))),
            None => Ended::cancelled(),
        }
    }
}
