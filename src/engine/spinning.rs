//! Notices a script that answers each refusal by asking again. Refusals are instant and free, so
//! no other limit would end its loop before the run's timeout.

use std::collections::HashMap;

use crate::model::{Call, CallKind, CallState};

const MOST_ROUNDS: u32 = 1000;

/// By item, so that the many items of one fan-out are not taken for a loop.
#[derive(Default)]
pub struct Spinning(HashMap<(CallKind, String), Rounds>);

#[derive(Default)]
struct Rounds {
    count: u32,
    /// The refusal that no call has followed yet.
    refusal: Option<String>,
}

impl Spinning {
    pub fn delivered(&mut self, call: &Call) {
        let is_refusal = match call.kind {
            CallKind::Agent => call.state != CallState::Completed && call.started_at.is_none(),
            CallKind::Ask => call.state == CallState::Failed,
            _ => return,
        };
        if is_refusal {
            self.0.entry(place(call)).or_default().refusal.clone_from(&call.error);
        } else if !self.0.is_empty() {
            self.0.remove(&place(call));
        }
    }

    /// Gives the reason to end the run, once there is one.
    pub fn asked(&mut self, call: &Call) -> Option<String> {
        let rounds = self.0.get_mut(&place(call))?;
        let refusal = rounds.refusal.take()?;
        rounds.count += 1;
        (rounds.count >= MOST_ROUNDS).then(|| {
            format!("The script kept asking after {MOST_ROUNDS} refusals in a row: {refusal}")
        })
    }
}

fn place(call: &Call) -> (CallKind, String) {
    (call.kind, call.journal.branch.items())
}
