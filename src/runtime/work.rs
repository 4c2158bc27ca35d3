//! Turns a script's call into what the engine needs to know of it, and the work that it asks for.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use moonflow_graphs::plan::Plan;
use moonflow_vm::{Batch, Call, CheckpointAction, Options, WorktreeAction};
use serde::Deserialize;
use serde_json::{Value, json};

use super::agent::{AgentCall, CallContext};
use super::ask::question;
use super::bash::BashCall;
use super::checkpoints::CheckpointWork;
use super::disk::Disk;
use super::fetch::Fetch;
use super::file_work::{FileAction, FileName, FileWork};
use super::prepare::Prepared;
use super::worktrees::WorktreeWork;
use crate::catalog::{self, Workflow, preflight};
use crate::engine::hash;
use crate::engine::looks::glob_set;
use crate::engine::protocol::{Intent, Reach};
use crate::files::Files;
use crate::files::worktree::Worktrees;
use crate::model::files::Look;
use crate::model::touch::Touch;
use crate::model::{self, Agent, CallKind, Launch, Limits, Question, Unparsed, options};
use crate::project::Project;
use crate::project::paths::{absolute, real_path};

pub enum Work {
    Agent(Box<AgentCall>),
    Ask(Box<Question>),
    Bash(Box<BashCall>),
    Workflow(Arc<Plan>),
    File(FileWork),
    Worktree(WorktreeWork),
    Checkpoint(CheckpointWork),
    ListWorkflows,
    CheckWorkflow(String),
    Fetch(Box<Fetch>),
    Timer(Duration),
    /// It cannot be done as asked. The error is for the script to catch.
    Refused(String),
}

impl Work {
    pub fn may_read_files(&self) -> bool {
        match self {
            Self::Agent(call) => call.configuration.tools.as_ref().is_none_or(|it| !it.is_empty()),
            Self::Bash(_) | Self::File(_) | Self::Worktree(_) => true,
            _ => false,
        }
    }
}

pub struct Resolver<'a> {
    project: &'a Project,
    workflow: &'a Workflow,
    launch: Launch,
    disk: Arc<Disk>,
    agents: CallContext,
}

/// The options that say how a call is reused.
#[derive(Deserialize)]
struct ReuseOptions {
    cache: Option<bool>,
    once: Option<bool>,
    reads: Option<Vec<String>>,
    session: Option<String>,
}

impl<'a> Resolver<'a> {
    pub fn new(prepared: &'a Prepared, disk: Arc<Disk>) -> Self {
        let Prepared { project, workflow, launch, .. } = prepared;
        let agents = CallContext::new(project.clone(), launch.limits);
        Self { project, workflow, launch: launch.clone(), disk, agents }
    }

    /// For the calls that the script makes from now on.
    pub fn set_limits(&mut self, limits: Limits) {
        self.launch.limits = limits;
        self.agents = CallContext::new(self.project.clone(), limits);
    }

    /// The intent has yet to be given its key and its place.
    pub fn resolve(&self, call: Call) -> (Intent, Work) {
        use CallKind as Kind;
        use FileAction::{Append, List, Read, Write};
        let mut intent = Intent { fields: json!({}), ..Intent::default() };
        let it = &mut intent;
        let work = match call {
            Call::Agent { prompt, options, batch } => self.agent(it, prompt, &options, batch),
            Call::Ask { question, options } => ask(it, &question, &options),
            Call::Bash { command, options } => self.bash(it, &command, &options),
            Call::Workflow { name, is_path, input } => self.workflow(it, &name, is_path, input),
            Call::ReadFile { path, as_text } => {
                self.file(it, Kind::ReadFile, &path, Read { as_text })
            }
            Call::ListFiles { dir, options } => {
                self.file(it, Kind::ListFiles, &dir, List { options })
            }
            Call::WriteFile { path, data } => self.file(it, Kind::WriteFile, &path, Write { data }),
            Call::AppendFile { path, data } => {
                self.file(it, Kind::AppendFile, &path, Append { data })
            }
            Call::WriteArtifact { name, data } => {
                self.file(it, Kind::WriteArtifact, &name, Write { data })
            }
            Call::AppendArtifact { name, data } => {
                self.file(it, Kind::AppendArtifact, &name, Append { data })
            }
            Call::ListWorkflows => {
                describe(it, Kind::ListWorkflows, "", json!({}));
                Ok(Work::ListWorkflows)
            }
            Call::CheckWorkflow { source } => {
                describe(it, Kind::CheckWorkflow, "", json!({"source": source}));
                Ok(Work::CheckWorkflow(source))
            }
            Call::Fetch { url, method, headers, body, once } => {
                Ok(fetch(it, Fetch { url, method, headers, body }, once))
            }
            Call::Timer { ms } => {
                describe(it, Kind::Timer, &format!("{ms} ms"), json!({"ms": ms}));
                Ok(Work::Timer(Duration::from_millis(ms as u64)))
            }
            Call::Worktree { name, action } => self.worktree(it, &name, action),
            Call::Checkpoint { name, action } => {
                describe_step(it, Kind::Checkpoint, &name, json!(action));
                if matches!(action, CheckpointAction::Restore { .. }) {
                    it.reach = Reach::NamedFiles;
                }
                Ok(Work::Checkpoint(CheckpointWork { name, action, edits: Vec::new() }))
            }
        };
        match work {
            Ok(work) => (intent, work),
            Err(error) => {
                let Intent { call, fields, .. } = intent;
                let refused = Intent { call, fields, always_runs: true, ..Intent::default() };
                (refused, Work::Refused(format!("{error:#}")))
            }
        }
    }

