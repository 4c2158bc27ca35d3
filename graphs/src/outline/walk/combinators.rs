//! `parallel`, `pipeline` and `race`.

use super::Walker;
use super::calls::Arguments;
use super::combine::indexes;
use super::promises::{promise_with, tickets};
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
        for Part { times, mut title, value } in parts {
            if title.is_empty() && list.as_list().is_none() {
                title = self.each_title(None, list_span);
            }
            let (lane, result) = self.lane(title, times.clone(), |this| each(this, &value));
            lanes.push(lane);
            // A lane that throws gives null.
            results.push(Part::many(times, result.vague_or_null()));
        }
        let item = self.group(kind, span, lanes);
        let results = self.list(results);
        self.promise(results, item)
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
        promise_with(promise.content(), tickets(&promise).to_vec())
    }

    pub(super) fn pipeline(&mut self, arguments: &Arguments, span: Span) -> Value {
        let (items, items_span) = arguments.get(0);
        // A spread among the arguments stands for any number of stages.
        let stages = arguments.values.get(1..).filter(|it| !it.is_empty() || !arguments.is_spread);
        let stages = stages.unwrap_or(&arguments.values);
        let over = self.each_title(stages.first().and_then(|it| self.parameter(it)), items_span);
        let (mut rows, mut item) = (self.rows(&items, items_span), None);
        for (index, Part { times, value, .. }) in indexes(&rows).into_iter().zip(&mut rows) {
            let mut runs = if arguments.is_spread { Amount::any() } else { times.clone() };
            let (mut lanes, mut previous) = (Vec::new(), value.clone());
            for stage in stages.iter().filter(|stage| stage.as_object().is_none()) {
                let given = [previous, value.clone(), index.clone()];
                let title = format!("stage {}", lanes.len() + 1);
                let (lane, result) = self.call_in_lane(title, runs.clone(), stage, &given, span);
                lanes.push(lane);
                previous = result;
                if self.plan.dialect == Dialect::ClaudeCode {
                    runs = runs.or_fewer();
                }
            }
            item = self.group(Kind::Pipeline { over: over.clone() }, span, lanes);
            *value = previous.vague_or_null();
        }
        let results = self.list(rows);
        self.promise(results, item)
    }
}

impl Value {
    fn vague_or_null(&self) -> Self {
        Self { text: self.wording(), ..self.content() }
    }
}
