//! The `[remote]` table, which only the person's own file may have.

use std::path::PathBuf;

use serde::Deserialize;

use super::variable;

const GIT_VARIABLE: &str = "MOONFLOW_GIT_REMOTE";

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct RemoteSettings {
    /// The git remote through which files travel: an address, or for a run also a name.
    pub git: Option<String>,
    /// Temporal's host and port.
    pub address: String,
    pub namespace: String,
    pub queue: String,
    /// Any of the five settings after it turns it on too.
    pub tls: bool,
    pub api_key: Option<String>,
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub server_name: Option<String>,
    /// How long a worker may be silent before its calls go to another.
    pub lost_after_seconds: u64,
    /// A shell command that a worker runs in each fresh copy of the files.
    pub setup: Option<String>,
}

impl Default for RemoteSettings {
    fn default() -> Self {
        Self {
            git: None,
            address: "127.0.0.1:7233".into(),
            namespace: "default".into(),
            queue: "moonflow".into(),
            tls: false,
            api_key: None,
            ca_file: None,
            cert_file: None,
            key_file: None,
            server_name: None,
            lost_after_seconds: 30,
            setup: None,
        }
    }
}

impl RemoteSettings {
    pub fn under_environment(self) -> Self {
        Self {
            git: variable(GIT_VARIABLE).or(self.git),
            address: variable("MOONFLOW_TEMPORAL_ADDRESS").unwrap_or(self.address),
            ..self
        }
    }

    pub fn uses_tls(&self) -> bool {
        let files = [&self.ca_file, &self.cert_file, &self.key_file];
        let names = [&self.api_key, &self.server_name];
        self.tls || files.iter().any(|it| it.is_some()) || names.iter().any(|it| it.is_some())
    }

    pub fn git(&self) -> anyhow::Result<String> {
        let file = super::settings::user_file()?;
        self.git.clone().ok_or_else(|| {
            crate::usage!(
                "files travel through a git remote: name it in {GIT_VARIABLE}, or as `git` under \
                 [remote] in {}",
                file.display()
            )
        })
    }
}

/// Leaves out the key.
impl std::fmt::Debug for RemoteSettings {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "RemoteSettings({} at {})", self.queue, self.address)
    }
}