    fn agent(
        &self,
        intent: &mut Intent,
        prompt: String,
        given: &Options,
        batch: Option<Batch>,
    ) -> Result<Work> {
        let label = ["name", "label"].iter().find_map(|name| given.get(*name)?.as_str());
        describe(intent, CallKind::Agent, label.unwrap_or_default(), json!({"prompt": prompt}));
        intent.call.agent = Some(Box::default());
        let call = AgentCall::resolve(prompt, given, &self.agents)?;
        describe(
            intent,
            CallKind::Agent,
            call.label().unwrap_or_default(),
            call.key_fields().into(),
        );
        read_reuse_options(intent, given)?;
        let (asked, run) = (&call.configuration, &self.launch);
        intent.reach = if asked.is_read_only() { Reach::Reads } else { Reach::Tools };
        intent.call.phase.clone_from(&call.phase);
        intent.call.agent = Some(Box::new(Agent {
            backend: asked.backend.clone().or_else(|| run.backend.clone()),
            model: asked.model.clone().or_else(|| run.model.clone()),
            effort: asked.thinking.clone().or_else(|| run.effort.clone()),
            configuration: Unparsed::of(asked),
            batch: batch.map(|batch| (batch.index, batch.total)),
            ..Agent::default()
        }));
        Ok(Work::Agent(call.into()))
    }

    fn bash(&self, intent: &mut Intent, command: &str, given: &Options) -> Result<Work> {
        describe(intent, CallKind::Bash, command, json!({"command": command}));
        let call = BashCall::resolve(
            command,
            given,
            &self.project.cwd,
            self.launch.limits.command_timeout(),
        )?;
        read_reuse_options(intent, given)?;
        intent.fields = call.key_fields().into();
        intent.timeout_ms = call.timeout.map(|limit| limit.as_millis() as u64);
        let touches = Touch::of_command(command, &call.cwd);
        if touches.iter().any(|it| matches!(it, Touch::Anything | Touch::Edit(_) | Touch::Web)) {
            intent.reach = Reach::Shell;
        }
        Ok(Work::Bash(call.into()))
    }

    fn file(
        &self,
        intent: &mut Intent,
        kind: CallKind,
        place: &str,
        action: FileAction,
    ) -> Result<Work> {
        describe(intent, kind, place, json!(action));
        intent.fields["path"] = place.into();
        if kind.writes() {
            intent.reach = Reach::NamedFiles;
        }
        let Disk { known, is_dry, .. } = &*self.disk;
        let (root, run_dir) =
            (&self.project.cwd, &known.absolute(&model::files::FilePath::artifact("")));
        if kind.writes_artifact() {
            let name = FileName::Artifact(place.into());
            return Ok(Work::File(FileWork { name, action, worktree: None }));
        }
        let Some((name, original)) = known.worktree_of(&absolute(root, place)) else {
            let name = FileName::Path(place.into());
            return Ok(Work::File(FileWork { name, action, worktree: None }));
        };
        // A dry run makes no worktree, and reads the project in its place.
        let (files, place) = match is_dry {
            true => (Files::dry(root, run_dir), original.to_string_lossy().into_owned()),
            false => (Files::new(&known.in_worktree(&name, root)?, run_dir), place.to_owned()),
        };
        let worktree = Some((name, files.into()));
        Ok(Work::File(FileWork { name: FileName::Path(place), action, worktree }))
    }

