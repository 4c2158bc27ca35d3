//! Decides when a try at an agent call may start: the run must not be pausing, and there must be
//! a free slot, quota at the provider, and money left.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::budget::{Account, Budget};
use super::gate::{Gate, Slot};
use crate::agents::AgentRequest;
use crate::model::{Limits, Pause};
use crate::project::locked;

/// A provider's clock may be behind ours, and its reset may already have passed.
const QUOTA_MARGIN: Duration = Duration::from_secs(2);
/// The wall clock is read this often, since timers stand still while a laptop sleeps.
const QUOTA_POLL: Duration = Duration::from_secs(1);
/// An agent's pipes, logs and session, and a command of its own.
const FILES_FOR_AN_AGENT: u64 = 10;
const FILES_FOR_THE_RUN: u64 = 64;

/// A back end, provider and model, as a call names them.
type Destination = [Option<String>; 3];

pub struct Admission {
    pub budget: Budget,
    gate: Gate,
    /// Once set, no try starts.
    pause: OnceLock<Pause>,
    /// Wakes the calls that wait, which would otherwise hold up the pause.
    paused: CancellationToken,
    quota_renewal: Mutex<Option<Timestamp>>,
    /// When the latest try began that each model has answered.
    answered: Mutex<HashMap<Destination, Instant>>,
}

/// The right to make one try.
pub struct Permit<'a> {
    pub account: Account<'a>,
    pub slot: Slot<'a>,
}

/// How many agents can run at once without running out of open files.
pub fn width(concurrency: u32) -> usize {
    let most =
        crate::process::open_file_limit().saturating_sub(FILES_FOR_THE_RUN) / FILES_FOR_AN_AGENT;
    most.min(concurrency.into()).max(1) as usize
}

impl Admission {
    pub fn new(budget: Budget) -> Self {
        Self {
            gate: Gate::new(width(budget.limits().concurrency)),
            budget,
            pause: OnceLock::new(),
            paused: CancellationToken::new(),
            quota_renewal: Mutex::default(),
            answered: Mutex::default(),
        }
    }

    pub fn set_limits(&self, limits: Limits) {
        if limits.concurrency != self.budget.limits().concurrency {
            self.gate.resize(width(limits.concurrency));
        }
        self.budget.set_limits(limits);
    }

    /// The error is why the run pauses.
    pub async fn enter(&self, agent: u32) -> Result<Permit<'_>, Pause> {
        let entering = async {
            let slot = self.gate.enter().await.map_err(|closed| closed.to_string())?;
            while self.is_waiting_for_quota() {
                tokio::time::sleep(QUOTA_POLL).await;
            }
            Ok(Permit { account: self.budget.admit(agent).await?, slot })
        };
        let permit: Option<Result<_, Pause>> = self.paused.run_until_cancelled(entering).await;
        match (permit, self.pause.get()) {
            (Some(permit), None) => permit.map_err(|cause| self.hold(cause)),
            (_, cause) => Err(cause.cloned().unwrap_or_default()),
        }
    }

    /// Lets no further try start. Gives the first cause that was given.
    pub fn hold(&self, cause: impl Into<Pause>) -> Pause {
        let first = self.pause.get_or_init(|| cause.into()).clone();
        self.paused.cancel();
        first
    }

    pub fn is_held(&self) -> bool {
        self.pause.get().is_some()
    }

    /// Ends early if the run pauses.
    pub async fn sleep(&self, time: Duration) {
        tokio::time::timeout(time, self.paused.cancelled()).await.ok();
    }

    /// Lets no try start before the renewal. Says whether this begins a wait.
    pub fn wait_for_quota(&self, renewal: Timestamp) -> bool {
        let is_new = !self.is_waiting_for_quota();
        let renewal = renewal.max(Timestamp::now());
        let mut until = locked(&self.quota_renewal);
        *until = (*until).max(renewal.checked_add(QUOTA_MARGIN).ok());
        is_new
    }

    pub fn is_waiting_for_quota(&self) -> bool {
        locked(&self.quota_renewal).is_some_and(|until| Timestamp::now() < until)
    }

    pub fn note_answer(&self, request: &AgentRequest, began: Instant) {
        let mut answered = locked(&self.answered);
        let latest = answered.entry(destination(request)).or_insert(began);
        *latest = began.max(*latest);
    }

    /// Whether the same model has answered a try that began after this moment.
    pub fn has_answered_since(&self, request: &AgentRequest, moment: Instant) -> bool {
        locked(&self.answered).get(&destination(request)).is_some_and(|began| *began > moment)
    }
}

fn destination(request: &AgentRequest) -> Destination {
    [&request.backend, &request.provider, &request.model].map(Clone::clone)
}
