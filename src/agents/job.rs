//! An attempt in the hands of a back end.

use std::ffi::OsString;
use std::path::PathBuf;

use super::recorder::Recorder;
use super::{Attempt, Failure, Run};
use crate::model::BackendKind;
use crate::process::{Clock, Launch};

pub struct Job<'a> {
    pub(super) run: &'a Run,
    pub attempt: &'a Attempt,
    pub clock: Clock<'a>,
    pub recorder: Recorder<'a>,
}

impl<'a> Job<'a> {
    pub fn effort(&self) -> Option<&'a str> {
        self.attempt.effort.as_deref().or(self.run.options.settings.effort.as_deref())
    }

    /// Whether the agent may load the project's own settings and code.
    pub fn trusts_project(&self) -> bool {
        self.attempt.approve.unwrap_or(self.run.options.trusted)
    }

    /// For a back end that serves only the models of these providers.
    pub fn require_provider(&self, kind: BackendKind, served: &[&str]) -> Result<(), Failure> {
        match self.attempt.provider.as_deref().filter(|name| !served.contains(name)) {
            Some(name) => Err(Failure::not_started(format!("{kind} cannot use provider {name:?}"))),
            None => Ok(()),
        }
    }

    /// For a back end other than Pi.
    pub fn refuse_pi_resources(&self, kind: BackendKind) -> Result<(), Failure> {
        let access = &self.attempt.access;
        match access.skills.iter().chain(&access.extensions).next() {
            Some(path) => Err(Failure::not_started(format!(
                "{kind} cannot load {path:?}: skills and extensions need backend: \"pi\""
            ))),
            None => Ok(()),
        }
    }

    pub fn launch(&self, program: PathBuf, arguments: Arguments) -> Launch {
        Launch {
            program,
            arguments: arguments.0,
            cwd: self.attempt.cwd.clone(),
            environment: self.attempt.environment.for_agent(),
            withheld: Vec::new(),
        }
    }
}

#[derive(Default, Clone)]
pub struct Arguments(Vec<OsString>);

impl Arguments {
    pub fn add<T: Into<OsString>>(&mut self, words: impl IntoIterator<Item = T>) {
        self.0.extend(words.into_iter().map(Into::into));
    }

    pub fn flag(&mut self, name: &str, wanted: bool) {
        self.add(wanted.then_some(name));
    }

    /// Gives the option once for each value.
    pub fn option<T: Into<OsString>>(&mut self, name: &str, values: impl IntoIterator<Item = T>) {
        for value in values {
            self.0.extend([name.into(), value.into()]);
        }
    }
}
