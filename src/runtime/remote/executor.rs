//! The executor that sends calls to workers, and makes here those that cannot travel.

use std::cmp::Ordering;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use futures::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::call::{LaunchedAgent, RemoteCall};
use super::dispatcher::{Dispatcher, Link};
use super::messages::Request;
use crate::engine::protocol::Ended;
use crate::model::{CallKind, Limits, Pause, Spend};
use crate::process::Secrets;
use crate::runtime::agent::page_path;
use crate::runtime::executor::{AgentJob, Executor, Job, Local, Reporter};
use crate::runtime::prepare::Prepared;

pub struct Remote {
    dispatcher: Arc<Dispatcher>,
    local: Local,
    run_dir: PathBuf,
    is_run_complete: bool,
}

impl Remote {
    pub fn new(link: Link, local: Local, prepared: &Prepared, secrets: &Secrets) -> Self {
        let dispatcher = Dispatcher::new(link, local.clone(), prepared, secrets).into();
        Self { dispatcher, local, run_dir: prepared.run_dir.clone(), is_run_complete: false }
    }

    pub fn describe(&self) -> String {
        format!("the workers of the queue {}", self.dispatcher.link.queue_name)
    }

    /// `None` for a call that needs something which only this machine has.
    fn request_for(&self, job: &Job, reporter: &Reporter) -> Option<Request> {
        let (kind, text, options, cwd, is_repeat) = match job {
            Job::Agent(AgentJob { call, record }) if !call.needs_session() => {
                let mut options = call.options();
                options.insert("name".into(), call.name(record.id).into());
                (CallKind::Agent, call.prompt(), options, call.cwd(), call.is_confined())
            }
            Job::Bash(call) if call.given.get("remote") == Some(&true.into()) => {
                let is_repeat = call.repeat.is_some();
                (CallKind::Bash, &*call.command, call.given.clone(), &*call.cwd, is_repeat)
            }
            _ => return None,
        };
        let uses_artifacts = text.contains(&*self.run_dir.to_string_lossy());
        let is_in_project =
            cwd.starts_with(&self.dispatcher.link.courier.dir) && !cwd.starts_with(&self.run_dir);
        let travels = is_in_project && !uses_artifacts && reporter.worktrees.names.is_empty();
        travels.then(|| Request { kind, text: text.into(), options, is_repeat, flags: Vec::new() })
    }
}

#[async_trait(?Send)]
impl Executor for Remote {
    fn start(&mut self, job: Job, reporter: Reporter, cancel: CancellationToken) {
        let Some(request) = self.request_for(&job, &reporter) else {
            return self.local.start(job, reporter, cancel);
        };
        let agent = match job {
            Job::Agent(AgentJob { call, record }) => {
                call.inbox().close("it runs on another machine");
                let page = page_path(&self.run_dir, record.id, &call.name(record.id));
                Some(LaunchedAgent { record, page, persona: call.configuration.agent_type.clone() })
            }
            _ => None,
        };
        self.local.expect_changes();
        let call = RemoteCall::new(Arc::clone(&self.dispatcher), reporter.clone(), cancel, agent);
        let task = tokio::spawn(call.make(request));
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
        self.local.prepare_worktrees(reporter, cancel)
    }

    fn hold_agents(&mut self, cause: Pause) {
        self.dispatcher.change_allowance(|allowance| {
            allowance.hold.get_or_insert(cause.clone());
        });
        self.local.hold_agents(cause);
    }

    fn stop_agents_between_turns(&mut self) {
        self.local.stop_agents_between_turns();
    }

    fn set_limits(&mut self, limits: Limits) {
        let dispatcher = &self.dispatcher;
        let before = dispatcher.change_allowance(|it| std::mem::replace(&mut it.limits, limits));
        let change = before.concurrency.abs_diff(limits.concurrency);
        match limits.concurrency.cmp(&before.concurrency) {
            Ordering::Greater => dispatcher.slots.add_permits(change as usize),
            Ordering::Equal => {}
            Ordering::Less => {
                let taken = Arc::clone(&dispatcher.slots).acquire_many_owned(change);
                tokio::spawn(async move { taken.await.map(|slots| slots.forget()) });
            }
        }
        self.local.set_limits(limits);
    }

    fn expect_changes(&mut self) {
        self.local.expect_changes();
    }

    fn kill_at_once(&mut self) {
        self.dispatcher.is_killed.cancel();
        self.local.kill_at_once();
    }

    fn is_waiting_for_quota(&self) -> bool {
        self.local.is_waiting_for_quota()
    }

    fn spend(&self) -> Option<Spend> {
        let mut spend = self.dispatcher.local_spend();
        spend += self.dispatcher.allowance().settled;
        Some(spend)
    }

    fn note_completion(&mut self) {
        self.is_run_complete = true;
    }

    async fn shutdown(&mut self) -> Vec<String> {
        let mut warnings = self.local.shutdown().await;
        if self.dispatcher.is_killed.is_cancelled() {
            return warnings;
        }
        if self.is_run_complete {
            self.dispatcher.give_up_open_tasks().await;
        }
        if let Err(error) = self.dispatcher.clear_remote().await {
            warnings.push(format!("cannot remove this run's refs from the git remote: {error:#}"));
        }
        warnings
    }
}
