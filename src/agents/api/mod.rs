//! The `api` back end: an agent in this process, for those who have only a key or a local model.

mod compaction;
mod conversation;
mod events;
mod history;
mod http;
mod instructions;
mod model;
mod overflow;
mod providers;
mod tools;
mod wire;

use std::path::PathBuf;

use async_trait::async_trait;

use self::conversation::Conversation;
pub use self::http::Clients;
use self::providers::Target;
pub use self::providers::{describe, is_configured, key_variables, keys, shown_address};
pub(super) use self::tools::shell::{Bash, run as run_command};
use super::job::Job;
use super::tiers::Tiers;
use super::{AgentError, Backend, Run};
use crate::project::agent_settings::Settings;

const NAME: &str = "api";

#[derive(Default)]
pub struct Api {
    clients: Clients,
}

#[async_trait]
impl Backend for Api {
    fn name(&self) -> &str {
        NAME
    }

    fn locate(&self, settings: &Settings) -> Result<Option<PathBuf>, AgentError> {
        let model = settings.model.as_deref();
        Target::choose(settings, &Tiers::new(settings), model, None, None).map(|_| None)
    }

    async fn work(&self, job: &mut Job<'_>) -> Result<(), AgentError> {
        job.refuse_pi_resources(NAME)?;
        let mut target =
            target(job.run, job.request.provider.as_deref(), job.request.model.as_deref())?;
        job.recorder.reply.model = Some(target.name());
        job.recorder.reply.notes.extend(target.note.take());
        let client = self.clients.to(&target.endpoint.url).await?;
        Conversation::new(client, target, job)?.run(job).await
    }

    fn model_for(&self, run: &Run, model: Option<&str>) -> Option<String> {
        Some(target(run, None, model).ok()?.name())
    }
}

fn target(run: &Run, provider: Option<&str>, model: Option<&str>) -> Result<Target, AgentError> {
    Target::choose(&run.options.settings, &run.tiers, run.model_on(NAME), provider, model)
}

/// Adds to the agent's raw stream.
fn log(job: &mut Job<'_>, event: &serde_json::Value) {
    job.recorder.stdout.append(format!("{event}\n").as_bytes());
}
