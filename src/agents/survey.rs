//! What each back end would do on this machine, for `moonflow doctor`.

use std::path::PathBuf;

use futures::future::join_all;
use serde::Serialize;
use serde_json::{Map, Value};
use strum::IntoEnumIterator;

use super::tiers::TIERS;
use super::{BackendOptions, Backends, Failure, api, choice};
use crate::model::BackendKind;
use crate::process::{Secrets, Supervisor};

#[derive(Debug, Serialize)]
pub struct Finding {
    pub backend: BackendKind,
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
    let default = choice::choose(&options.settings).map(|choice| choice.kind);
    let kind = default.ok().or(options.settings.backend).unwrap_or(BackendKind::Api);
    let backends = Backends::on(kind, options, Supervisor::new(None), Secrets::default());
    let findings = join_all(BackendKind::iter().map(|kind| examine(&backends, kind))).await;
    backends.shutdown().await;
    findings
}

async fn examine(backends: &Backends, kind: BackendKind) -> Finding {
    let run = &backends.run;
    let settings = &run.options.settings;
    let (program, providers): (Result<_, Failure>, _) = if kind == BackendKind::Api {
        (api::check(settings, run.model_on(kind)).map(|()| None), api::describe(settings))
    } else {
        (choice::program(kind, settings).map(Some), Vec::new())
    };
    let problem = program.as_ref().err().map(|failure| failure.message.clone());
    let program = program.ok().flatten();
    let version = match &program {
        Some(program) => choice::version(program, &run.supervisor).await,
        None => None,
    };
    let model_for =
        |name| backends.backend(kind).model_for(run, name).filter(|_| problem.is_none());
    let tiers =
        TIERS.iter().filter_map(|tier| Some((tier.to_string(), model_for(Some(tier))?.into())));
    Finding {
        backend: kind,
        model: model_for(None),
        tiers: tiers.collect(),
        problem,
        program,
        version,
        providers,
    }
}
