//! What a settled dialog leads to.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::app::App;
use super::dialog::{Ask, Dialog, Reply};
use super::text::span;
use super::theme::GOOD;
use super::viewer::Subject;
use super::{Ending, Tab};
use crate::catalog::{self, Scope, Stage, Workflow, edit};
use crate::model::format;
use crate::ops::launch::{Order, Request, Source};
use crate::ops::{child, cleanup};
use crate::project::Project;
use crate::project::settings::LimitSettings;
use crate::store::Run;
use crate::usage;

pub enum Deed {
    Start(Start, Value),
    Resume(Run),
    Cancel(Run),
    DeleteRun(Run),
    Answer(Run, u32, Value),
    DeleteWorkflow(Workflow),
    CleanUp(Vec<cleanup::Item>),
    View(Subject),
    End(Ending),
}

/// What typed text is for.
pub enum Purpose {
    Input(Start),
    Answer(Box<Run>, u32),
    DraftName(Workflow),
}

/// A run about to be started, apart from its input.
#[derive(Clone)]
pub struct Start {
    pub name: String,
    /// What `run` is to be given to find exactly this workflow.
    reference: String,
    order: Order,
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
            order: Order::default(),
            terms: String::new(),
        })
    }

    /// With the same model and limits, so that a rerun cannot cost more than the first was allowed.
    pub fn like(run: &Run, project: &Project) -> Result<Self> {
        let (launch, limits) = (&run.launch, &run.launch.limits);
        let order = Order {
            backend: launch.backend.clone(),
            model: launch.model.clone(),
            effort: launch.effort.clone(),
            limits: LimitSettings {
                concurrency: Some(limits.concurrency),
                max_agents: Some(limits.max_agents),
                max_tokens: limits.max_tokens,
                max_cost: limits.max_cost,
                timeout: Some(Duration::from_millis(limits.timeout_ms)),
                agent_timeout: Some(Duration::from_millis(limits.agent_timeout_ms)),
                ..LimitSettings::default()
            },
            ..Order::default()
        };
        let terms = [launch.backend.clone(), launch.model.clone(), launch.effort.clone()];
        let terms = terms.into_iter().flatten().chain([crate::views::text::limits(limits)]);
        let terms = terms.collect::<Vec<_>>().join(", ");
        Ok(Self { order, terms, ..Self::of(&run.current_workflow(project)?, project)? })
    }
}

impl App {
    pub(super) fn submit(&mut self, mut ask: Ask) {
        match ask.reply {
            Reply::None => {}
            Reply::Confirm(deed) => self.pending = Some(*deed),
            Reply::Pick { choices, selected } => {
                self.pending = choices.into_iter().nth(selected).map(|(_, deed)| deed)
            }
            Reply::Type(ref mut entry) => {
                if let Err(error) = self.accept(&entry.purpose, entry.field.text()) {
                    entry.error = Some(format!("{error:#}"));
                    self.dialog = Some(Dialog::Ask(Box::new(ask)));
                }
            }
        }
    }

    fn accept(&mut self, purpose: &Purpose, text: String) -> Result<()> {
        match purpose {
            Purpose::Answer(run, call) => {
                self.pending = Some(Deed::Answer(Run::clone(run), *call, text.into()))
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
                let deed = Deed::End(Ending::Draft { draft, scaffold: scaffold.clone() });
                if exists {
                    self.confirm("Overwrite this draft?", file, deed);
                } else {
                    self.pending = Some(deed);
                }
            }
        }
        Ok(())
    }

    pub(super) fn confirm_start(&mut self, start: Start, input: Value) {
        let body = format!(
            "This starts a new run, which reuses nothing.\n{}\n\nInput: {input:#}",
            start.terms
        );
        let body = body.replacen("\n\n\n", "\n\n", 1);
        self.confirm(&format!("Run {}?", start.name), body, Deed::Start(start, input));
    }

    pub(super) fn carry_out(&mut self, deed: Deed) -> Result<()> {
        let outcome = self.attempt(deed);
        self.feed.forget_version();
        self.refresh(self.feed.now);
        self.notice = outcome?.map(|message| span(&message, GOOD));
        Ok(())
    }

    /// Returns what to tell the user.
    fn attempt(&mut self, deed: Deed) -> Result<Option<String>> {
        let (project, store) = (&self.feed.project, &self.feed.store);
        Ok(Some(match deed {
            Deed::Start(start, input) => {
                let source = Source::New { workflow: start.reference, input };
                format!("Started {}", self.launch(source, start.order)?)
            }
            Deed::Resume(run) => {
                let source = Source::Resume { run: Some(run.id), force: false };
                format!("Resumed {}", self.launch(source, Order::default())?)
            }
            // Agents get a grace period, which the Monitor shows better than a frozen screen would.
            Deed::Cancel(run) if run.request_cancel()? => format!("Cancelling {}", run.id),
            Deed::Cancel(run) => format!("Run {} has already ended", run.id),
            Deed::DeleteRun(run) => {
                store.delete(&run).map(|()| format!("Deleted run {}", run.id))?
            }
            Deed::Answer(run, call, answer) => {
                store.answer(&run, call, &answer).map(|()| "Answered".to_owned())?
            }
            Deed::DeleteWorkflow(workflow) => edit::delete(&workflow)
                .map(|()| format!("Deleted {}", workflow.file_label(project)))?,
            Deed::CleanUp(plan) => {
                let outcome = cleanup::apply(store, &plan)?;
                if let Some(error) = outcome.errors.first() {
                    bail!(
                        "Removed {}, with {}: {error}",
                        outcome.removed,
                        format::count(outcome.errors.len(), "error")
                    );
                }
                format!("Removed {}, kept {}", outcome.removed, outcome.kept)
            }
            Deed::View(subject) => {
                self.view(subject);
                return Ok(None);
            }
            Deed::End(ending) => {
                self.ending = Some(ending);
                return Ok(None);
            }
        }))
    }

    /// Starts a run in the background, shows it, and returns its id.
    fn launch(&mut self, source: Source, order: Order) -> Result<String> {
        let order = Order { owner: self.options.session.clone(), ..order };
        // Whoever starts a run here is here to answer it.
        let request = Request { source, order }.attended();
        let run = child::start_in_background(&self.feed.project, request)?.run_id;
        self.layers.clear();
        self.tab = Tab::Monitor;
        self.feed.forget_version();
        self.refresh(self.feed.now);
        self.monitor(run.as_str().into());
        Ok(run)
    }
}
