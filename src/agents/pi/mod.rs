//! The `pi` back end: warm workers where that is safe, else one process a call.

mod events;
mod flags;
mod install;
mod model;
mod packages;
mod pool;
mod worker;

use async_trait::async_trait;
use tokio::sync::OnceCell;

use self::events::Events;
use self::install::{Home, Install};
use self::pool::Pool;
use super::job::Job;
use super::program::run_once;
use super::{Backend, BackendOptions, Failure, Run};
use crate::model::Access;

pub struct Pi {
    home: Home,
    install: OnceCell<Install>,
    pool: Pool,
}

impl Pi {
    pub fn new(options: &BackendOptions) -> Self {
        Self {
            home: Home::find(options),
            install: OnceCell::new(),
            pool: Pool::new(options.concurrency),
        }
    }
}

#[async_trait]
impl Backend for Pi {
    async fn work(&self, job: &mut Job<'_>) -> Result<(), Failure> {
        let (run, attempt) = (job.run, job.attempt);
        let install = self.install.get_or_try_init(|| Install::find(run)).await?;
        let model =
            model::choose(run, &self.home, attempt.provider.as_deref(), attempt.model.as_deref());
        let access =
            packages::extend(&attempt.access, model.effective_provider.as_deref(), &self.home);
        // The workflow's own extensions may keep state in their process, or expect no UI.
        let warm = install.serves_many() && !loads_extensions(&attempt.access);
        let launch =
            job.launch(install.program.clone(), flags::of(job, install, &model, &access, warm)?);
        let prompt = as_text(&attempt.prompt, &access);
        job.recorder.outcome.model = model.name();
        job.recorder.outcome.notes.extend(model.note);
        job.recorder.outcome.access = access;
        if warm {
            self.pool.converse(job, launch, &prompt).await
        } else {
            run_once::<Events>(job, &launch, &prompt).await
        }
    }

    fn model_for(&self, run: &Run, model: Option<&str>) -> Option<String> {
        let chosen = model::choose(run, &self.home, None, model);
        chosen.name().or_else(|| self.home.default_model.clone())
    }

    async fn shutdown(&self) {
        self.pool.drain().await;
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
