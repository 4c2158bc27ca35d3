//! What each back end would do on this machine, for `moonflow doctor`.

use std::path::PathBuf;

use futures::future::join_all;
use serde::Serialize;
use serde_json::{Map, Value};

use super::tiers::TIERS;
use super::{Backend, BackendOptions, Backends, Run, api, choice};
use crate::process::{Secrets, Supervisor};
use crate::project::agent_settings::Settings;

#[derive(Debug, Serialize)]
pub struct Finding {
    pub backend: String,
    /// Why it cannot be used.
    pub problem: Option<String>,
    pub program: Option<PathBuf>,
    pub version: Option<String>,
    pub providers: Vec<String>,
    /// `None` leaves the choice to the program.
    pub model: Option<String>,
    pub tiers: Map<String, Value>,
}

/// Asks programs for their versions, and no model for anything.
pub async fn survey(options: BackendOptions) -> Vec<Finding> {
    let default = choice::choose(&options.settings).map(|choice| choice.name);
    let name = default.ok().or(options.settings.backend.clone()).unwrap_or_else(|| "api".into());
    let backends = Backends::on(name, options, Supervisor::new(None), Secrets::default());
    let findings = join_all(backends.all.iter().map(|it| examine(&**it, &backends.run))).await;
    backends.shutdown().await;
    findings
}

async fn examine(backend: &dyn Backend, run: &Run) -> Finding {
    let model = run.model_on(backend.name()).map(String::from);
    let settings = &Settings { model, ..run.options.settings.clone() };
    let program = backend.locate(settings);
    let providers = if backend.name() == "api" { api::describe(settings) } else { Vec::new() };
    let problem = program.as_ref().err().map(|failure| failure.message.clone());
    let program = program.ok().flatten();
    let version = match &program {
        Some(program) => choice::version(program, &run.supervisor).await,
        None => None,
    };
    let model_for = |name| if problem.is_none() { backend.model_for(run, name) } else { None };
    let tiers =
        TIERS.iter().filter_map(|tier| Some((tier.to_string(), model_for(Some(tier))?.into())));
    Finding {
        backend: backend.name().into(),
        model: model_for(None),
        tiers: tiers.collect(),
        problem,
        program,
        version,
        providers,
    }
}
