//! Puts what the script did in a turn into the engine's terms.

use std::collections::BTreeSet;
use std::sync::Arc;

use moonflow_graphs::plan::{Plan, Span, Step};
use moonflow_vm::{self as vm, Frame, Request, RequestId, Site};
use serde_json::Value;

use super::Driver;
use crate::engine::hash;
use crate::engine::protocol::{Intent, Reach, ScriptEvent, Turn};
use crate::model::files::{FilePath, Look};
use crate::model::format::clip;
use crate::model::{Branch, LogEntry, LogKind};
use crate::runtime::work::Work;

const LABEL_LENGTH: usize = 200;
const SITE_HASH_LENGTH: usize = 12;

pub struct SubWorkflow {
    name: String,
    plan: Arc<Plan>,
}

fn site_hash(plan: &Plan, span: Span) -> String {
    hash(plan.source.slice(span))[..SITE_HASH_LENGTH].to_owned()
}

impl Driver<'_> {
    pub(super) fn translate(&mut self, vm::Turn { events, end }: vm::Turn) -> Turn {
        Turn {
            events: events.into_iter().filter_map(|event| self.translate_event(event)).collect(),
            end: end.map(|end| end.map_err(|failure| describe(&failure))),
        }
    }

    fn translate_event(&mut self, event: vm::Event) -> Option<ScriptEvent> {
        Some(match event {
            vm::Event::Request(request) => {
                ScriptEvent::Asked(request.id, self.intent(request).into())
            }
            vm::Event::Cancel { id } => ScriptEvent::Withdrawn(id),
            vm::Event::Log { site, message, details } => {
                ScriptEvent::Log(self.entry(site, LogKind::Script, message, details))
            }
            vm::Event::Phase { site, label } => {
                ScriptEvent::Log(self.entry(site, LogKind::Phase, self.ledger.mask(&label), None))
            }
            vm::Event::BranchFailed { site, index, failure, cause } => {
                let top = failure.stack.first();
                let at = top.map(|top| format!(" at {}", place(top))).unwrap_or_default();
                let message = format!("item {index} failed{at}: {}", failure.message.trim_end());
                let entry = self.entry(site, LogKind::BranchFailed, message, None);
                ScriptEvent::BranchFailed { entry, cause }
            }
            vm::Event::Backlog { change } => ScriptEvent::Backlog(change),
            vm::Event::RaceWon { branch } => ScriptEvent::RaceWon(Branch(branch)),
            vm::Event::Verdict { site, passed, reason } => {
                let (reason, workflow) = (self.ledger.mask(&reason), self.plan_at(site).0);
                ScriptEvent::Verdict { passed, reason, workflow }
            }
            vm::Event::WorkflowEnded { id, error } => {
                let name = &self.sub_workflows.get(&id)?.name;
                let (kind, message) = match error {
                    Some(error) => (LogKind::Warning, format!("workflow {name} failed: {error}")),
                    None => (LogKind::Note, format!("workflow {name} ended")),
                };
                ScriptEvent::Log(self.entry(Site::default(), kind, message, None))
            }
        })
    }

    fn intent(&mut self, Request { id, site, branch, epoch, phase, call }: Request) -> Intent {
        let (mut intent, mut work) = self.resolver.resolve(call);
        if work.may_read_files() {
            self.ledger.secrets.search_project(&self.prepared.project.cwd);
        }
        if let Work::Checkpoint(work) = &mut work {
            self.checkpoints.place(work, self.engine.edits_made());
            intent.fields["edits"] = hash(&serde_json::json!(work.edits).to_string()).into();
        }
        self.remember(id, &intent, work);
        let (workflow, plan) = self.plan_at(site);
        let span = site.node.and_then(|node| plan.graph.node_weight(node)).map(|node| node.span);
        let call = &mut intent.call;
        call.label = clip(&self.ledger.mask(&call.label), LABEL_LENGTH).into_owned();
        call.phase = call.phase.take().or(phase);
        call.node = site.node.map(|node| node.index() as u32);
        call.line = span.map(|span| plan.source.line(span.start));
        call.journal.key = self.stored.keys.of(call.kind, workflow.as_deref(), &mut intent.fields);
        call.journal.branch = Branch(branch);
        call.workflow = workflow;
        intent.epoch = epoch;
        if let Some((within, _)) = &mut intent.session {
            *within = site.workflow;
        }
        if call.kind.is_notable() {
            call.journal.site = span.map(|span| site_hash(plan, span));
        }
        if self.prepared.origin.has_records()
            && matches!(intent.reach, Reach::Tools | Reach::Shell | Reach::Server)
        {
            intent.script_sites = Some(self.sites_beside(site));
        }
        // A shell finds the artifacts only if it is told where they are.
        let mut texts = intent.fields.as_object().into_iter().flatten();
        if texts.any(|(_, it)| it.as_str().is_some_and(|it| self.stored.keys.names_run(it))) {
            intent.everything.push(Look::Folder(FilePath::artifact("")));
        }
        intent
    }

    fn sites_beside(&mut self, site: Site) -> Arc<BTreeSet<String>> {
        let (workflow, plan) = self.plan_at(site);
        if let Some(sites) = self.script_sites.get(&workflow) {
            return Arc::clone(sites);
        }
        let calls = plan.graph.node_weights().filter(|it| matches!(it.step, Step::Effect { .. }));
        let sites = Arc::new(calls.map(|node| site_hash(plan, node.span)).collect());
        self.script_sites.insert(workflow, Arc::clone(&sites));
        sites
    }

    fn remember(&mut self, request: RequestId, intent: &Intent, work: Work) {
        if let Work::Workflow(plan) = &work {
            let (name, plan) = (intent.call.label.clone(), Arc::clone(plan));
            self.sub_workflows.insert(request, SubWorkflow { name, plan });
        }
        self.work.insert(request, work);
    }

    /// The plan that a request has loaded, if it is for a sub-workflow.
    pub(super) fn loaded_plan(&self, request: RequestId) -> Option<Arc<Plan>> {
        self.sub_workflows.get(&request).map(|sub| Arc::clone(&sub.plan))
    }

    /// The sub-workflow that a site is in, if any, and its plan.
    fn plan_at(&self, site: Site) -> (Option<String>, &Plan) {
        match site.workflow.and_then(|id| self.sub_workflows.get(&id)) {
            Some(sub) => (Some(sub.name.clone()), &sub.plan),
            None => (None, &self.prepared.script.plan),
        }
    }

    pub(super) fn entry(
        &self,
        site: Site,
        kind: LogKind,
        message: String,
        details: Option<Value>,
    ) -> LogEntry {
        LogEntry {
            time: self.clock.now_ms(),
            kind,
            message,
            details,
            workflow: self.plan_at(site).0,
            node: site.node.map(|node| node.index() as u32),
        }
    }
}

/// The message, the line at fault, and the stack.
fn describe(vm::Failure { message, stack }: &vm::Failure) -> String {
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
