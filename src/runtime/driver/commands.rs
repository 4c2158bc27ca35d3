//! Carries out the engine's commands.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use moonflow_vm::{self as vm, RequestId};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Driver;
use crate::catalog::{self, preflight};
use crate::engine::protocol::{Command, Conclusion, Delivery, Ended, Event, Start};
use crate::model::files::Edit;
use crate::model::format::count;
use crate::model::{CallId, LogKind, Question, QuestionKind};
use crate::runtime::agent::Lineage;
use crate::runtime::ask::question;
use crate::runtime::executor::{AgentJob, Job, Reporter};
use crate::runtime::past::save_patch;
use crate::runtime::work::Work;
use crate::runtime::worktrees::Workplaces;
use crate::store::{Part, private_dir};

/// Stands where a call's id would for the question that the run itself asks. No call has it.
pub const OWN_QUESTION: CallId = CallId(0);

/// How to stop a call that has started.
pub enum Stopper {
    Job(CancellationToken),
    /// With the time at which it is due.
    Timer(Duration),
    Question(CallId),
}

impl Driver<'_> {
    pub(super) fn carry_out(&mut self, command: Command) {
        match command {
            Command::Deliver(delivery) => self.deliver(delivery),
            Command::Start(start) => self.start(start),
            Command::Cancel(request) => self.cancel(request),
            Command::Forget(request) => drop(self.work.remove(&request)),
            Command::HoldAgents(cause) => self.executor.hold_agents(cause),
            Command::Interrupt => {
                self.script.interrupt("The run has ended");
                self.questions.withdraw(OWN_QUESTION, self.ledger.watcher);
            }
            Command::Check(check) => self.disk.queue(move |disk| disk.check(&check)),
            Command::Write(edits) => {
                self.executor.expect_changes();
                self.disk.queue(move |disk| disk.write(&edits));
            }
            Command::AskToTakeCommitsOff(commits) => self.ask_about_commits(commits),
            Command::SavePatch { name, edits, words } => self.save_patch(&name, &edits, &words),
            Command::Asked(call, fields) => self.ledger.asked(*call, fields),
            Command::Journal(entry) => self.ledger.add(entry),
            Command::Commit { id, is_durable } => self.ledger.want_commit(id, is_durable),
            Command::Finish(conclusion) => self.conclusion = Some(conclusion),
        }
    }

    fn deliver(&mut self, Delivery { request, answer, epoch, time_ms, tokens }: Delivery) {
        self.work.remove(&request);
        let outcome = match (self.loaded_plan(request), answer) {
            (Some(plan), _) => vm::Outcome::Workflow(plan),
            (None, Ok(value)) => vm::Outcome::Value(value),
            (None, Err(error)) => vm::Outcome::Error(error),
        };
        let delivery = vm::Delivery { id: request, outcome, epoch, time_ms, tokens };
        if let Err(error) = self.script.deliver(delivery) {
            self.outbox.tell(Event::Stop(Conclusion::Failed(format!("{error:#}"))));
        }
    }

    fn start(&mut self, start: Start) {
        let Start { request, call, repeat, continues, follows, .. } = start;
        let repeat = repeat.or(self.prepared.order.assignment.repeat());
        let (outbox, disk) = (self.outbox.clone(), Arc::clone(&self.disk));
        let mut reporter = Reporter {
            request,
            call,
            replaced: start.replaced,
            outbox,
            disk,
            worktrees: Workplaces::default(),
        };
        let Some(work) = self.work.remove(&request) else { return };
        match work {
            Work::Agent(mut agent) => {
                agent.notes.iter().for_each(|note| self.log(LogKind::Warning, note.clone()));
                // The person may ask for another try, and the end of one closes its inbox.
                agent.open_inbox();
                self.work.insert(request, Work::Agent(agent.clone()));
                if !agent.configuration.is_read_only() {
                    self.executor.expect_changes();
                }
                agent.confine(repeat);
                agent.lineage = Lineage { call, continues, follows };
                reporter.worktrees = Workplaces::of(&self.disk.known, agent.cwd(), agent.prompt());
                let mut record = start.agent.unwrap_or_default();
                record.worktree = self.disk.known.worktree_of(agent.cwd()).map(|(name, _)| name);
                let job = AgentJob { call: agent, record };
                self.start_job(Job::Agent(job), reporter);
            }
            Work::Bash(mut command) => {
                command.repeat = repeat;
                reporter.worktrees =
                    Workplaces::of(&self.disk.known, &command.cwd, &command.command);
                self.start_job(Job::Bash(command), reporter);
            }
            Work::Fetch(fetch) => self.start_job(Job::Fetch(fetch), reporter),
            Work::Ask(asked) => self.ask(*asked, &reporter),
            Work::File(file) => self.start_on_file(file, reporter),
            Work::Worktree(work) => self.start_on_worktree(work, reporter),
            Work::Checkpoint(work) => {
                self.disk
                    .queue(move |disk| Ok(Event::Ended(request, work.perform(disk, call)?.into())));
            }
            Work::Timer(delay) => {
                self.stoppers.insert(request, Stopper::Timer(self.clock.set(request, delay)));
            }
            Work::Workflow(_) => reporter.end(Ended::value(Value::Null)),
            Work::ListWorkflows => self
                .with_catalog(request, |project| Ok(json!(catalog::describe::entries(project)?))),
            Work::CheckWorkflow(source) => self.with_catalog(request, move |project| {
                let checked = preflight::check_text(project, None, &source, Default::default());
                let mut found = preflight::to_json(&checked);
                found["text"] =
                    preflight::render(&checked.diagnostics, preflight::Style::Plain).into();
                Ok(found)
            }),
            Work::Refused(error) => reporter.end(Ended::thrown(error)),
        }
    }

    fn start_job(&mut self, job: Job, reporter: Reporter) {
        let cancel = CancellationToken::new();
        self.stoppers.insert(reporter.request, Stopper::Job(cancel.clone()));
        self.executor.start(job, reporter, cancel);
    }

    /// After the script's writes, which may have added to it.
    fn with_catalog(
        &self,
        request: RequestId,
        look: impl FnOnce(&crate::project::Project) -> Result<Value> + Send + 'static,
    ) {
        let project = self.prepared.project.clone();
        self.disk.queue(move |_| {
            Ok(Event::Ended(request, Ended::of(look(&project).map(Ended::value)).into()))
        });
    }

    /// A person may have answered the question that it replaces while the run was down.
    fn ask(&mut self, asked: Question, reporter: &Reporter) {
        let mut replaced = reporter.replaced.calls.iter();
        let given = replaced.find_map(|call| self.stored.value(*call, Part::Answer).ok()?);
        let given = given.map(|answer| question::answered(&asked, answer));
        if let Some(ended) = given.or_else(|| self.executor.answer(&asked)) {
            return reporter.end(ended);
        }
        match self.questions.pose(reporter.call, asked) {
            Ok(notice) => {
                self.stoppers.insert(reporter.request, Stopper::Question(reporter.call));
                notice.into_iter().for_each(|notice| self.log(LogKind::Note, notice));
            }
            Err(ended) => reporter.end(*ended),
        }
    }

    fn ask_about_commits(&mut self, commits: usize) {
        let text = format!(
            "Take this run's commits ({}) off the branch and make them again in order? A ref keeps \
             the present tip",
            count(commits, "step")
        );
        let (kind, default) = (QuestionKind::Confirm, Some(true.into()));
        let asked = Question { text, kind, default, ..Question::default() };
        if self.questions.pose(OWN_QUESTION, asked).is_err() {
            self.outbox.tell(Event::MayTakeCommitsOff(false));
        }
    }

    fn cancel(&mut self, request: RequestId) {
        let has_ended = match self.stoppers.get(&request) {
            Some(Stopper::Job(cancel)) => return cancel.cancel(),
            Some(Stopper::Timer(due)) => self.clock.clear(request, *due),
            Some(Stopper::Question(call)) => self.questions.withdraw(*call, self.ledger.watcher),
            None => false,
        };
        if has_ended {
            self.outbox.tell(Event::Ended(request, Ended::cancelled().into()));
        }
    }

    fn save_patch(&mut self, name: &str, edits: &[Edit], words: &str) {
        if self.disk.is_dry {
            return;
        }
        let dir = private_dir(&self.prepared.project, &self.prepared.run_dir);
        match save_patch(&self.disk.known, &dir, name, edits) {
            Ok(None) => {}
            Ok(Some(path)) => self.log(LogKind::Note, format!("{words} {path}")),
            Err(error) => self.log(LogKind::Warning, format!("cannot save a patch: {error:#}")),
        }
    }
}
