//! Starts the calls that no record answers.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Driver, Held, Open};
use crate::catalog::{self, preflight};
use crate::engine::edits::edited_in;
use crate::engine::replay::{self, Reason};
use crate::model::{Agent, Call, CallKind, CallState, LogKind, Question, Record};
use crate::runtime::agent::AgentCall;
use crate::runtime::ask::question;
use crate::runtime::ended::Ended;
use crate::runtime::work::{Intent, Work};
use crate::runtime::world::Reality;
use crate::store::Part;

impl Driver<'_> {
    pub(super) fn launch(&mut self, Held { request, mut call, mut intent, earlier }: Held) {
        let Some(launched) = self.awaited.get_mut(&request) else {
            self.parts.ledger.totals.agents_ended += u32::from(call.kind == CallKind::Agent);
            return;
        };
        self.last_call += 1;
        let id = *launched.insert(self.last_call);
        call.id = id;
        let (earlier, reason) = earlier.map(|earlier| *earlier).unzip();
        let masked = self.masked(&intent.fields);
        let fields = masked.unwrap_or_else(|| intent.fields.take());
        let change = || self.parts.replay.change(&call, &intent.label, &fields);
        call.rerun_reason = reason.map(|reason| reason.to_string()).or_else(change);
        call.journal.slot = earlier.as_ref().map_or(id, |earlier| earlier.call.journal.slot);
        let edited_before = earlier.as_ref().map_or(0, |it| edited_in(&it.call));
        call.journal.may_have_edited_in = edited_before;
        call.created_at = self.clock.now_ms();
        if call.kind == CallKind::Agent {
            call.agent = Some(self.describe_agent(&intent, earlier.as_ref()).into());
        } else {
            (call.state, call.started_at) = (CallState::Running, Some(call.created_at));
        }
        call.label = self.label(&intent, &call);
        let found_before = (earlier.as_ref().filter(|earlier| replay::is_read(&earlier.call)))
            .and_then(|read| Some((read.result.clone()?, replay::epoch(&read.call))));
        let unfinished = earlier.filter(|_| reason == Some(Reason::Unfinished));
        match &mut intent.work {
            Ok(Work::Ask(question)) => {
                (call.state, call.question) = (CallState::Waiting, Some(question.clone()))
            }
            Ok(Work::File(file)) => {
                file.offset = unfinished.as_ref().and_then(|record| record.call.journal.offset);
                call.journal.offset = file.offset;
            }
            // Its edits could only put older records out of date, and a first attempt has none.
            Ok(Work::Bash(bash)) => bash.is_watched = bash.cache || call.attempt > 1,
            _ => {}
        }
        self.announce(&call, &fields);
        let cancel = CancellationToken::new();
        let open = Open {
            request,
            call,
            cancel: cancel.clone(),
            timer: None,
            plan: None,
            found_before,
            edited_before,
            activity: Default::default(),
        };
        self.open.insert(id, open);
        match intent.work {
            Ok(work) => self.start(id, work, cancel, unfinished.and_then(|record| record.answer)),
            Err(error) => self.parts.world.end(id, Ended::thrown(format!("{error:#}"))),
        }
    }

    /// A script that ends without awaiting a write still meant it.
    pub(super) fn launch_held_writes(&mut self) {
        let (writes, rest) = self.held.drain(..).partition(|held| held.call.kind.writes());
        self.held = rest;
        for held in writes {
            self.launch(held);
        }
    }

    fn announce(&mut self, call: &Call, fields: &Value) {
        self.note_agent_asked(call);
        let is_news = call.kind.is_notable() && self.parts.world.real().is_some();
        if let Some(reason) = call.rerun_reason.as_ref().filter(|_| is_news) {
            self.log(
                LogKind::Note,
                &format!("{} {:?} runs again: {reason}", call.kind, call.label),
            );
        }
        self.parts.ledger.watcher.asked(call, fields);
        self.parts.ledger.keep_value(call.id, Part::Request, fields);
        if call.kind != CallKind::Ask {
            self.parts.ledger.show(call);
        }
    }

    fn describe_agent(&mut self, intent: &Intent, earlier: Option<&Record>) -> Agent {
        // A call that never started has no files, so its number is still free.
        let unused = earlier
            .map(|record| &record.call)
            .filter(|call| call.state == CallState::Skipped && call.started_at.is_none());
        let id = unused.and_then(|call| call.agent.as_ref()).map(|agent| agent.id).unwrap_or_else(
            || {
                self.last_agent += 1;
                self.last_agent
            },
        );
        let Ok(Work::Agent(call, batch)) = &intent.work else {
            return Agent { id, ..Agent::default() };
        };
        let (asked, run) = (&call.configuration, self.parts.launch);
        Agent {
            id,
            backend: asked.backend.clone().or_else(|| run.backend.clone()),
            model: asked.model.clone().or_else(|| run.model.clone()),
            effort: asked.thinking.clone().or_else(|| run.effort.clone()),
            configuration: json!(asked),
            batch: batch.as_ref().map(|batch| (batch.index, batch.total)),
            ..Agent::default()
        }
    }

    /// `answer` is what a person replied to a question while its run was down.
    fn start(&mut self, id: u32, work: Work, cancel: CancellationToken, answer: Option<Value>) {
        let Some(open) = self.open.get_mut(&id) else { return };
        let (world, project) = (&mut self.parts.world, self.parts.project);
        match work {
            Work::Agent(call, _) => {
                let number = open.call.agent.as_ref().map_or(0, |agent| agent.id);
                self.start_agent(id, number, call, cancel);
            }
            Work::Ask(question) => self.start_question(id, *question, answer),
            Work::Bash(call) => world.bash(id, call, cancel),
            Work::Fetch(fetch) => world.fetch(id, fetch, cancel),
            Work::File(file) => self.file_lane.push_back((id, file)),
            Work::Timer(delay) => open.timer = Some(self.clock.set(id, delay)),
            Work::Workflow(plan) => {
                open.plan = Some(Arc::clone(&plan));
                world.end(id, Ended::value(Value::Null));
            }
            Work::ListWorkflows => {
                let project = project.clone();
                world.block(id, move || {
                    Ok(Ended::value(json!(catalog::describe::entries(&project)?)))
                });
            }
            Work::CheckWorkflow(source) => {
                let project = project.clone();
                world.block(id, move || {
                    let checked =
                        preflight::check_text(&project, None, &source, Default::default());
                    let mut found = preflight::to_json(&checked);
                    found["text"] =
                        preflight::render(&checked.diagnostics, preflight::Style::Plain).into();
                    Ok(Ended::value(found))
                });
            }
        }
    }

    fn start_agent(
        &mut self,
        id: u32,
        number: u32,
        call: Box<AgentCall>,
        cancel: CancellationToken,
    ) {
        call.notes.iter().for_each(|note| self.log(LogKind::Warning, note));
        let most = self.parts.launch.limits.max_agents;
        if self.agents_launched >= most {
            let reason =
                format!("the run has reached maxAgents={most}: raise it with --max-agents");
            return self.parts.world.end(id, Ended::skipped(reason));
        }
        self.agents_launched += 1;
        self.parts.world.agent(id, number, call, cancel);
    }

    fn start_question(&mut self, id: u32, asked: Question, answer: Option<Value>) {
        let ended = match (&mut self.parts.world.reality, answer) {
            (_, Some(answer)) => question::answered(&asked, answer),
            (Reality::Dry { answers, .. }, None) => {
                let scripted =
                    answers.ask(&asked.text).unwrap_or_else(|| Ok(question::made_up(&asked)));
                scripted.map_or_else(Ended::thrown, Ended::value)
            }
            (Reality::Real(_), None) => match self.parts.questions.pose(id, asked) {
                Ok(notice) => return self.show_question(id, notice),
                Err(ended) => *ended,
            },
        };
        self.parts.world.end(id, ended);
    }

    fn show_question(&mut self, id: u32, notice: Option<String>) {
        if let Some(open) = self.open.get(&id) {
            self.parts.ledger.show(&open.call);
            self.parts.ledger.hurry();
        }
        if let Some(notice) = notice {
            self.log(LogKind::Note, &notice);
        }
    }

    /// An append waits until the journal has its offset, by which a resume tells if it happened.
    pub(super) fn advance_file_lane(&mut self) {
        let Some((id, file)) = self.file_lane.front().filter(|_| self.file_in_hand.is_none())
        else {
            return;
        };
        self.file_in_hand = Some(*id);
        let offset =
            file.is_new_append().then(|| self.parts.world.files.append_offset(&file.target).ok());
        match (offset.flatten(), self.open.get_mut(id)) {
            (Some(offset), Some(open)) => {
                open.call.journal.offset = Some(offset);
                self.parts.ledger.keep(&open.call);
                self.parts.ledger.await_commit(*id);
            }
            _ => self.start_file(),
        }
    }

    pub(super) fn start_file(&mut self) {
        if let Some((id, file)) = self.file_lane.pop_front() {
            self.parts.world.file(id, file);
        }
    }
}