    fn worktree(&self, intent: &mut Intent, wanted: &str, action: WorktreeAction) -> Result<Work> {
        describe_step(intent, CallKind::Worktree, wanted, json!(action));
        let (known, name) = (&self.disk.known, Worktrees::name_for(wanted));
        let mut handle = Value::Null;
        intent.reach = match &action {
            WorktreeAction::Open { dir, .. } => {
                let copy_of = |dir: &str| {
                    let dir = real_path(&absolute(&self.project.cwd, dir))?;
                    anyhow::Ok(Value::from(known.in_worktree(&name, &dir)?.to_string_lossy()))
                };
                let branch = known.has_branches()?.then_some(known.worktrees()?.branch(&name));
                handle = json!({"path": copy_of("")?, "branch": branch});
                if let Some(dir) = dir {
                    handle["dir"] = copy_of(dir)?;
                }
                Reach::Tools
            }
            WorktreeAction::Diff => Reach::Reads,
            _ => Reach::NamedFiles,
        };
        Ok(Work::Worktree(WorktreeWork { name, action, handle }))
    }

    fn workflow(
        &self,
        intent: &mut Intent,
        name: &str,
        is_path: bool,
        input: Value,
    ) -> Result<Work> {
        describe(intent, CallKind::Workflow, name, json!({"name": name, "input": input}));
        let workflow = match is_path {
            true => catalog::called_at(self.project, Some(self.workflow), name)?,
            false => catalog::find_called(self.project, Some(self.workflow), name)?,
        };
        ensure!(
            !workflow.is_same(self.workflow),
            "refused recursive call: {name} is the caller itself"
        );
        let source = workflow.source()?;
        // So that an edit to it is something new.
        intent.fields["source"] = hash(&source).into();
        let plan = preflight::compile(self.project, &workflow, &source)
            .map_err(|found| anyhow!(preflight::render(&found, preflight::Style::Plain)))?;
        Ok(Work::Workflow(plan.into()))
    }
}

fn describe(intent: &mut Intent, kind: CallKind, label: &str, fields: Value) {
    intent.call = model::Call { kind, label: label.into(), ..std::mem::take(&mut intent.call) };
    intent.fields = fields;
}

/// A call on a worktree or a checkpoint. Its action says what it does.
fn describe_step(intent: &mut Intent, kind: CallKind, name: &str, mut action: Value) {
    let label = format!("{} {name}", action["do"].as_str().unwrap_or_default());
    action["name"] = name.into();
    describe(intent, kind, &label, action);
}

fn read_reuse_options(intent: &mut Intent, given: &Options) -> Result<()> {
    let ReuseOptions { cache, once, reads, session } = options::parse(given)?;
    reads.as_deref().map(glob_set).transpose().context("the option `reads` is wrong")?;
    intent.everything = vec![reads.map_or(Look::Everything, Look::Globs)];
    (intent.always_runs, intent.once) = (cache == Some(false), once);
    intent.session = session.map(|name| (None, name));
    Ok(())
}

fn ask(intent: &mut Intent, text: &str, given: &Options) -> Result<Work> {
    describe(intent, CallKind::Ask, text, json!({"question": text}));
    let question = Box::new(question::read(text, given)?);
    intent.fields = question::key_fields(&question);
    intent.always_runs = question.secret || given.get("cache") == Some(&false.into());
    intent.call.question = Some(question.clone());
    Ok(Work::Ask(question))
}

/// Headers and bodies often hold credentials, so the journal keeps only their hash.
fn fetch(intent: &mut Intent, fetch: Fetch, once: Option<bool>) -> Work {
    let Fetch { url, method, headers, body } = &fetch;
    let sent = hash(&json!([headers, body]).to_string());
    let fields = json!({"url": url, "method": method, "sent": sent});
    describe(intent, CallKind::Fetch, &format!("{method} {url}"), fields);
    intent.once = once;
    if !matches!(method.as_str(), "GET" | "HEAD") {
        intent.reach = Reach::Server;
    }
    Work::Fetch(fetch.into())
}
