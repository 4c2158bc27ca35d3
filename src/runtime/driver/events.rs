//! What the script did in a turn.

use moonflow_graphs::plan::Plan;
use moonflow_vm::{Event, Failure, Frame, RequestId, Site, Turn};
use serde_json::Value;

use super::{Conclusion, Driver};
use crate::model::{LogEntry, LogKind};
use crate::store::Part;
use crate::store::journal::OUTPUT;

impl Driver<'_> {
    pub(super) fn on_turn(&mut self, Turn { events, end }: Turn) {
        self.parts.script.turn_ended();
        if self.conclusion.is_some() {
            return;
        }
        self.clock.begin_turn();
        let does_nothing = events.iter().all(|event| matches!(event, Event::Log { .. }));
        if let Some(mut timer) = self.fired.take().filter(|_| does_nothing && end.is_none()) {
            timer.journal.idle = true;
            self.parts.ledger.keep(&timer);
        }
        events.into_iter().for_each(|event| self.on_event(event));
        if let Some(end) = end {
            self.launch_held_writes();
            if let Some(masked) = end.iter().flatten().find_map(|output| self.masked(output)) {
                self.parts.ledger.keep_value(OUTPUT, Part::ShownResult, &masked);
            }
            self.stop(match end {
                Ok(output) => Conclusion::Completed(output),
                Err(failure) => Conclusion::Failed(self.mask(&describe(&failure))),
            });
        }
    }

    fn on_event(&mut self, event: Event) {
        match event {
            Event::Request(request) => self.on_request(request),
            Event::Cancel { id } => {
                if let Some(Some(call)) = self.awaited.remove(&id) {
                    self.cancel(call);
                }
            }
            Event::Log { site, message, details } => {
                self.log_at(site, LogKind::Script, &message, details);
            }
            Event::Phase { site, label } => {
                self.parts.ledger.totals.phase = Some(self.mask(&label));
                self.log_at(site, LogKind::Phase, &label, None);
            }
            Event::Verdict { site, passed, reason } => {
                let (reason, workflow) = (self.mask(&reason), self.plan_at(site).0);
                self.parts.ledger.totals.give_verdict(passed, &reason, workflow);
            }
            Event::BranchFailed { site, index, failure, cause } => {
                self.on_branch_failed(site, index, &failure, cause);
            }
            Event::Backlog { change } => {
                let waiting = &mut self.parts.ledger.totals.waiting_items;
                *waiting = waiting.saturating_add_signed(change);
            }
            Event::RaceWon { branch } => {
                let losers = self.failures.race_won(&branch);
                self.mark_mended(losers);
            }
            Event::WorkflowEnded { id, error } => self.on_workflow_ended(id, error),
        }
    }

    fn on_branch_failed(&mut self, site: Site, index: u32, why: &Failure, by: Option<RequestId>) {
        let cause = by.and_then(|request| self.failed_requests.get(&request)).copied();
        if let Some(id) = cause {
            // A race tells of its failures late, when a retry may have mended them.
            let Some(call) = self.failed.get_mut(&id) else { return };
            call.journal.broke_branch = true;
            self.parts.ledger.keep(call);
        }
        self.failures.branch_failed(cause);
        if cause.and_then(|id| self.failed.get(&id)).is_none_or(|call| call.agent.is_none()) {
            let at = why.stack.first().map(|top| format!(" at {}", place(top))).unwrap_or_default();
            let message = format!("item {index} failed{at}: {}", why.message.trim_end());
            self.log_at(site, LogKind::BranchFailed, &message, None);
        }
    }

    fn on_workflow_ended(&mut self, id: RequestId, error: Option<String>) {
        let Some(name) = self.sub_workflows.get(&id).map(|sub| sub.name.clone()) else { return };
        match error {
            Some(error) => self.log(LogKind::Warning, &format!("workflow {name} failed: {error}")),
            None => self.log(LogKind::Note, &format!("workflow {name} ended")),
        }
    }

    /// The sub-workflow that a site is in, if any, and its plan.
    pub(super) fn plan_at(&self, site: Site) -> (Option<String>, &Plan) {
        match site.workflow.and_then(|id| self.sub_workflows.get(&id)) {
            Some(sub) => (Some(sub.name.clone()), &sub.plan),
            None => (None, &self.parts.plan),
        }
    }

    pub fn log(&mut self, kind: LogKind, message: &str) {
        self.log_at(Site::default(), kind, message, None);
    }

    fn log_at(&mut self, site: Site, kind: LogKind, message: &str, details: Option<Value>) {
        let entry = LogEntry {
            time: self.clock.now_ms(),
            kind,
            message: self.mask(message),
            details: details.map(|details| self.masked(&details).unwrap_or(details)),
            workflow: self.plan_at(site).0,
            node: site.node.map(|node| node.index() as u32),
        };
        self.parts.ledger.log(entry);
    }

    pub(super) fn mask(&self, text: &str) -> String {
        self.parts.secrets.mask(text).into_owned()
    }

    /// A copy with its secrets masked, if it has any.
    pub(super) fn masked(&self, value: &Value) -> Option<Value> {
        let secrets = &self.parts.secrets;
        let has_secret = |text: &str| matches!(secrets.mask(text), std::borrow::Cow::Owned(_));
        any_text(value, &has_secret).then(|| map_text(value, &|text| self.mask(text)))
    }
}

fn any_text(value: &Value, holds: &impl Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => holds(text),
        Value::Array(items) => items.iter().any(|item| any_text(item, holds)),
        Value::Object(fields) => fields.values().any(|field| any_text(field, holds)),
        _ => false,
    }
}

fn map_text(value: &Value, change: &impl Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => change(text).into(),
        Value::Array(items) => items.iter().map(|item| map_text(item, change)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, field)| (name.clone(), map_text(field, change))).collect()
        }
        other => other.clone(),
    }
}

/// The message, the line at fault, and the stack.
fn describe(Failure { message, stack }: &Failure) -> String {
    let line =
        stack.first().map(|top| format!("{:>5} | {}", top.position.line, top.line_text.trim()));
    let frames = stack.iter().map(|frame| match frame.function.as_str() {
        "" => format!("    at {}", place(frame)),
        function => format!("    at {function} ({})", place(frame)),
    });
    std::iter::once(message.clone()).chain(line).chain(frames).collect::<Vec<_>>().join("\n")
}

fn place(frame: &Frame) -> String {
    format!("{}:{}:{}", frame.file, frame.position.line, frame.position.column)
}
