//! A new request: answered from a record, or held for launching.

use moonflow_vm::{Outcome, Request, RequestId};

use super::{Driver, Held, Ready, SubWorkflow};
use crate::engine::replay::{Claim, Query, Reason, Reuse, rank};
use crate::engine::work::{Intent, Work};
use crate::project::format::clip;
use crate::store::journal::Record;
use crate::store::model::{Call, CallKind, JournalMarks, LogKind};

const LABEL_LENGTH: usize = 200;

impl Driver<'_> {
    pub(super) fn on_request(&mut self, request: Request) {
        let Request { id, site, branch, epoch, phase, call } = request;
        let mut intent = self.parts.resolver.resolve(call);
        let within = site.workflow.and_then(|id| self.sub_workflows.get(&id));
        let namespace = within.map_or("", |sub| &sub.key);
        let key = self.parts.keys.of(intent.kind, namespace, &mut intent.fields);
        let file = intent.file().map(|file| file.target.real.as_path());
        // Loading a sub-workflow tells a branch nothing new, so it is retraced in any branch.
        let epoch = if intent.kind == CallKind::Workflow { 0 } else { epoch };
        let query = Query { key: &key, branch: &branch, epoch, reuse: intent.reuse, file };
        let claim = self.parts.replay.claim(&query);
        if let Ok(Work::Workflow(plan)) = &intent.work {
            let (name, key, plan) = (intent.label.clone(), key.clone(), plan.clone());
            self.sub_workflows.insert(id, SubWorkflow { name, key, plan });
        }
        let (workflow, plan) = self.plan_at(site);
        let span = site.node.and_then(|node| plan.graph.node_weight(node)).map(|node| node.span);
        let own_phase = match &intent.work {
            Ok(Work::Agent(agent, _)) => agent.phase.clone(),
            _ => None,
        };
        let call = Call {
            kind: intent.kind,
            phase: own_phase.or(phase),
            workflow,
            node: site.node.map(|node| node.index() as u32),
            line: span.map(|span| plan.source.line(span.start)),
            attempt: self.parts.attempt,
            asked_in: self.parts.attempt,
            journal: JournalMarks { key, branch, ..JournalMarks::default() },
            ..Call::default()
        };
        self.awaited.insert(id, None);
        self.parts.ledger.totals.agents_asked += u32::from(call.kind == CallKind::Agent);
        match claim {
            Claim::Reuse(record) => self.reuse(id, call, intent, record),
            Claim::Rerun(record, reason) => {
                self.hold(id, call, intent, Some((record, reason).into()))
            }
            Claim::New => self.hold(id, call, intent, None),
        }
    }

    fn hold(
        &mut self,
        request: RequestId,
        call: Call,
        intent: Intent,
        earlier: Option<Box<(Record, Reason)>>,
    ) {
        self.note_write(&intent, call.attempt);
        self.held.push_back(Held { request, call, intent, earlier });
    }

    fn reuse(&mut self, request: RequestId, asked: Call, mut intent: Intent, record: Record) {
        let Record { call: stored, result, .. } = record;
        self.note_write(&intent, stored.attempt);
        // A fork's directory starts without the artifacts that its records say were written.
        let is_artifact = matches!(stored.kind, CallKind::WriteArtifact | CallKind::AppendArtifact);
        if let (true, 0, Ok(Work::File(file))) = (is_artifact, stored.asked_in, &mut intent.work) {
            file.offset = stored.journal.offset;
            if let Err(error) = file.perform(&self.parts.world.files) {
                self.log(LogKind::Warning, &format!("{error:#}"));
            }
        }
        let call = Call {
            label: self.label(&intent, &stored),
            phase: asked.phase,
            workflow: asked.workflow,
            node: asked.node,
            line: asked.line,
            asked_in: asked.asked_in,
            journal: JournalMarks { branch: asked.journal.branch, ..stored.journal },
            ..stored
        };
        self.parts.ledger.totals.cached_calls += u32::from(intent.reuse == Reuse::Answer);
        self.parts.ledger.watcher.asked(&call, &intent.fields);
        self.note_agent_asked(&call);
        let outcome = match (intent.work, result) {
            (Ok(Work::Workflow(plan)), _) => Outcome::Workflow(plan),
            (Err(error), _) if call.kind == CallKind::Workflow => {
                Outcome::Error(format!("{error:#}"))
            }
            (_, Some(value)) => Outcome::Value(value),
            (_, None) => Outcome::Error(call.error.clone().unwrap_or_default()),
        };
        self.replayed.insert(rank(&call), Ready { request, call, outcome });
    }

    fn note_write(&mut self, intent: &Intent, attempt: u32) {
        if let Some(file) = intent.file().filter(|file| file.replaces_file()) {
            self.parts.replay.note_replaced(&file.target.real, attempt);
        }
    }

    pub(super) fn note_agent_asked(&mut self, call: &Call) {
        if call.kind == CallKind::Agent {
            self.failures.asked(call.id, &call.journal.key, &call.journal.branch);
        }
    }

    pub(super) fn label(&self, intent: &Intent, call: &Call) -> String {
        let label = match (&intent.work, &call.agent) {
            (Ok(Work::Agent(asked, _)), Some(agent)) => self.mask(&asked.name(agent.id)),
            _ => self.mask(&intent.label),
        };
        clip(&label, LABEL_LENGTH).into_owned()
    }
}
