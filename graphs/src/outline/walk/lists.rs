//! The methods of lists.

use super::Walker;
use super::calls::Arguments;
use super::facts::{FILLING, variable};
use super::number::Number;
use super::value::{Callable, List, Part, Shape, Value};
use crate::outline::{Amount, ItemId, Kind};
use crate::plan::{BinaryOp, Call, ExprKind, Pattern, Span};

impl<'a> Walker<'a, '_> {
    /// A method of a list or a promise. `None` if the receiver may have its own by that name.
    pub(super) fn method(
        &mut self,
        receiver: &Value,
        call: &Call,
        name: &str,
        arguments: &Arguments,
        call_span: Span,
    ) -> Option<Value> {
        let ExprKind::Member { object: source, .. } = &call.callee.kind else { return None };
        match receiver.shape {
            Shape::List(_) if !self.facts.changed_fields.contains(name) => {}
            Shape::Unknown | Shape::Promise(..)
                if !self.facts.own_methods.contains(name)
                    && !self.facts.changed_fields.contains(name) => {}
            _ => return None,
        }
        let (span, (first, _)) = (source.span, arguments.get(0));
        Some(match name {
            "then" | "catch" | "finally" => self.chained(receiver, name, &arguments.values, span),
            "map" => self.map(receiver, span, &first),
            "flatMap" => {
                let nested = self.map(receiver, span, &first);
                self.flatten(&nested, span)
            }
            "flat" if arguments.values.is_empty() => self.flatten(receiver, span),
            "forEach" => {
                self.for_each(receiver, span, &first, false);
                Shape::Undefined.into()
            }
            "filter" => {
                let (kept, _) = self.for_each(receiver, span, &first, false);
                let list = self.some_of(receiver, span, |times| times.or_fewer());
                Value { sources: self.shared.sources.union(list.sources, kept.sources), ..list }
            }
            "some" | "every" | "find" | "findIndex" | "findLast" | "findLastIndex" => {
                let (found, _) = self.for_each(receiver, span, &first, true);
                self.blend([receiver, &found])
            }
            "reduce" | "reduceRight" => self.reduce(receiver, span, arguments),
            "slice" => match self.window(call, arguments) {
                Some(size) => {
                    let batch = self.some_of(receiver, span, |all| all.capped(&size).or_fewer());
                    self.perhaps_text(receiver, batch)
                }
                None => self.slice(receiver, span, arguments),
            },
            "sort" | "toSorted" | "reverse" | "toReversed" => {
                self.escape(&first);
                self.escape(&if first.carries.is_some() {
                    receiver.clone()
                } else {
                    Value::default()
                });
                self.some_of(receiver, span, Amount::clone)
            }
            "concat" if receiver.as_list().is_some() => self.concat(receiver, span, arguments),
            "entries" | "keys" | "values" if receiver.as_list().is_some() => {
                // An iterator that is kept may be part used, or outlive a change.
                let length = self.length(receiver, span);
                match self.iterated == Some(call_span) {
                    true => self.list_of(length, receiver.content()),
                    false => receiver.content(),
                }
            }
            "fill" if receiver.as_list().is_some() && arguments.values.len() <= 1 => {
                self.fill(source, &first);
                let length = self.length(receiver, span);
                self.list_of(length, first)
            }
            "join" => self.joined(receiver, &first),
            "at" | "pop" | "shift" | "get" | "includes" | "indexOf" | "has" => {
                self.blend([receiver, &first])
            }
            _ if FILLING.contains(&name) => {
                arguments.values.iter().for_each(|value| self.fill(source, value));
                self.blend([receiver].into_iter().chain(&arguments.values))
            }
            _ => return None,
        })
    }

    /// The first parameter of a callback.
    pub(super) fn parameter(&self, callback: &Value) -> Option<&'a Pattern> {
        let Shape::Callable(Callable::Closure(closure)) = callback.shape else { return None };
        self.plan.function(self.closures[closure].function).parameters.first().map(|it| &it.target)
    }

    fn visits(&mut self, list: &Value, span: Span) -> Amount {
        let length = self.length(list, span);
        if list.as_list().is_some_and(|list| list.has_holes) { length.or_fewer() } else { length }
    }

    /// Calls back for each element. A callback that gives promises starts them all at once.
    fn for_each(
        &mut self,
        list: &Value,
        span: Span,
        callback: &Value,
        may_stop: bool,
    ) -> (Value, Option<ItemId>) {
        let visits = self.visits(list, span);
        let title = self.each_title(self.parameter(callback), span);
        let times = if may_stop { visits.or_fewer() } else { visits };
        self.call_each(
            title,
            times,
            callback,
            &[list.element(), Value::default(), list.content()],
            span,
        )
    }

    pub(super) fn call_each(
        &mut self,
        title: String,
        times: Amount,
        callback: &Value,
        arguments: &[Value],
        span: Span,
    ) -> (Value, Option<ItemId>) {
        let (lane, result) = self.lane(title, times, |this| {
            let result = this.call_back(callback, arguments, span);
            this.hand_over(result)
        });
        let kind =
            if matches!(result.shape, Shape::Promise(..)) { Kind::Parallel } else { Kind::Loop };
        let item = self.group(kind, span, vec![lane]);
        (self.reissue(result, item), item)
    }

    fn map(&mut self, list: &Value, span: Span, callback: &Value) -> Value {
        let (value, _) = self.for_each(list, span, callback, false);
        let title = self.each_title(self.parameter(callback), span);
        let times = self.length(list, span);
        let mapped = self.list(vec![Part { times, title, value }]);
        match list.as_list() {
            Some(list) if list.has_holes => mapped.with_holes(),
            _ => mapped,
        }
    }

    fn flatten(&mut self, nested: &Value, span: Span) -> Value {
        let mut parts = Vec::new();
        for outer in self.parts(nested, span) {
            let inner = self.shared_value(outer.value.clone());
            match &inner.shape {
                Shape::List(list) if !list.has_holes => {
                    let inside = |part: Part| Part {
                        times: outer.times.times(&part.times),
                        title: [outer.title.as_str(), &part.title]
                            .iter()
                            .filter(|it| !it.is_empty())
                            .copied()
                            .collect::<Vec<_>>()
                            .join(", "),
                        value: part.value.without_tickets(),
                    };
                    let within = self.parts_after(parts.len(), &inner, span);
                    parts.extend(within.into_iter().map(inside));
                }
                Shape::Callable(_) | Shape::Object(_) | Shape::String(_) | Shape::Number(_) => {
                    parts.push(outer)
                }
                _ => parts.push(Part {
                    times: Amount::any(),
                    title: outer.title,
                    value: inner.content(),
                }),
            }
        }
        self.list(parts)
    }

    /// A list of elements of another, in any order.
    pub(super) fn some_of(
        &mut self,
        list: &Value,
        span: Span,
        how_many: impl Fn(&Amount) -> Amount,
    ) -> Value {
        let mut parts = self.parts(list, span);
        if parts.len() > 1 && list.carries.is_none() {
            parts = vec![Part { times: self.length(list, span), ..Part::one(list.element()) }];
        }
        let is_alone = parts.len() == 1;
        for part in &mut parts {
            let times = how_many(&part.times);
            (part.times, part.value) =
                (if is_alone { times } else { times.or_fewer() }, part.value.without_tickets());
        }
        let result = Value { sources: list.sources, home: list.home, ..self.list(parts) };
        match list.as_list() {
            Some(list) if list.has_holes => result.with_holes(),
            _ => result,
        }
    }

    /// The `size` of `slice(at, at + size)`.
    fn window(&mut self, call: &Call, arguments: &Arguments) -> Option<Amount> {
        let ExprKind::Binary { first, rest } = &call.argument(1)?.kind else { return None };
        let [(BinaryOp::Add, size)] = rest.as_slice() else { return None };
        let is_from_start = variable(first)? == variable(call.argument(0)?)?;
        let (Shape::Number(_), Shape::Number(size)) =
            (arguments.get(0).0.shape, self.glance(size).shape)
        else {
            return None;
        };
        size.whole().filter(|_| is_from_start)
    }

    fn slice(&mut self, list: &Value, span: Span, arguments: &Arguments) -> Value {
        let ((start, _), (end, end_span)) = (arguments.get(0), arguments.get(1));
        let is_missing = |value: &Value| matches!(value.shape, Shape::Undefined);
        let from_start = is_missing(&start) || start.to_number().exact() == Some(0.0);
        let is_end_known = matches!(&end.shape, Shape::Number(end) if end.low >= 0.0);
        let cap = match (
            is_end_known && (from_start || start.to_number().low >= 0.0),
            is_missing(&end),
        ) {
            (true, _) => Some(self.amount(&end, end_span, f64::floor)),
            (false, true) if start.to_number().high < 0.0 && !start.to_number().may_be_nan => Some(
                Amount::between(0, Number::exactly(-start.to_number().low).counts(f64::ceil).1),
            ),
            _ => None,
        };
        let is_exact = from_start && (is_end_known || is_missing(&end));
        let sliced = self.some_of(list, span, |times| {
            let capped = cap.as_ref().map_or(times.clone(), |cap| times.capped(cap));
            if is_exact { capped } else { capped.or_fewer() }
        });
        self.perhaps_text(list, sliced)
    }

    /// A slice of something unknown may be a string, so it is known only as something to iterate.
    pub(super) fn perhaps_text(&self, original: &Value, list: Value) -> Value {
        match (original.as_list(), list.as_list()) {
            (None, Some(inner)) => Value {
                shape: Shape::List(List { may_be_text: true, ..List::clone(inner) }.into()),
                text: original.wording(),
                ..list
            },
            (Some(outer), Some(_)) if outer.may_be_text => {
                self.perhaps_text(&original.vague(), list)
            }
            _ => list,
        }
    }

    fn concat(&mut self, list: &Value, span: Span, arguments: &Arguments) -> Value {
        let all = [list].into_iter().chain(&arguments.values).cloned().map(Part::one).collect();
        let nested = self.list(all);
        let flat = self.flatten(&nested, span);
        if list.as_list().is_some_and(|list| list.may_be_text) { flat.content() } else { flat }
    }

    fn reduce(&mut self, list: &Value, span: Span, arguments: &Arguments) -> Value {
        let ((callback, _), (start, _)) = (arguments.get(0), arguments.get(1));
        self.escape(&start);
        let so_far = self.blend([&start, list]);
        let (title, times) = (self.each_title(None, span), self.visits(list, span).or_fewer());
        let (lane, result) = self.lane(title, times, |this| {
            this.call_and_wait(
                &callback,
                &[so_far.clone(), list.element(), Value::default(), list.content()],
                span,
            )
        });
        self.group(Kind::Loop, span, vec![lane]);
        self.escape(&result);
        self.blend([&so_far, &result])
    }

    /// Prompts are often written as a list of lines.
    fn joined(&mut self, list: &Value, separator: &Value) -> Value {
        let parts = list.as_list().map_or(&[][..], |list| &list.parts);
        let lines =
            parts.iter().take(32).map(|part| part.value.wording().unwrap_or_else(|| "{…}".into()));
        let text = lines.collect::<Vec<_>>().join(separator.as_str().unwrap_or(","));
        let is_written_out =
            parts.iter().any(|part| part.times.is(1) && part.value.wording().is_some());
        Value {
            text: is_written_out
                .then(|| crate::words::head(&text, super::wording::TEXT_BYTES).into()),
            ..list.derive(Shape::Unknown)
        }
    }
}
