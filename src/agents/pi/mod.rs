//! The `pi` back end: warm workers where that is safe, else one process a call.

mod events;
mod flags;
mod guard;
mod install;
mod model;
mod once;
mod packages;
mod rpc;
mod session;
mod variables;

use std::path::PathBuf;
use std::sync::OnceLock;

use async_trait::async_trait;
use tokio::sync::OnceCell;

use self::install::{Home, Install};
use self::rpc::Rpc;
use self::session::SessionFile;
use super::job::Job;
use super::{AgentError, Backend, Run};
use crate::model::Access;
use crate::project::agent_settings::Settings;

const NAME: &str = "pi";
const CONTEXT_FILES: [&str; 5] =
    ["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"];

#[derive(Default)]
pub struct Pi {
    home: OnceLock<Home>,
    install: OnceCell<Install>,
    guard: OnceCell<guard::Server>,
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

    fn locate(&self, settings: &Settings) -> Result<Option<PathBuf>, AgentError> {
        install::program(settings).map(Some)
    }

    async fn work(&self, job: &mut Job<'_>) -> Result<(), AgentError> {
        let (run, request) = (job.run, job.request);
        let install = self.install.get_or_try_init(|| Install::find(run)).await?;
        let home = self.home(run);
        let model = model::choose(run, home, request.provider.as_deref(), request.model.as_deref());
        let model = if install.is_wrapper() { model } else { model.pinned() };
        let provider = model.effective_provider.as_deref();
        let mut access = packages::extend(&request.access, provider, home);
        let is_guarded = guard::is_needed(job, install);
        if is_guarded && !job.has_shell()? && access.allows("bash") {
            access.exclude_tools.push("bash".into());
        }
        // The workflow's own extensions may keep state in their process, or expect no UI.
        let warm = install.serves_many() && !loads_extensions(&request.access);
        let file = SessionFile::open(job)?;
        let session = file.as_ref().map(|file| file.path.as_path());
        let flags = flags::of(job, install, &model, &access, warm, session)?;
        let mut launch = job.launch(install.program.clone(), flags);
        if launch.environment.isolated {
            variables::of(provider, home).add_to(&mut launch.environment);
        }
        let mut guarded = None;
        if is_guarded {
            let server =
                self.guard.get_or_try_init(async || guard::Server::start(&run.supervisor)).await?;
            guarded = Some(server.guard(job, &mut launch));
        }
        let guarded = guarded.as_ref();
        let prompt = &as_text(&request.prompt, &access);
        job.recorder.reply.model = model.name();
        job.recorder.reply.notes.extend(model.note);
        job.recorder.reply.access = access;
        job.recorder.loads_context(&CONTEXT_FILES);
        let result = if warm {
            run.pool.converse(job, launch, &mut Rpc { prompt, session, guarded }).await
        } else {
            once::run(job, install, &launch, prompt, session, guarded).await
        };
        if let Some(file) = file {
            file.close(&mut job.recorder);
        }
        result
    }

    fn reports_cost(&self) -> bool {
        true
    }

    fn model_for(&self, run: &Run, model: Option<&str>) -> Option<String> {
        model::choose(run, self.home(run), None, model).name()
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
