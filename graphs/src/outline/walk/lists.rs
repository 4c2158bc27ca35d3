//! The methods of lists.

use super::Walker;
use super::calls::Arguments;
use super::combine::indexes;
use super::facts::FILLING;
use super::number::Number;
use super::value::{Callable, List, Part, Shape, Value};
use crate::outline::{Amount, Kind};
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
        let is_standard = match receiver.shape {
            Shape::List(_) => true,
            Shape::Unknown | Shape::Promise(..) => !self.facts.own_methods.contains(name),
            _ => false,
        };
        if !is_standard || self.facts.changed_fields.contains(name) {
            return None;
        }
        let (span, (first, _)) = (source.span, arguments.get(0));
        let visit = |this: &mut Self, how_many: fn(&Amount) -> Amount| {
            let title = this.each_title(this.parameter(&first), span);
            this.for_each(receiver, span, &title, &first, how_many)
        };
        Some(match name {
            "then" | "catch" | "finally" if !arguments.is_spread => {
                self.chained(receiver, name, &arguments.values, span)
            }
            "map" | "flatMap" => {
                let parts = visit(self, Amount::clone);
                let mapped = self.list(parts);
                if name == "map" { mapped } else { self.flatten(&mapped, span) }
            }
            "flat" if arguments.values.is_empty() => self.flatten(receiver, span),
            "filter" => {
                let tests = visit(self, Amount::clone);
                self.filter(receiver, span, &tests)
            }
            "forEach" => {
                visit(self, Amount::clone);
                Shape::Undefined.into()
            }
            "some" | "every" | "find" | "findIndex" | "findLast" | "findLastIndex" => {
                let tests = visit(self, Amount::or_fewer);
                self.blend([receiver].into_iter().chain(tests.iter().map(|test| &test.value)))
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
                if first.carries.is_some() {
                    self.escape(&first);
                    self.escape(receiver);
                }
                self.some_of(receiver, span, Amount::clone)
            }
            "concat" if receiver.as_list().is_some_and(|list| !list.may_be_text) => {
                let all = [receiver].into_iter().chain(&arguments.values);
                let nested = self.list(all.cloned().map(Part::one).collect());
                self.flatten(&nested, span)
            }
            // An iterator that is kept may be part used, or outlive a change.
            "entries" | "keys" | "values" if receiver.as_list().is_some() => {
                if self.iterated != Some(call_span) {
                    return Some(receiver.content());
                }
                let mut rows = self.rows(receiver, span);
                for (index, Part { value, .. }) in indexes(&rows).into_iter().zip(&mut rows) {
                    *value = match name {
                        "entries" => self.list(vec![Part::one(index), Part::one(value.clone())]),
                        _ => receiver.content(),
                    };
                }
                self.list(rows)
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
        self.function_of(closure).parameters.first().map(|it| &it.target)
    }

    /// Calls back for the elements, and gives the results. A callback that gives promises starts
    /// them all at once.
    pub(super) fn for_each(
        &mut self,
        list: &Value,
        span: Span,
        title: &str,
        callback: &Value,
        how_many: fn(&Amount) -> Amount,
    ) -> Vec<Part> {
        let mut rows = self.rows(list, span);
        for (index, row) in indexes(&rows).into_iter().zip(&mut rows) {
            let given = [row.value.clone(), index, list.content()];
            let (lane, result) = self.lane(title, how_many(&row.times), |this| {
                let result = this.call_back(callback, &given, span);
                this.hand_over(result)
            });
            let is_promise = matches!(result.shape, Shape::Promise(..));
            let kind = if is_promise { Kind::Parallel } else { Kind::Loop };
            let item = self.group(kind, span, vec![lane]);
            (row.title, row.value) = (title.to_owned(), self.reissue(result, item));
        }
        rows
    }

    fn filter(&mut self, list: &Value, span: Span, tests: &[Part]) -> Value {
        let kept = if self.goes_row_by_row() {
            let rows = self.rows(list, span).into_iter().zip(tests);
            let kept = rows.filter_map(|(row, test)| match test.value.is_truthy() {
                Some(passes) => passes.then_some(row),
                None => Some(Part::many(row.times.or_fewer(), row.value)),
            });
            self.list(kept.collect())
        } else {
            self.some_of(list, span, Amount::or_fewer)
        };
        let tested = self.blend(tests.iter().map(|test| &test.value));
        self.absorb(kept, &tested.derive(Shape::Unknown))
    }

    fn flatten(&mut self, nested: &Value, span: Span) -> Value {
        let mut parts = Vec::new();
        for outer in self.parts(nested, span) {
            let inner = self.shared_value(outer.value.clone());
            match &inner.shape {
                Shape::List(_) => {
                    for Part { times, title, value } in self.parts(&inner, span) {
                        let title = format!("{}, {title}", outer.title);
                        parts.push(Part {
                            times: outer.times.times(&times),
                            title: title.trim_matches([',', ' ']).to_owned(),
                            value: value.without_tickets(),
                        });
                    }
                }
                Shape::Callable(_) | Shape::Object(_) | Shape::String(_) | Shape::Number(_) => {
                    parts.push(outer)
                }
                _ => parts.push(Part { times: Amount::any(), value: inner.content(), ..outer }),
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
        let length = self.length(list, span);
        let keeps_rows = self.goes_row_by_row() && how_many(&length) == length;
        if parts.len() > 1 && list.carries.is_none() && !keeps_rows {
            parts = vec![Part::many(length, list.element())];
        }
        let is_exact = parts.len() == 1 || keeps_rows;
        for part in &mut parts {
            let times = how_many(&part.times);
            (part.times, part.value) =
                (if is_exact { times } else { times.or_fewer() }, part.value.without_tickets());
        }
        if keeps_rows && let [first, _, ..] = &mut parts[..] {
            // Every row is still there, but none at a known position.
            first.times = first.times.plus(&Amount::between(0, Some(1)));
        }
        Value { sources: list.sources, home: list.home, ..self.list(parts) }
    }

    /// The `size` of `slice(at, at + size)`.
    fn window(&mut self, call: &Call, arguments: &Arguments) -> Option<Amount> {
        let ExprKind::Binary { first, rest } = &call.argument(1)?.kind else { return None };
        let [(BinaryOp::Add, size)] = rest.as_slice() else { return None };
        let is_from_start = first.as_variable()? == call.argument(0)?.as_variable()?;
        let (Shape::Number(_), Shape::Number(size)) =
            (arguments.get(0).0.shape, self.glance(size).shape)
        else {
            return None;
        };
        size.whole().filter(|_| is_from_start)
    }

    fn slice(&mut self, list: &Value, span: Span, arguments: &Arguments) -> Value {
        let ((start, _), (end, end_span)) = (arguments.get(0), arguments.get(1));
        let from = if start.is_undefined() { Number::exactly(0.0) } else { start.to_number() };
        let is_end_known = matches!(&end.shape, Shape::Number(end) if end.low >= 0.0);
        let cap = if is_end_known && from.low >= 0.0 {
            Some(self.amount(&end, end_span, f64::floor))
        } else if end.is_undefined() && from.high < 0.0 && !from.may_be_nan {
            Some(Amount::between(0, Number::exactly(-from.low).counts(f64::ceil).1))
        } else {
            None
        };
        let is_exact = from.exact() == Some(0.0) && (is_end_known || end.is_undefined());
        let sliced = self.some_of(list, span, |times| {
            let capped = cap.as_ref().map_or(times.clone(), |cap| times.capped(cap));
            if is_exact { capped } else { capped.or_fewer() }
        });
        self.perhaps_text(list, sliced)
    }

    /// A slice of something unknown may be a string, so it is known only as something to iterate.
    pub(super) fn perhaps_text(&self, original: &Value, list: Value) -> Value {
        let may_be_text = original.as_list().is_none_or(|it| it.may_be_text);
        let Some(inner) = list.as_list().filter(|_| may_be_text) else { return list };
        let shape = Shape::List(List { may_be_text, ..List::clone(inner) }.into());
        Value { shape, text: original.wording(), ..list }
    }

    fn reduce(&mut self, list: &Value, span: Span, arguments: &Arguments) -> Value {
        let ((callback, _), (start, _)) = (arguments.get(0), arguments.get(1));
        let has_start = arguments.values.len() > 1;
        self.escape(&start);
        let (mut so_far, title) = (self.blend([&start, list]), self.each_title(None, span));
        for Part { times, value, .. } in self.rows(list, span) {
            let given = [so_far.clone(), value, Value::default(), list.content()];
            let times = if self.goes_row_by_row() && has_start { times } else { times.or_fewer() };
            let (lane, result) = self.call_in_lane(&title, times, &callback, &given, span);
            self.group(Kind::Loop, span, vec![lane]);
            self.escape(&result);
            so_far = self.blend([&so_far, &result]);
        }
        so_far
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
