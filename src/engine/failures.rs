//! Keeps count of the failures that a script has neither mended nor raced past.

use std::collections::{BTreeMap, HashMap};

use crate::model::{Branch, Call, CallId, CallState, Fault, Integrity};

struct Failed {
    branch: Branch,
    what: What,
    broken_branches: u32,
}

enum What {
    Agent(Option<Fault>),
    SkippedAgent,
}

#[derive(Default)]
pub struct Failures {
    agents: BTreeMap<CallId, Failed>,
    /// By key, the failures that no later call has taken up.
    unanswered: HashMap<String, Vec<CallId>>,
    /// The failures that each call would mend by succeeding.
    retries: HashMap<CallId, Vec<CallId>>,
    counts: Integrity,
}

impl Failures {
    pub fn integrity(&self) -> Integrity {
        self.counts
    }

    /// Makes a call the retry of one failure with its key. Items of one combinator that happen to
    /// ask the same thing are no retries of each other.
    pub fn asked(&mut self, call: CallId, key: &str, branch: &Branch) {
        let Some(waiting) = self.unanswered.get_mut(key) else { return };
        let is_retry = |id| self.agents.get(id).is_some_and(|f| !f.branch.is_sibling_of(branch));
        if let Some(at) = waiting.iter().rposition(is_retry) {
            let failed = waiting.remove(at);
            let mut line = self.retries.remove(&failed).unwrap_or_default();
            line.push(failed);
            self.retries.insert(call, line);
        }
    }

    /// Notes a result that the script has been handed, and gives the failed calls that it mends.
    pub fn delivered(&mut self, call: &Call) -> Vec<CallId> {
        let Some(agent) = &call.agent else { return Vec::new() };
        let what = match call.state {
            CallState::Completed => return self.succeeded(call.id, agent.empty_output),
            CallState::Skipped => What::SkippedAgent,
            _ => What::Agent(agent.fault),
        };
        let failed = Failed { branch: call.journal.branch.clone(), what, broken_branches: 0 };
        count(&mut self.counts, &failed, 1);
        self.agents.insert(call.id, failed);
        self.unanswered.entry(call.journal.key.clone()).or_default().push(call.id);
        Vec::new()
    }

    pub fn used_stale_result(&mut self) {
        self.counts.stale_results += 1;
    }

    fn succeeded(&mut self, call: CallId, is_empty: bool) -> Vec<CallId> {
        self.counts.empty_output_agents += u32::from(is_empty);
        let mended = self.retries.remove(&call).unwrap_or_default();
        for failed in mended.iter().filter_map(|id| self.agents.remove(id)) {
            count(&mut self.counts, &failed, -1);
        }
        mended
    }

    /// `cause` is the call whose error ended it. If that is an agent, its retry mends both.
    pub fn branch_failed(&mut self, cause: Option<CallId>) {
        self.counts.failed_branches += 1;
        if let Some(failed) = cause.and_then(|call| self.agents.get_mut(&call)) {
            failed.broken_branches += 1;
        }
    }

    /// Forgets the agents that failed in the other items of the race that `winner` won, and gives them.
    pub fn race_won(&mut self, winner: &Branch) -> Vec<CallId> {
        let losers = self.agents.extract_if(.., |_, failed| failed.branch.is_rival_of(winner));
        losers
            .inspect(|(_, failed)| count(&mut self.counts, failed, -1))
            .map(|(id, _)| id)
            .collect()
    }
}

fn count(counts: &mut Integrity, failed: &Failed, sign: i32) {
    let add = |count: &mut u32, by: u32| *count = count.saturating_add_signed(sign * by as i32);
    add(&mut counts.failed_branches, failed.broken_branches);
    match failed.what {
        What::SkippedAgent => return add(&mut counts.skipped_agents, 1),
        What::Agent(Some(Fault::TimedOut)) => add(&mut counts.timed_out_agents, 1),
        What::Agent(Some(Fault::Truncated)) => add(&mut counts.output_truncated_agents, 1),
        What::Agent(Some(Fault::Schema)) => add(&mut counts.schema_failed_agents, 1),
        What::Agent(None) => {}
    }
    add(&mut counts.failed_agents, 1);
}
