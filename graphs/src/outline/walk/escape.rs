//! What becomes of functions that the walk cannot follow to their calls.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Walker;
use super::calls::Arguments;
use super::value::{Callable, Shape, Value};
use crate::outline::{Amount, Kind, Lane, Touch, descend, for_each_mut};
use crate::plan::Span;
use crate::words::excerpt;

impl Walker<'_, '_> {
    /// Hands a value to code that may call the functions in it, at any time and any number of times.
    pub(super) fn escape(&mut self, value: &Value) {
        let escaped = &mut self.escaped;
        for callable in self.callables.search(value.carries, |part| escaped.insert(part)) {
            self.run_unseen(callable, value);
        }
    }

    fn run_unseen(&mut self, callable: Callable, beside: &Value) {
        let (name, span) = self.describe(callable);
        if callable == Callable::Context {
            return self.lose_track("a primitive that is picked at run time", span);
        }
        let unknown = Arguments::unknown(beside.derive(Shape::Unknown));
        let (launches, is_dead) = (self.shared.launches, std::mem::take(&mut self.here.is_dead));
        let (mut lane, ()) = self.lane("", Amount::any(), |this| {
            let result = this.invoke_one(callable, &unknown, span);
            let result = this.wait_for(&result);
            this.escape(&result);
        });
        self.here.is_dead = is_dead;
        // It escapes only once, perhaps in a lane that is ruled out, so its item cannot count it.
        self.shared.doubts.unbounded |= self.shared.launches != launches;
        if let Some(Kind::Call { name }) = lane.items.first_mut().map(|item| &mut item.kind) {
            name.clear();
        }
        self.group(Kind::Unfollowed { name }, span, vec![lane]);
    }

    /// Notes that anything may happen here.
    pub(super) fn lose_track(&mut self, name: &str, span: Span) {
        self.shared.effects += 1;
        self.shared.launches += 1;
        self.shared.doubts.unbounded = true;
        self.emit(Kind::Unfollowed { name: name.to_owned() }, span, Vec::new());
    }

    /// Notes that a value is kept where code that the walk has already passed may find it.
    pub(super) fn store(&mut self, value: &Value) {
        if self.goes_row_by_row() {
            // Later, a function would see only the last row.
            return self.escape(value);
        }
        let seen = &mut self.seen_stored;
        for callable in self.callables.search(value.carries, |part| seen.insert(part)) {
            self.stored.push(callable);
            if let Callable::Closure(closure) = callable {
                self.closures[closure].is_stored = true;
            }
        }
    }

    /// Calls a value that may be any of the functions that it carries, or something else.
    pub(super) fn invoke_unknown(
        &mut self,
        callee: &Value,
        arguments: &Arguments,
        span: Span,
    ) -> Value {
        let (mut seen, shared) = (FxHashSet::default(), &mut *self.shared);
        let candidates = self.callables.search(callee.carries, |part| {
            shared.spend(1);
            shared.steps_left > 0 && seen.insert(part)
        });
        self.gave_up |= self.shared.steps_left == 0 && callee.carries.is_some();
        let given = self.blend(&arguments.values);
        let mut result = self.blend([callee, &given]).derive(Shape::Unknown);
        let mut lanes: Vec<Lane> = Vec::new();
        for &callable in &candidates {
            let title = match self.describe(callable) {
                (name, span) if name.is_empty() => {
                    format!("if it is the function on line {}", self.plan.source.line(span.start))
                }
                (name, _) => format!("if it is {name}"),
            };
            let (lane, value) = self.lane(title, Amount::exactly(1), |this| {
                let value = this.invoke_one(callable, arguments, span);
                this.hand_over(value)
            });
            lanes.extend((!lane.items.is_empty()).then_some(lane));
            result = self.absorb(result, &value);
        }
        match lanes.len() {
            1 => {
                let only = Lane { times: Amount::between(0, Some(1)), ..lanes.remove(0) };
                self.nameless_call(span, only);
            }
            _ => self.optional(lanes, span),
        }
        self.escape(&Value { sources: result.sources, ..given });
        result
    }

    /// Its name, which may be empty, and its place.
    fn describe(&self, callable: Callable) -> (String, Span) {
        let here = self.plan.node(self.here.node).span;
        match callable {
            Callable::Context => ("a primitive".to_owned(), here),
            Callable::Primitive(primitive) => (primitive.name().to_owned(), here),
            Callable::Closure(closure) => {
                let function = self.function_of(closure);
                (excerpt(&function.name.lossy(), 40), function.span)
            }
        }
    }

    /// Adds what the stored functions may do, since the walk may not have met all their calls.
    pub(super) fn account_for_the_stored(&mut self) {
        while !self.stored.is_empty() {
            for callable in BTreeSet::from_iter(self.stored.drain(..)) {
                match callable {
                    Callable::Closure(closure) if self.closures[closure].was_entered => {
                        self.called_unseen.insert(closure);
                        let (doubts, closure) = (&mut self.shared.doubts, &self.closures[closure]);
                        doubts.stored_launches |= closure.launches_agents;
                        doubts.stored_effects |= closure.has_effects;
                    }
                    _ => self.run_unseen(callable, &Value::default()),
                }
            }
        }
    }

    /// A function that calls itself or was stored may be given other options than those that the
    /// walk met. So it is followed once more, with arguments of which nothing is known.
    pub(super) fn widen_access(&mut self) {
        let mut closures = std::mem::take(&mut self.called_unseen);
        closures.retain(|&closure| self.closures[closure].launches_agents);
        let doubts = std::mem::take(&mut self.shared.doubts);
        let unknown = Arguments::unknown(Value::default());
        let (unseen, ()) = self.collect(|this| {
            for closure in closures {
                this.invoke_one(Callable::Closure(closure), &unknown, Span::default());
            }
        });
        self.shared.doubts = doubts;
        let mut touches = FxHashMap::<_, BTreeSet<Touch>>::default();
        for item in descend(&unseen).filter(|item| item.launches()) {
            let agent = item.effect().and_then(|effect| effect.agent.as_ref());
            let own = agent.map_or(&[Touch::Unknown][..], |agent| &agent.touches);
            touches.entry(agent.map(|_| item.node)).or_default().extend(own);
        }
        for_each_mut(&mut self.items, |item| {
            if let Kind::Effect(effect) = &mut item.kind
                && let Some((agent, more)) =
                    effect.agent.as_mut().zip(touches.get(&Some(item.node)))
            {
                agent.touches.extend(more);
                agent.is_read_only &= !more.contains(&Touch::AgentTools);
            }
        });
        if self.gave_up {
            self.lose_track("calls that nest too deeply or too often", Span::default());
        } else if touches.contains_key(&None) {
            self.lose_track("the arguments of some calls", Span::default());
        }
    }
}
