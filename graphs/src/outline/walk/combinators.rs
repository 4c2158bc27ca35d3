//! `parallel`, `pipeline` and `race`.

use super::Walker;
use super::calls::Arguments;
use super::value::{Part, Value};
use crate::outline::{Amount, Kind};
use crate::plan::{Dialect, Span};

impl Walker<'_, '_> {
    /// Gives each part of a list a lane. The result is a promise of the lanes' values.
    pub(super) fn fan_out(
        &mut self,
        kind: Kind,
        list: &Value,
        list_span: Span,
        span: Span,
        mut each: impl FnMut(&mut Self, &Value) -> Value,
    ) -> Value {
        let parts = self.parts(list, list_span);
        let (mut lanes, mut results) =
            (Vec::with_capacity(parts.len()), Vec::with_capacity(parts.len()));
        let has_holes = list.as_list().is_some_and(|list| list.has_holes);
        for Part { times, mut title, value } in parts {
            if title.is_empty() && list.as_list().is_none() {
                title = self.each_title(None, list_span);
            }
            let runs = if has_holes { times.or_fewer() } else { times.clone() };
            let (lane, result) = self.lane(title, runs, |this| each(this, &value));
            lanes.push(lane);
            // A lane that throws gives null.
            results.push(Part { times, ..Part::one(result.vague_or_null()) });
        }
        let item = self.group(kind, span, lanes);
        let results = self.list(results);
        self.promise(results, item)
    }

    pub(super) fn parallel(&mut self, tasks: &Value, tasks_span: Span, span: Span) -> Value {
        self.fan_out(Kind::Parallel, tasks, tasks_span, span, |this, task| {
            this.call_and_wait(task, &[], span)
        })
    }

    pub(super) fn race(&mut self, arguments: &Arguments, span: Span) -> Value {
        let ((tasks, tasks_span), (options, _)) = (arguments.get(0), arguments.get(1));
        let signal = [Value::default()];
        let promise = self.fan_out(Kind::Race, &tasks, tasks_span, span, |this, task| {
            this.call_and_wait(task, &signal, span)
        });
        self.escape(&options);
        if options.carries.is_some() {
            self.escape(&promise);
        }
        promise.with_result(promise.content())
    }

    pub(super) fn pipeline(&mut self, arguments: &Arguments, span: Span) -> Value {
        let (items, items_span) = arguments.get(0);
        let width = self.length(&items, items_span);
        let has_holes = items.as_list().is_some_and(|list| list.has_holes);
        let times = match (arguments.is_spread, has_holes) {
            (true, _) => Amount::any(),
            (false, true) => width.or_fewer(),
            (false, false) => width.clone(),
        };
        let known = arguments.values.len()
            - if arguments.is_spread { 3.min(arguments.values.len()) } else { 0 };
        let stages = arguments
            .values
            .iter()
            .take(known.max(2))
            .skip(1)
            .filter(|stage| stage.as_object().is_none());
        let over = self.each_title(
            arguments.values.get(1).and_then(|stage| self.parameter(stage)),
            items_span,
        );
        let (mut lanes, mut previous) = (Vec::new(), items.element());
        for (index, stage) in stages.enumerate() {
            let given = [previous, items.element(), Value::default()];
            let may_have_ended = index > 0 && self.plan.dialect == Dialect::ClaudeCode;
            let runs = if may_have_ended { times.or_fewer() } else { times.clone() };
            let (lane, result) = self.lane(format!("stage {}", index + 1), runs, |this| {
                this.call_and_wait(stage, &given, span)
            });
            lanes.push(lane);
            previous = result;
        }
        let item = self.group(Kind::Pipeline { over }, span, lanes);
        let results = self.list_of(width, previous.vague_or_null());
        self.promise(results, item)
    }
}

impl Value {
    fn vague_or_null(&self) -> Self {
        Self { text: self.wording(), ..self.content() }
    }
}
