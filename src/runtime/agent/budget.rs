//! Counts what a run's agents spend as they spend it, and says when they may go on.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;

use tokio::sync::Notify;

use super::tally::Tally;
use crate::engine::budget::{Appetite, reached};
use crate::model::{Limits, Pause, PauseCause, Spend, Usage};
use crate::project::locked;

pub const HOW_TO_PRICE: &str = "Give its price under [prices] in the settings, or use \
    --max-cost none, with --max-tokens if you want a limit";

pub struct Budget {
    state: Mutex<State>,
    /// The agent that is next to start holds this while it waits for room.
    front_of_queue: tokio::sync::Mutex<()>,
    changed: Notify,
    resume_command: String,
}

struct State {
    limits: Limits,
    /// By earlier attempts, and by this one's own agents.
    spend: Spend,
    /// Prices may have been set since an earlier attempt met an unknown one.
    unpriced_before: u32,
    /// What each try that is under way has spent, by its agent's number.
    at_work: HashMap<u32, Spend>,
    appetite: Appetite,
    own: Tally,
    above: Vec<Tally>,
    /// What this run has added to each tally above it.
    sent_up: Spend,
}

/// One try's place among those at work.
pub struct Account<'a> {
    budget: &'a Budget,
    agent: u32,
}

impl Budget {
    pub fn new(
        limits: Limits,
        spent: Spend,
        tally: PathBuf,
        resume_command: String,
    ) -> std::io::Result<Self> {
        let mut own = Tally::create(tally)?;
        own.set_limits(limits);
        own.add_spend(Spend { unpriced_calls: 0, ..spent });
        let state = State {
            limits,
            spend: spent,
            unpriced_before: spent.unpriced_calls,
            at_work: HashMap::new(),
            appetite: Appetite::default(),
            own,
            above: Tally::inherited()?,
            sent_up: Spend::default(),
        };
        let (front_of_queue, changed) = Default::default();
        Ok(Self { state: Mutex::new(state), front_of_queue, changed, resume_command })
    }

    /// Of all attempts, with the runs that agents have started.
    pub fn spend(&self) -> Spend {
        locked(&self.state).total()
    }

    pub fn limits(&self) -> Limits {
        locked(&self.state).limits
    }

    pub fn set_limits(&self, limits: Limits) {
        let mut state = locked(&self.state);
        state.own.catch_up();
        state.own.set_limits(limits);
        state.limits = limits;
        self.changed.notify_waiters();
    }

    /// Whether this run or one above it has a limit that needs prices.
    pub fn counts_dollars(&self) -> bool {
        locked(&self.state).counts_dollars()
    }

    /// How many agents nested runs have been refused since this was last asked.
    pub fn take_nested_refusals(&self) -> u32 {
        let own = &mut locked(&self.state).own;
        own.catch_up();
        std::mem::take(&mut own.refused_to_others)
    }

    /// Why no further turn may start, if that is so.
    pub fn refusal(&self) -> Option<Pause> {
        locked(&self.state).refusal(&self.resume_command)
    }

    /// Waits until what is left is likely to cover one more agent. The error is why the run pauses.
    pub async fn admit(&self, agent: u32) -> Result<Account<'_>, Pause> {
        let _front = self.front_of_queue.lock().await;
        loop {
            let changed = self.changed.notified();
            {
                let mut state = locked(&self.state);
                if let Some(refusal) = state.refusal(&self.resume_command) {
                    return Err(refusal);
                }
                if state.has_room() {
                    state.at_work.insert(agent, Spend::default());
                    return Ok(Account { budget: self, agent });
                }
            }
            changed.await;
        }
    }

    /// Counts a call's first try against `--max-agents`. The engine keeps that limit while no
    /// other run draws on it.
    pub fn launch(&self) -> Result<(), String> {
        let mut state = locked(&self.state);
        if !state.own.launch() && state.own.others.nested_agents > 0 {
            let (most, resume) = (state.limits.max_agents, &self.resume_command);
            return Err(format!(
                "With the runs that its agents started, the run has reached --max-agents {most}. \
                 To go on: {resume}"
            ));
        }
        // The outermost is asked last, so that it counts no launch that another has refused.
        match state.above.iter_mut().rev().all(Tally::launch) {
            true => Ok(()),
            false => Err("The run above this one has reached its --max-agents.".into()),
        }
    }
}

