//! The `pi` back end: warm workers where that is safe, else one process a call.

mod events;
mod flags;
mod install;
mod model;
mod packages;
mod pool;
mod worker;

use std::path::PathBuf;
use std::sync::OnceLock;

use async_trait::async_trait;
use tokio::sync::OnceCell;

use self::events::Events;
use self::install::{Home, Install};
use self::pool::Pool;
use super::job::Job;
use super::program::run_once;
use super::{Backend, Failure, Run};
use crate::model::Access;
use crate::project::agent_settings::Settings;

const NAME: &str = "pi";

#[derive(Default)]
pub struct Pi {
    home: OnceLock<Home>,
    install: OnceCell<Install>,
    pool: OnceLock<Pool>,
}

impl Pi {
    fn home(&self, run: &Run) -> &Home {
        self.home.get_or_init(|| Home::find(&run.options))
    }
}

#[async_trait]
impl Backend for Pi {
    fn name(&self) -> &str {
        NAME
    }

    fn locate(&self, settings: &Settings) -> Result<Option<PathBuf>, Failure> {
        install::program(settings).map(Some)
    }

    async fn work(&self, job: &mut Job<'_>) -> Result<(), Failure> {
        let (run, request) = (job.run, job.request);
        let install = self.install.get_or_try_init(|| Install::find(run)).await?;
        let model = model::choose(
            run,
            self.home(run),
            request.provider.as_deref(),
            request.model.as_deref(),
        );
        let access =
            packages::extend(&request.access, model.effective_provider.as_deref(), self.home(run));
        // The workflow's own extensions may keep state in their process, or expect no UI.
        let warm = install.serves_many() && !loads_extensions(&request.access);
        let launch =
            job.launch(install.program.clone(), flags::of(job, install, &model, &access, warm)?);
        let prompt = as_text(&request.prompt, &access);
        job.recorder.reply.model = model.name();
        job.recorder.reply.notes.extend(model.note);
        job.recorder.reply.access = access;
        job.recorder.loads_context(&["AGENTS.md", "CLAUDE.md"]);
        if warm {
            self.pool
                .get_or_init(|| Pool::new(run.options.concurrency))
                .converse(job, launch, &prompt)
                .await
        } else {
            run_once::<Events>(job, &launch, &prompt).await
        }
    }

    fn model_for(&self, run: &Run, model: Option<&str>) -> Option<String> {
        let chosen = model::choose(run, self.home(run), None, model);
        chosen.name().or_else(|| self.home(run).default_model.clone())
    }

    async fn shutdown(&self) {
        if let Some(pool) = self.pool.get() {
            pool.drain().await;
        }
    }
}

fn loads_extensions(access: &Access) -> bool {
    access.include_extensions == Some(true) || !access.extensions.is_empty()
}

/// Pi takes a leading `/` for a skill or an extension's command. It trims spaces first, but not
/// one of zero width.
fn as_text<'a>(prompt: &'a str, access: &Access) -> std::borrow::Cow<'a, str> {
    let start = prompt.trim_start_matches(|it: char| it.is_whitespace() || it == '\u{feff}');
    if start.starts_with("/skill:") || start.starts_with('/') && loads_extensions(access) {
        format!("\u{200b}{prompt}").into()
    } else {
        prompt.into()
    }
}
