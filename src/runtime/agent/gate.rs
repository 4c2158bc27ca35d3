//! Lets agents through in the order they came, as many at once as the provider will take.

use std::sync::{Mutex, MutexGuard};

use tokio::sync::{AcquireError, Semaphore, SemaphorePermit};

use crate::project::locked;

/// Calls that must succeed, for each open slot, before another slot is tried.
const SUCCESSES_PER_SLOT: usize = 2;

pub struct Gate {
    slots: Semaphore,
    state: Mutex<State>,
}

struct State {
    widest: usize,
    width: usize,
    /// Slots that are to close as soon as their holders leave.
    owed: usize,
    successes: usize,
}

/// The right to make one try.
pub struct Slot<'a> {
    gate: &'a Gate,
    permit: Option<SemaphorePermit<'a>>,
}

impl Gate {
    pub fn new(concurrency: usize) -> Self {
        let width = concurrency.max(1);
        let state = Mutex::new(State { widest: width, width, owed: 0, successes: 0 });
        Self { slots: Semaphore::new(width), state }
    }

    pub async fn enter(&self) -> Result<Slot<'_>, AcquireError> {
        Ok(Slot { gate: self, permit: Some(self.slots.acquire().await?) })
    }

    /// Calls that are under way go on, however narrow it becomes.
    pub fn resize(&self, concurrency: usize) {
        let mut state = self.state();
        state.widest = concurrency.max(1);
        self.set_width(&mut state, concurrency.max(1));
    }

    fn set_width(&self, state: &mut State, width: usize) {
        let (opening, closing) =
            (width.saturating_sub(state.width), state.width.saturating_sub(width));
        let forgiven = opening.min(state.owed);
        self.slots.add_permits(opening - forgiven);
        state.owed = state.owed - forgiven + closing - self.slots.forget_permits(closing);
        (state.width, state.successes) = (width, 0);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }
}

impl Slot<'_> {
    /// The provider refused this call, so it takes at most the others that are in flight. Gives
    /// the new width if it changed.
    pub fn rate_limited(&self) -> Option<usize> {
        let mut state = self.gate.state();
        let in_flight = state.width + state.owed - self.gate.slots.available_permits();
        let width = in_flight.saturating_sub(1).clamp(1, state.width);
        let has_changed = width < state.width;
        self.gate.set_width(&mut state, width);
        has_changed.then_some(width)
    }

    pub fn succeeded(&self) {
        let mut state = self.gate.state();
        state.successes += 1;
        if state.width == state.widest || state.successes < state.width * SUCCESSES_PER_SLOT {
            return;
        }
        let wider = state.width + 1;
        self.gate.set_width(&mut state, wider);
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut state = self.gate.state();
        if let Some(permit) = self.permit.take()
            && state.owed > 0
        {
            state.owed -= 1;
            permit.forget();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn take_all(gate: &Gate) -> Vec<Slot<'_>> {
        std::iter::from_fn(|| gate.enter().now_or_never()?.ok()).collect()
    }

    #[test]
    fn it_narrows_to_the_calls_that_were_not_refused_and_widens_again() {
        let gate = Gate::new(8);
        let mut slots = take_all(&gate);
        assert_eq!(slots.len(), 8);
        for refused in slots.drain(2..) {
            refused.rate_limited();
        }
        drop(slots);
        assert_eq!(take_all(&gate).len(), 2);
        for _ in 0..200 {
            take_all(&gate)[0].succeeded();
        }
        assert_eq!(take_all(&gate).len(), 8);
    }

    #[test]
    fn it_never_closes() {
        let gate = Gate::new(3);
        for _ in 0..3 {
            take_all(&gate).swap_remove(0).rate_limited();
        }
        assert_eq!(take_all(&gate).len(), 1);
    }
}
