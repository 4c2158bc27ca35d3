//! A request in the hands of a back end.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::recorder::Recorder;
use super::{AgentError, AgentRequest, Run};
use crate::process::{Clock, Launch};

pub struct Job<'a> {
    pub(super) run: &'a Run,
    pub request: &'a AgentRequest,
    pub clock: Clock<'a>,
    pub recorder: Recorder<'a>,
}

impl<'a> Job<'a> {
    pub fn effort(&self) -> Option<&'a str> {
        self.request.effort.as_deref().or(self.run.options.settings.effort.as_deref())
    }

    /// Whether the agent may load the project's own settings and code.
    pub fn trusts_project(&self) -> bool {
        self.request.approve.unwrap_or(self.run.options.trusted)
    }

    /// The folder in which to keep the conversation, if the request has one. A back end that takes
    /// it continues what it finds there, and has each turn in it before it reports the usage.
    pub fn open_session(&mut self) -> Result<Option<&'a Path>, AgentError> {
        let Some(session) = &self.request.session else { return Ok(None) };
        crate::project::private::create_dir(session.folder())?;
        self.recorder.session = Some(session);
        Ok(Some(session.folder()))
    }

    /// For a back end that serves only the models of these providers.
    pub fn require_provider(&self, backend: &str, served: &[&str]) -> Result<(), AgentError> {
        match self.request.provider.as_deref().filter(|name| !served.contains(name)) {
            Some(name) => {
                Err(AgentError::not_started(format!("{backend} cannot use provider {name:?}")))
            }
            None => Ok(()),
        }
    }

    /// For a back end other than Pi.
    pub fn refuse_pi_resources(&self, backend: &str) -> Result<(), AgentError> {
        let access = &self.request.access;
        match access.skills.iter().chain(&access.extensions).next() {
            Some(path) => Err(AgentError::not_started(format!(
                "{backend} cannot load {path:?}: skills and extensions need backend: \"pi\""
            ))),
            None => Ok(()),
        }
    }

    /// Some programs have no effort below `low`.
    pub fn effort_from_low(&self) -> Option<&'a str> {
        self.effort().map(|it| if matches!(it, "off" | "minimal") { "low" } else { it })
    }

    pub fn launch(&self, program: PathBuf, arguments: Arguments) -> Launch {
        Launch {
            program,
            arguments: arguments.0,
            cwd: self.request.cwd.clone(),
            environment: self.request.environment.for_agent(),
            ..Launch::default()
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
