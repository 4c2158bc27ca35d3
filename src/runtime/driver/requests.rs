//! A new request: answered from a record, or held for launching.

use moonflow_vm::{Outcome, Request, RequestId};

use super::{Conclusion, Driver, Held, Parts, Ready, SubWorkflow};
use crate::engine::branch::are_siblings;
use crate::engine::replay::{Claim, Query, Reason, Reuse, rank};
use crate::model::format::clip;
use crate::model::{Call, CallKind, CallState, JournalMarks, LogKind, Record};
use crate::runtime::work::{Intent, Work};

const LABEL_LENGTH: usize = 200;

impl Driver<'_> {
    pub(super) fn on_request(&mut self, request: Request) {
        let Request { id, site, branch, epoch, phase, call } = request;
        let mut intent = self.parts.resolver.resolve(call);
        let within = site.workflow.and_then(|id| self.sub_workflows.get(&id));
        let namespace = within.map_or("", |sub| &sub.key);
        let key = self.parts.keys.of(intent.kind, namespace, &mut intent.fields);
        let file = intent.file().map(|file| file.target.real.as_path());
        self.note_if_emptied(&intent, epoch);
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
        if let Some(reason) = self.spinning.asked(&call) {
            self.stop(Conclusion::Failed(reason));
        }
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
        self.note_write(&intent, &call);
        self.held.push_back(Held { request, call, intent, earlier });
    }

    fn reuse(&mut self, request: RequestId, asked: Call, mut intent: Intent, record: Record) {
        let Record { call: stored, result, .. } = record;
        self.note_write(&intent, &stored);
        // A fork's directory starts without the artifacts that its records say were written.
        let is_artifact = stored.kind.writes_artifact() && stored.state == CallState::Completed;
        if let (true, 0, Ok(Work::File(file))) = (is_artifact, stored.asked_in, &mut intent.work) {
            file.offset = stored.journal.offset;
            if let Err(error) = file.perform(&self.parts.world.files) {
                self.log(LogKind::Warning, &format!("{error:#}"));
            }
        }
        let call = Call {
            label: self.label(&intent, &stored),
            phase: asked.phase.clone(),
            workflow: asked.workflow.clone(),
            node: asked.node,
            line: asked.line,
            asked_in: asked.asked_in,
            journal: JournalMarks { branch: asked.journal.branch.clone(), ..stored.journal },
            ..stored
        };
        self.parts.ledger.totals.cached_calls += u32::from(intent.reuse == Reuse::Answer);
        self.parts.ledger.watcher.asked(&call, &intent.fields);
        self.note_agent_asked(&call);
        let outcome = match (&intent.work, result) {
            (Ok(Work::Workflow(plan)), _) => Outcome::Workflow(plan.clone()),
            (Err(error), _) if call.kind == CallKind::Workflow => {
                Outcome::Error(format!("{error:#}"))
            }
            (_, Some(value)) => Outcome::Value(value),
            (_, None) => Outcome::Error(call.error.clone().unwrap_or_default()),
        };
        if call.journal.idle {
            let record = Record { call: call.clone(), ..Record::default() };
            let earlier = Some((record, Reason::FreshBranch).into());
            self.idle_timers.insert(request, Held { request, call: asked, intent, earlier });
        }
        self.replayed.insert(rank(&call), Ready { request, call, outcome });
    }

    /// Hands the script a reused result, unless it is a timeout that once came too late to matter.
    /// That would now beat the retried or edited call that it guards, so it starts afresh.
    pub(super) fn retrace(&mut self, ready: Ready) {
        let is_guarded = |held: &Held| {
            held.call.kind != CallKind::Timer
                && !matches!(held.earlier.as_deref(), Some((_, Reason::Unfinished)))
                && !are_siblings(&held.call.journal.branch, &ready.call.journal.branch)
        };
        match self.idle_timers.remove(&ready.request) {
            Some(timer) if self.held.iter().any(is_guarded) => self.held.push_back(timer),
            _ => self.deliver(ready),
        }
    }

    /// An append that began its file also shows that the earlier ones are gone.
    fn note_write(&mut self, intent: &Intent, call: &Call) {
        let began_file = call.journal.offset == Some(0);
        if let Some(file) = intent.file().filter(|file| file.replaces_file() || began_file) {
            self.parts.replay.note_replaced(&file.target.real, call.attempt);
        }
    }

    /// A live command, such as `rm -f log`, can replace a file as well as a write can.
    fn note_if_emptied(&mut self, intent: &Intent, epoch: u32) {
        let Parts { attempt, world, replay, .. } = &mut self.parts;
        if let (Reuse::Append, true, Some(file)) = (intent.reuse, epoch == *attempt, intent.file())
            && world.files.append_offset(&file.target).is_ok_and(|length| length == 0)
        {
            replay.note_replaced(&file.target.real, *attempt);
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
