//! What all of a run's remote calls share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::join_all;
use tokio::sync::{Notify, Semaphore};
use tokio_util::sync::CancellationToken;

use super::Queue;
use super::allowance::Allowance;
use super::following::{Lookout, soon};
use super::landing::Landing;
use super::parcels::{self, Receiver, Sender};
use super::temporal::Server;
use super::tickets::Tickets;
use crate::files::courier::{Commit, Courier};
use crate::model::{CallId, Pause, SandboxLevel, Spend, Usage};
use crate::process::Secrets;
use crate::project::locked;
use crate::project::settings::{LimitSettings, resume_command, timeout_text};
use crate::runtime::executor::{Executor, Local};
use crate::runtime::prepare::Prepared;
use crate::store::private_dir;
use crate::usage;

const CLEARING_TIMEOUT: Duration = Duration::from_secs(60);

/// The ways to the workers. They are tried before a run is created.
pub struct Link {
    pub(super) queue: Arc<dyn Queue>,
    pub(super) queue_name: String,
    pub(super) courier: Courier,
    /// That of this run's parcels.
    pub(super) folder: String,
    /// What earlier attempts, and their workers, had left in it.
    pub(super) earlier_parcels: HashMap<String, Commit>,
}

impl Link {
    pub async fn open(prepared: &Prepared) -> Result<Self> {
        let (settings, root) = (&prepared.remote, &prepared.project.cwd);
        let queue = Server::connect(settings).await?.into_queue();
        let remote = settings.git()?;
        if !root.join(".git").exists() {
            return Err(usage!("--remote needs a project at the top of a git repository"));
        }
        let courier = Courier::of_project(root, remote)?;
        courier.state().map_err(|_| usage!("--remote needs a repository that has a commit"))?;
        // A run's id holds its workflow's name, which may be unfit for a ref.
        let folder = crate::engine::hash(&prepared.run_id)[..16].to_owned();
        let earlier_parcels = parcels::list(&courier, format!("{folder}/*")).await?;
        Ok(Self { queue, queue_name: settings.queue.clone(), courier, folder, earlier_parcels })
    }
}

pub struct Dispatcher {
    pub link: Link,
    pub local: Local,
    pub secrets: Secrets,
    pub sender: Sender,
    pub receiver: Receiver,
    pub landing: Landing,
    pub tickets: Tickets,
    pub lookout: Lookout,
    pub slots: Arc<Semaphore>,
    pub is_killed: CancellationToken,
    pub keeps_failures: bool,
    allowance: Mutex<Allowance>,
    allowance_changed: Notify,
    /// The agent that is next to start holds this while it waits for room in the budget.
    front_of_queue: tokio::sync::Mutex<()>,
    earlier_spend: Spend,
    /// The run's flags that never change.
    fixed_flags: Vec<String>,
}

impl Dispatcher {
    pub fn new(link: Link, local: Local, prepared: &Prepared, secrets: &Secrets) -> Self {
        let Prepared { project, run_id, run_dir, launch, totals, .. } = prepared;
        let own_dir = private_dir(project, run_dir);
        Self {
            sender: Sender::new(link.courier.clone(), secrets.clone()),
            receiver: Receiver::new(link.courier.clone()),
            landing: Landing::new(link.courier.clone(), own_dir.clone()),
            tickets: Tickets(own_dir.join("tickets")),
            lookout: Lookout::new(),
            slots: Semaphore::new(launch.limits.concurrency as usize).into(),
            is_killed: CancellationToken::new(),
            keeps_failures: prepared.order.resume.keep_failures,
            allowance: Allowance::new(launch.limits, resume_command(run_id)).into(),
            allowance_changed: Notify::new(),
            front_of_queue: Default::default(),
            earlier_spend: totals.spend,
            fixed_flags: fixed_flags(prepared),
            secrets: secrets.clone(),
            link,
            local,
        }
    }

    pub fn allowance(&self) -> std::sync::MutexGuard<'_, Allowance> {
        locked(&self.allowance)
    }

    pub fn change_allowance<T>(&self, change: impl FnOnce(&mut Allowance) -> T) -> T {
        let changed = change(&mut self.allowance());
        self.allowance_changed.notify_waiters();
        changed
    }

    pub fn local_spend(&self) -> Spend {
        self.local.spend().unwrap_or(self.earlier_spend)
    }

    pub fn exhaustion(&self) -> Option<Pause> {
        self.allowance().exhaustion(self.local_spend())
    }

    /// Waits until what is left is likely to cover one more agent. The error is why the run pauses.
    pub async fn admit(&self, call: CallId) -> Result<(), Pause> {
        let _front = self.front_of_queue.lock().await;
        loop {
            let changed = self.allowance_changed.notified();
            if self.allowance().admit(call, self.local_spend())? {
                return Ok(());
            }
            changed.await;
        }
    }

    pub fn settle(&self, call: CallId, usage: &Usage) {
        self.change_allowance(|allowance| allowance.settle(call, usage));
        if let Some(cause) = self.exhaustion() {
            self.local.clone().hold_agents(cause);
        }
    }

    /// For a worker's `moonflow run`.
    pub fn flags(&self) -> Vec<String> {
        let allowance = self.allowance();
        let limits = LimitSettings::from(allowance.limits);
        let mut flags = self.fixed_flags.clone();
        for (name, time) in [("agent", limits.agent_timeout), ("outage", limits.outage_timeout)] {
            flags.extend(time.map(|time| format!("--{name}-timeout={}", timeout_text(time))));
        }
        flags.extend(allowance.flags(self.local_spend()));
        flags
    }

    /// Stops the tasks that a killed attempt had sent, and that no call has asked for since.
    pub async fn give_up_open_tasks(&self) {
        let tasks = self.tickets.open_tasks();
        join_all(tasks.iter().map(|task| soon(self.link.queue.cancel(task)))).await;
        self.tickets.remove_all();
    }

    pub async fn clear_remote(&self) -> Result<()> {
        let kept = self.tickets.open_tasks().into_iter().map(|task| task.name).collect();
        let cleared = self.sender.clear(&self.link.folder, kept);
        tokio::time::timeout(CLEARING_TIMEOUT, cleared).await.context("it does not answer")?
    }
}

fn fixed_flags(Prepared { launch, order, .. }: &Prepared) -> Vec<String> {
    let named =
        [("backend", &launch.backend), ("model", &launch.model), ("effort", &launch.effort)];
    let flag = |(name, value): (_, &Option<String>)| Some(format!("--{name}={}", value.as_ref()?));
    let mut flags: Vec<_> = named.into_iter().filter_map(flag).collect();
    // A run may narrow a worker's sandbox, but not widen it.
    if launch.sandbox == Some(SandboxLevel::ReadOnly) {
        flags.push("--sandbox=read-only".into());
    }
    if order.waits_for_quota {
        flags.push("--wait-for-quota".into());
    }
    flags
}
