//! Proves that functions which are written before a `let` or `const` only run after it.
//!
//! A function that is declared, or is the whole value of a `const`, is *dormant*: it cannot run
//! until its name is read. Time is counted in initialisations, in the order of the source.

use moonflow_graphs::plan::{Binding, BindingId};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct DeadZones {
    now: u32,
    initialised_at: FxHashMap<BindingId, u32>,
    /// Reads from code that may run as soon as it is reached, in order of time.
    reads: Vec<(BindingId, u32)>,
    /// What each dormant function reads of the function that holds it.
    dormant_reads: FxHashMap<BindingId, Vec<BindingId>>,
    /// A dormant function, and a binding that must be initialised before it wakes.
    needs: Vec<(BindingId, BindingId)>,
}

impl DeadZones {
    pub fn initialise(&mut self, binding: BindingId) {
        self.now += 1;
        self.initialised_at.insert(binding, self.now);
    }

    pub fn read(&mut self, binding: BindingId, dormant: Option<BindingId>) {
        match dormant {
            Some(function) => self.dormant_reads.entry(function).or_default().push(binding),
            None => self.reads.push((binding, self.now)),
        }
    }

    pub fn need(&mut self, dormant: BindingId, binding: BindingId) {
        self.needs.push((dormant, binding));
    }

    /// Marks the bindings that a dormant function may meet uninitialised.
    pub fn settle(&self, bindings: &mut [Binding]) {
        let mut first_read = vec![None; bindings.len()];
        let mut woken = Vec::new();
        for &(binding, time) in &self.reads {
            woken.push(binding);
            while let Some(binding) = woken.pop() {
                if first_read[binding.0 as usize].is_none() {
                    first_read[binding.0 as usize] = Some(time);
                    woken.extend(self.dormant_reads.get(&binding).into_iter().flatten());
                }
            }
        }
        for &(dormant, binding) in &self.needs {
            let ready = self.initialised_at.get(&binding).copied().unwrap_or(u32::MAX);
            if first_read[dormant.0 as usize].is_some_and(|wakes| wakes < ready) {
                bindings[binding.0 as usize].has_dead_zone = true;
            }
        }
    }
}
