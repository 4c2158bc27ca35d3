//! What a settled dialog leads to. Whatever may be slow is done on a thread of its own.

use std::sync::mpsc::{self, Receiver, TryRecvError};

use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;

use super::app::App;
use super::dialog::{Ask, Dialog, Reply};
use super::steering::{ResumeFlags, parse_flags};
use super::text::span;
use super::theme::GOOD;
use super::viewer::Subject;
use super::{Ending, Tab};
use crate::catalog::{self, Scope, Stage, Workflow, edit};
use crate::model::CallId;
use crate::model::format;
use crate::ops::control::Directive;
use crate::ops::launch::{Order, Request, Source};
use crate::ops::undo::{self, Direction};
use crate::ops::{child, cleanup, control};
use crate::project::Project;
use crate::project::input::Input;
use crate::project::settings::LimitSettings;
use crate::store::{Run, Store};
use crate::usage;

pub type Worker = Receiver<Result<Done>>;

/// What the screen does when a task has ended.
pub enum Done {
    Notice(String),
    /// Too long for a notice.
    Report(String),
    Launched {
        run_id: String,
        verb: &'static str,
    },
    Offer(Dialog),
}

pub enum Task {
    Start(Start, Value),
    Resume(Run, Box<Order>),
    Direct(Run, Directive),
    Cancel(Run),
    Undo(Run),
    DeleteRun(Run),
    Answer(Run, CallId, Value),
    DeleteWorkflow(Workflow),
    CleanUp(Vec<cleanup::Item>),
    View(Subject),
    End(Ending),
}

/// What typed text is for.
pub enum Purpose {
    Input(Start),
    Answer(Box<Run>, CallId),
    DraftName(Workflow),
    Limits(Box<Run>),
    ResumeFlags(Box<Run>),
    /// To the agent with this number.
    Message(Box<Run>, u32),
}

/// A run about to be started, apart from its input.
#[derive(Clone)]
pub struct Start {
    pub name: String,
    /// What `run` is to be given to find exactly this workflow.
    reference: String,
    order: Box<Order>,
    /// The model and limits that it takes over, in words.
    terms: String,
}

impl Start {
    pub fn of(workflow: &Workflow, project: &Project) -> Result<Self> {
        let reference = match (workflow.path(), edit::shadow_warning(project, workflow)) {
            (Some(path), _) => path.to_string_lossy().into_owned(),
            (None, None) => workflow.name.clone(),
            (None, Some(shadowed)) => return Err(usage!("{shadowed}")),
        };
        Ok(Self {
            name: workflow.name.clone(),
            reference,
            order: Box::default(),
            terms: String::new(),
        })
    }

    pub fn incremental(mut self) -> Self {
        self.order.is_incremental = true;
        self
    }

    /// With the same model and limits, so that a rerun cannot cost more than the first was allowed.
    pub fn like(run: &Run, project: &Project) -> Result<Self> {
        let (launch, limits) = (&run.launch, &run.launch.limits);
        let order = Order {
            backend: launch.backend.clone(),
            model: launch.model.clone(),
            effort: launch.effort.clone(),
            sandbox: launch.sandbox,
            limits: LimitSettings::from(*limits),
            ..Order::default()
        };
        let terms = [launch.backend.clone(), launch.model.clone(), launch.effort.clone()];
        let terms = terms.into_iter().flatten().chain([limits.to_string()]);
        let terms = terms.collect::<Vec<_>>().join(", ");
        Ok(Self {
            order: order.into(),
            terms,
            ..Self::of(&run.current_workflow(project)?, project)?
        })
    }
}

impl App {
    pub(super) fn submit(&mut self, mut ask: Ask) {
        match ask.reply {
            Reply::None => {}
            Reply::Confirm(task) => self.carry_out(*task),
            Reply::Pick { choices, selected } => {
                if let Some((_, task)) = choices.into_iter().nth(selected) {
                    self.carry_out(task);
                }
            }
            Reply::Type(ref mut entry) => {
                if let Err(error) = self.accept(&entry.purpose, entry.field.value().to_owned()) {
                    entry.error = Some(format!("{error:#}"));
                    self.dialog = Some(Dialog::Ask(Box::new(ask)));
                }
            }
        }
    }

    fn accept(&mut self, purpose: &Purpose, text: String) -> Result<()> {
        match purpose {
            Purpose::Answer(run, call) => {
                self.carry_out(Task::Answer(Run::clone(run), *call, text.into()))
            }
            Purpose::Limits(run) => {
                let directive =
                    Directive::Limits { limits: parse_flags(&text)?, is_from_model: false };
                self.carry_out(Task::Direct(Run::clone(run), directive))
            }
            Purpose::Message(run, agent) => self
                .carry_out(Task::Direct(Run::clone(run), Directive::Steer { agent: *agent, text })),
            Purpose::ResumeFlags(run) => {
                let ResumeFlags { options, order } = parse_flags(&text)?;
                let task = Task::Resume(Run::clone(run), Order { resume: options, ..order }.into());
                self.confirm("Resume this run?", format!("{}\n{text}", run.id), task)
            }
            Purpose::Input(start) => self.confirm_start(
                start.clone(),
                serde_json::from_str(&text).context("this is not JSON")?,
            ),
            Purpose::DraftName(scaffold) => {
                let draft =
                    catalog::destination(&self.feed.project, &text, Scope::Project, Stage::Draft)?;
                let (exists, file) =
                    (draft.writable_path()?.exists(), draft.file_label(&self.feed.project));
                let task = Task::End(Ending::Draft { draft, scaffold: scaffold.clone() });
                if exists {
                    self.confirm("Overwrite this draft?", file, task);
                } else {
                    self.carry_out(task);
                }
            }
        }
        Ok(())
    }

