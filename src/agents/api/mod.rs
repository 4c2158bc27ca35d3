//! The `api` back end: an agent in this process, for those who have only a key or a local model.

mod conversation;
mod instructions;
mod providers;
mod reply;
mod tools;

use std::path::PathBuf;

use async_trait::async_trait;
use tokio::sync::OnceCell;

use self::conversation::Conversation;
use self::providers::Target;
pub use self::providers::{describe, is_configured, key_variables, keys, shown_address};
use super::job::Job;
use super::tiers::Tiers;
use super::{Backend, Failure, Run};
use crate::project::agent_settings::Settings;

const NAME: &str = "api";

#[derive(Default)]
pub struct Api {
    secure: OnceCell<genai::Client>,
    /// A local model needs no root certificates, which are slow to load and may be missing.
    plain: OnceCell<genai::Client>,
}

#[async_trait]
impl Backend for Api {
    fn name(&self) -> &str {
        NAME
    }

    fn locate(&self, settings: &Settings) -> Result<Option<PathBuf>, Failure> {
        let model = settings.model.as_deref();
        Target::choose(settings, &Tiers::new(settings), model, None, None).map(|_| None)
    }

    async fn work(&self, job: &mut Job<'_>) -> Result<(), Failure> {
        job.refuse_pi_resources(NAME)?;
        let mut target =
            target(job.run, job.request.provider.as_deref(), job.request.model.as_deref())?;
        job.recorder.reply.model = Some(target.name());
        job.recorder.reply.notes.extend(target.note.take());
        let secure = target.endpoint.url.scheme() == "https";
        let cell = if secure { &self.secure } else { &self.plain };
        let client = cell.get_or_try_init(async || client(secure)).await?;
        Conversation::new(client, target, job)?.run(job).await
    }

    fn model_for(&self, run: &Run, model: Option<&str>) -> Option<String> {
        Some(target(run, None, model).ok()?.name())
    }
}

fn target(run: &Run, provider: Option<&str>, model: Option<&str>) -> Result<Target, Failure> {
    Target::choose(&run.options.settings, &run.tiers, run.model_on(NAME), provider, model)
}

fn client(secure: bool) -> Result<genai::Client, Failure> {
    // A redirect would carry the key to another host.
    let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    let builder = builder.connect_timeout(std::time::Duration::from_secs(30));
    let builder = if secure { builder } else { builder.tls_certs_only([]) };
    let built = || anyhow::Ok(genai::Client::builder().with_reqwest(builder.build()?).build()?);
    built().map_err(|error| Failure::not_started(format!("no HTTP client: {error:#}")))
}