pub fn pause_at_limit(limits: &Limits, spend: Spend, resume: &str) -> Option<Pause> {
    let (what, flags) = (reached(limits, spend)?, limits.flags_to_go_on(spend));
    let words = format!("The run {what}. To go on: {resume}{flags}");
    Some(Pause { cause: PauseCause::Spending, ..words.into() })
}

impl State {
    fn add(&mut self, more: Spend) {
        self.spend += more;
        self.sent_up += more;
        self.above.iter_mut().chain([&mut self.own]).for_each(|tally| tally.add_spend(more));
    }

    fn total(&mut self) -> Spend {
        self.own.catch_up();
        let mut total = self.spend;
        total += self.own.others;
        total
    }

    /// The limits of each run above this one, and what counts against them.
    fn above(&mut self) -> impl Iterator<Item = (Limits, Spend)> {
        let sent_up = self.sent_up;
        self.above.iter_mut().filter_map(move |tally| {
            tally.catch_up();
            let mut spend = tally.others;
            spend += sent_up;
            Some((tally.limits?, spend))
        })
    }

    fn counts_dollars(&mut self) -> bool {
        self.limits.max_cost.is_some() || self.above().any(|(limits, _)| limits.max_cost.is_some())
    }

    fn refusal(&mut self, resume: &str) -> Option<Pause> {
        let spend = self.total();
        if let Some(pause) = pause_at_limit(&self.limits, spend, resume) {
            return Some(pause);
        }
        if spend.unpriced_calls > self.unpriced_before && self.counts_dollars() {
            return Some(
                format!("--max-cost cannot be kept, as a model's cost is unknown. {HOW_TO_PRICE}.")
                    .into(),
            );
        }
        let what = self.above().find_map(|(limits, spend)| reached(&limits, spend))?;
        Some(format!("The run above this one {what}.").into())
    }

    fn has_room(&mut self) -> bool {
        let mut all = vec![(self.limits, self.total())];
        all.extend(self.above());
        all.retain(|(limits, _)| limits.max_cost.is_some() || limits.max_tokens.is_some());
        all.iter().all(|(limits, spend)| {
            let at_work: Vec<Spend> = self.at_work.values().copied().collect();
            self.appetite.leaves_room(limits, *spend, &at_work)
        })
    }
}

impl Account<'_> {
    /// Takes the try's usage so far.
    pub fn count(&self, usage: &Usage) {
        let now = Spend { unpriced_calls: 0, ..Spend::of(usage) };
        let mut state = locked(&self.budget.state);
        let before = state.at_work.insert(self.agent, now).unwrap_or_default();
        if now != before {
            let tokens = now.tokens.saturating_sub(before.tokens);
            state.add(Spend { tokens, known_cost: now.known_cost - before.known_cost, ..now });
            self.budget.changed.notify_waiters();
        }
    }

    /// Takes the whole try's usage, and that of the call's earlier tries. Only now is its cost
    /// known to be unknown, since a program may report it last.
    pub fn settle(&self, usage: &Usage, earlier: &Usage) {
        self.count(usage);
        if Spend::of(usage).unpriced_calls > Spend::of(earlier).unpriced_calls {
            locked(&self.budget.state).add(Spend { unpriced_calls: 1, ..Spend::default() });
        }
    }
}

impl Drop for Account<'_> {
    fn drop(&mut self) {
        let mut state = locked(&self.budget.state);
        let spent = state.at_work.remove(&self.agent).unwrap_or_default();
        state.appetite.learn(spent);
        self.budget.changed.notify_waiters();
    }
}