    pub(super) fn confirm_start(&mut self, start: Start, input: Value) {
        let reused = match start.order.is_incremental {
            true => "the answers whose files are unchanged",
            false => "nothing",
        };
        let body = format!(
            "This starts a new run, which reuses {reused}.\n{}\n\nInput: {input:#}",
            start.terms
        );
        let body = body.replacen("\n\n\n", "\n\n", 1);
        self.confirm(&format!("Run {}?", start.name), body, Task::Start(start, input));
    }

    pub(super) fn carry_out(&mut self, task: Task) {
        match task {
            Task::View(subject) => self.view(subject),
            Task::End(ending) => self.ending = Some(ending),
            Task::Start(start, input) => {
                // The dialog starts with `{}`, which stands for no input.
                let input = (input != serde_json::json!({})).then_some(Input::Json(input));
                self.launch("Started", Source::new(start.reference, input), *start.order)
            }
            Task::Direct(run, directive) => {
                self.tell(move |project, store| control::direct(project, store, &run, &directive))
            }
            Task::Resume(run, order) => {
                let source = Source::Resume { run: Some(run.id), force: false };
                self.launch("Resumed", source, *order)
            }
            // Agents get a grace period, which the Monitor shows as it passes.
            Task::Cancel(run) => self.tell(move |_, _| match control::request_cancel(&run)? {
                true => Ok(format!("Cancelling {}", run.id)),
                false => Ok(format!("Run {} has already ended", run.id)),
            }),
            Task::Undo(run) => self.work(move |project, store| {
                let undone = undo::undo(project, store, &run, Direction::TakeOff)?;
                Ok(Done::Report(undone.words(&run, Direction::TakeOff)))
            }),
            Task::DeleteRun(run) => self.tell(move |project, store| {
                let kept = crate::ops::worktrees::delete_run(project, store, &run)?;
                let note =
                    if kept.is_empty() { "" } else { ". `cleanup` lists its unmerged worktrees" };
                Ok(format!("Deleted run {}{note}", run.id))
            }),
            Task::Answer(run, call, answer) => self.tell(move |_, store| {
                store.answer(&run, call, &answer)?;
                Ok("Answered".to_owned())
            }),
            Task::DeleteWorkflow(workflow) => self.tell(move |project, _| {
                edit::delete(&workflow)?;
                Ok(format!("Deleted {}", workflow.file_label(project)))
            }),
            Task::CleanUp(plan) => self.tell(move |_, store| {
                let done = cleanup::apply(store, &plan)?;
                if let Some(error) = done.errors.first() {
                    let errors = format::count(done.errors.len(), "error");
                    bail!("Removed {}, with {errors}: {error}", done.removed);
                }
                Ok(format!("Removed {}, kept {}", done.removed, done.kept))
            }),
        }
    }

    fn launch(&mut self, verb: &'static str, source: Source, order: Order) {
        let order = Order { owner: self.options.session.clone(), ..order };
        // Whoever starts a run here is here to answer it.
        let request = Request { source, order }.attended();
        self.work(move |project, _| {
            let run_id = child::start_in_background(project, request)?.run_id;
            Ok(Done::Launched { run_id, verb })
        });
    }

    fn tell(&mut self, job: impl FnOnce(&Project, &Store) -> Result<String> + Send + 'static) {
        self.work(|project, store| job(project, store).map(Done::Notice));
    }

    pub(super) fn work(
        &mut self,
        job: impl FnOnce(&Project, &Store) -> Result<Done> + Send + 'static,
    ) {
        let (project, (sender, worker)) = (self.feed.project.clone(), mpsc::channel());
        std::thread::spawn(move || sender.send(job(&project, &Store::new(&project))).ok());
        self.workers.push(worker);
    }

    /// Returns whether the oldest task has ended.
    pub(super) fn attend_workers(&mut self) -> bool {
        let Some(worker) = self.workers.first() else { return false };
        let done = match worker.try_recv() {
            Ok(done) => done,
            Err(TryRecvError::Empty) => return false,
            Err(TryRecvError::Disconnected) => Err(anyhow!("the task was cut short")),
        };
        self.workers.remove(0);
        self.refresh(self.feed.now);
        let shown = done.map(|done| self.show_done(done));
        self.report(shown);
        true
    }

    /// Closing the dashboard must not leave a task half done.
    pub(super) fn finish_work(&mut self) {
        for worker in self.workers.drain(..) {
            if let Ok(Err(error)) = worker.recv() {
                crate::project::terminal::note(format_args!("error: {error:#}"));
            }
        }
    }

    fn show_done(&mut self, done: Done) {
        match done {
            Done::Notice(text) => self.notice = Some(span(&text, GOOD)),
            Done::Report(text) => self.dialog = Some(Dialog::ask("Done", text, Reply::None)),
            // A `y` that is meant for another question must not confirm this one.
            Done::Offer(_) if self.dialog.is_some() => {}
            Done::Offer(dialog) => self.dialog = Some(dialog),
            Done::Launched { run_id, verb } => {
                self.layers.clear();
                self.tab = Tab::Monitor;
                self.monitor(run_id.as_str().into());
                self.notice = Some(span(&format!("{verb} {run_id}"), GOOD));
            }
        }
    }
}
