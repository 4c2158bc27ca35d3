//! Promises, and which items are sure to finish.
//!
//! An item that starts something is not waited for until its [`Ticket`] is redeemed, by an `await`
//! that runs whenever the item does. A function or a lane that hands a promise on redeems its
//! tickets, and the item around it gets a new one.

use super::Walker;
use super::value::{Part, Shape, Ticket, Value};
use crate::outline::{Amount, ItemId, Kind, Lane, ON_ERROR, Wait};
use crate::plan::{Argument, Expr, ExprKind, Span};

pub fn tickets(value: &Value) -> &[Ticket] {
    match &value.shape {
        Shape::Promise(_, tickets) => tickets,
        _ => &[],
    }
}

pub fn promise_with(value: Value, tickets: Vec<Ticket>) -> Value {
    let value = value.resolved();
    Value { shape: Shape::Promise(value.clone().into(), tickets.into()), ..value.content() }
}

impl Walker<'_, '_> {
    /// A promise of what `item` gives.
    pub(super) fn promise(&mut self, value: Value, item: Option<ItemId>) -> Value {
        let (region, exits, effects) = (self.here.region, self.exits, self.shared.effects);
        item.into_iter().for_each(|item| self.note(item).wait = Wait::Unsure);
        let ticket = item.map(|item| Ticket { item, region, exits, effects, is_guarded: false });
        promise_with(value, Vec::from_iter(ticket))
    }

    pub(super) fn wait_for(&mut self, promise: &Value) -> Value {
        let latest = tickets(promise).iter().map(|ticket| ticket.effects).max();
        let wait = if latest == Some(self.shared.effects) { Wait::AtOnce } else { Wait::Later };
        for ticket in tickets(promise) {
            if (ticket.region, ticket.exits) == (self.here.region, self.exits) {
                self.note(ticket.item).wait =
                    if ticket.is_guarded { Wait::UnlessCaught } else { wait };
            }
        }
        promise.resolved()
    }

    /// Leaves waiting to whoever gets the value. See [`Self::reissue`].
    pub(super) fn hand_over(&mut self, value: Value) -> Value {
        self.wait_for(&value);
        value
    }

    /// If a promise was handed over inside `item`, makes `item` wait on it.
    pub(super) fn reissue(&mut self, value: Value, item: Option<ItemId>) -> Value {
        match (&value.shape, item) {
            (Shape::Promise(..), Some(_)) => self.promise(value, item),
            _ => value,
        }
    }

    /// `then`, `catch` and `finally`.
    pub(super) fn chained(
        &mut self,
        promise: &Value,
        name: &str,
        handlers: &[Value],
        span: Span,
    ) -> Value {
        let (on_value, on_error) = match name {
            "catch" => (None, handlers.first()),
            _ => (handlers.first(), handlers.get(1).filter(|_| name == "then")),
        };
        let (mut value, mut waiting) = (promise.resolved(), tickets(promise).to_vec());
        if let Some(handler) = on_value {
            let given = if name == "then" { value.clone() } else { Shape::Undefined.into() };
            let (lane, result) = self.call_in_lane("", Amount::exactly(1), handler, &[given], span);
            let item = self.nameless_call(span, lane);
            waiting.extend(tickets(&self.promise(Value::default(), item)));
            if name == "then" {
                value = if matches!(handler.shape, Shape::Callable(_)) {
                    result
                } else {
                    self.blend([&value, &result])
                };
            }
        }
        if let Some(handler) = on_error {
            let (once, error) = (Amount::exactly(1), [Value::default()]);
            let (lane, result) = self.call_in_lane(ON_ERROR, once, handler, &error, span);
            self.optional(vec![lane], span);
            value = self.join(&value, &result);
            waiting.iter_mut().for_each(|ticket| ticket.is_guarded = true);
        }
        promise_with(value, waiting)
    }

    pub(super) fn call_and_wait(
        &mut self,
        callee: &Value,
        arguments: &[Value],
        span: Span,
    ) -> Value {
        let result = self.call_back(callee, arguments, span);
        self.wait_for(&result)
    }

    pub(super) fn call_in_lane(
        &mut self,
        title: impl Into<String>,
        times: Amount,
        callee: &Value,
        arguments: &[Value],
        span: Span,
    ) -> (Lane, Value) {
        self.lane(title, times, |this| this.call_and_wait(callee, arguments, span))
    }

    /// Calls a function that may not get to run, or to finish.
    pub(super) fn call_perhaps(&mut self, callee: &Value, arguments: &[Value], span: Span) {
        let (lane, _) = self.call_in_lane("", Amount::between(0, Some(1)), callee, arguments, span);
        self.nameless_call(span, lane);
    }

    /// `Promise.all` and its relatives. The elements of a literal list are drawn side by side.
    pub(super) fn gather(&mut self, name: &str, list: &Expr) -> Value {
        let literal = match &list.kind {
            ExprKind::Array(items) => {
                items.iter().map(Option::as_ref).collect::<Option<Vec<&Argument>>>()
            }
            _ => None,
        };
        let Some(arguments) = literal else {
            let promises = self.evaluate(list);
            let parts = self.parts(&promises, list.span);
            return self.gathered(name, parts);
        };
        let (mut lanes, mut parts) = (Vec::new(), Vec::new());
        for Argument { value, spread } in arguments {
            let (items, element) = self.collect(|this| this.evaluate(value));
            lanes.push(Lane { title: String::new(), times: Amount::exactly(1), items });
            parts.extend(if *spread {
                self.parts(&element, value.span)
            } else {
                vec![Part::one(element)]
            });
        }
        self.group(Kind::Parallel, list.span, lanes);
        self.gathered(name, parts)
    }

    fn gathered(&mut self, name: &str, mut parts: Vec<Part>) -> Value {
        let mut waiting: Vec<_> =
            parts.iter().flat_map(|part| tickets(&part.value)).copied().collect();
        parts.iter_mut().for_each(|part| {
            part.value = if name == "all" { part.value.resolved() } else { part.value.content() }
        });
        let results = self.list(parts);
        match name {
            "all" => promise_with(results, waiting),
            "allSettled" => {
                waiting.iter_mut().for_each(|ticket| ticket.is_guarded = true);
                promise_with(results, waiting)
            }
            _ => promise_with(results.content(), Vec::new()),
        }
    }
}

impl Value {
    /// The same value, for a list that may have dropped it: awaiting it proves nothing.
    pub fn without_tickets(&self) -> Self {
        if tickets(self).is_empty() { self.clone() } else { promise_with(self.clone(), Vec::new()) }
    }
}
