//! The `acp:` back ends: warm programs that speak the Agent Client Protocol, version 1.

mod agents;
mod conversation;
mod home;
mod message;
mod records;
mod sandbox;
mod spending;
mod tools;
mod updates;

use std::path::PathBuf;

use async_trait::async_trait;

use self::agents::{Agent, KNOWN, OTHER, Setup};
use self::conversation::Call;
use super::job::{Arguments, Job};
use super::program::ModelVariables;
use super::tiers::{self, TIERS};
use super::{AgentError, Backend, Run, choice};
use crate::project::agent_settings::Settings;
use crate::project::private;

pub const PREFIX: &str = "acp:";

struct Acp {
    name: String,
    agent: &'static Agent,
    /// From the settings, in place of the agent's usual one.
    command: Option<Vec<String>>,
}

pub(super) fn all(settings: &Settings) -> impl Iterator<Item = Box<dyn Backend>> {
    let known = KNOWN.iter().map(|agent| (agent.program, agent));
    let is_new = |name: &&String| !KNOWN.iter().any(|agent| agent.program == *name);
    let others = settings.acp.keys().filter(is_new).map(|name| (name.as_str(), &OTHER));
    known.chain(others).map(|(name, agent)| -> Box<dyn Backend> {
        let command = settings.acp.get(name).cloned();
        Box::new(Acp { name: format!("{PREFIX}{name}"), agent, command })
    })
}

#[async_trait]
impl Backend for Acp {
    fn name(&self) -> &str {
        &self.name
    }

    fn locate(&self, _: &Settings) -> Result<Option<PathBuf>, AgentError> {
        self.program().map(Some)
    }

    fn provider(&self) -> Option<&str> {
        self.agent.provider
    }

    async fn work(&self, job: &mut Job<'_>) -> Result<(), AgentError> {
        let (request, agent) = (job.request, self.agent);
        job.refuse_pi_resources(&self.name)?;
        let model = self.model(job)?;
        let access = sandbox::access(job, &self.name)?;
        let is_restricted = access.tools.is_some() || !access.exclude_tools.is_empty();
        if is_restricted && agent.tools.is_empty() {
            return Err(AgentError::not_started(format!(
                "{} cannot be held to a list of tools, as it decides itself what to ask about: \
                 use another back end",
                self.name
            )));
        }
        if request.skip_context_files && agent.always_loads_context() {
            return Err(AgentError::not_started(format!(
                "{} loads the project's context files whatever it is told, so it cannot keep to \
                 useContextFiles: false: use another back end",
                self.name
            )));
        }
        let mut arguments = Arguments::default();
        match &self.command {
            Some(command) => arguments.add(command.iter().skip(1)),
            None => arguments.add([agent.argument]),
        }
        let mut launch = job.launch(self.program()?, arguments);
        let variables = ModelVariables { patterns: agent.variables.into(), ..Default::default() };
        variables.add_to(&mut launch.environment);
        let name = self.name.trim_start_matches(PREFIX);
        let folder = job.run.scratch.folder()?.join(name);
        private::create_dir(&folder)?;
        let mut originals = sandbox::confine(job, name, &folder, &mut launch)?;
        let mut setup = Setup {
            launch,
            folder: &folder,
            model,
            tools: is_restricted.then(|| agent.choose_tools(&access)),
            loads_project: job.trusts_project() && !request.skip_context_files,
            scratch: &job.run.scratch,
        };
        (agent.set_up)(&mut setup)?;
        job.recorder.loads_context(agent.context_files);
        let Setup { launch, model, .. } = setup;
        let mut call = Call::new(job, agent, model, folder)?;
        let result = job.run.pool.converse(job, launch, &mut call).await;
        if let Some(denial) = originals.restore() {
            job.tool_guard().deny(&denial);
        }
        result
    }

    fn model_for(&self, run: &Run, model: Option<&str>) -> Option<String> {
        let inherited = run.model_on(&self.name);
        let id_of = |model: &str| {
            let built_in = || tiers::built_in(self.agent.provider?, model);
            let id = run.tiers.configured(&self.name, model).or_else(built_in).unwrap_or(model);
            let bare = self.agent.provider.and_then(|it| id.strip_prefix(it)?.strip_prefix('/'));
            (!TIERS.contains(&id)).then(|| bare.unwrap_or(id).to_owned())
        };
        model.and_then(id_of).or_else(|| id_of(inherited?))
    }
}

impl Acp {
    fn program(&self) -> Result<PathBuf, AgentError> {
        match self.command.as_deref() {
            Some([]) => {
                Err(AgentError::not_started(format!("the command of {} is empty", self.name)))
            }
            Some([program, ..]) => choice::program(&self.name, Some(program.as_ref()), ""),
            None => choice::program(self.agent.program, None, self.agent.package),
        }
    }

    fn model(&self, job: &mut Job<'_>) -> Result<Option<String>, AgentError> {
        let asked = job.request.model.as_deref();
        let model = self.model_for(job.run, asked);
        if let Some(tier) = asked.filter(|asked| TIERS.contains(asked))
            && model == self.model_for(job.run, None)
        {
            job.recorder.note(format!("{} has no other model for the tier {tier}", self.name));
        }
        match (&job.request.provider, self.agent.provider, model) {
            (None, _, model) => Ok(model),
            (Some(provider), None, Some(id)) => Ok(Some(format!("{provider}/{id}"))),
            (Some(_), served, model) => {
                job.require_provider(&self.name, served.as_slice()).map(|()| model)
            }
        }
    }
}
