//! The variables that a child is given.

use std::collections::BTreeMap;
use std::ffi::OsString;

use crate::project::variable;

pub const DEPTH_VARIABLE: &str = "PI_DYNAMIC_WORKFLOWS_DEPTH";

/// What even an isolated child needs in order to work.
const BASICS: [&str; 13] = [
    "PATH",
    "HOME",
    "SHELL",
    "TERM",
    "USER",
    "LOGNAME",
    "TMPDIR",
    "TEMP",
    "TMP",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    DEPTH_VARIABLE,
];
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";

/// The default is this process's own environment.
#[derive(Clone, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Environment {
    /// Inherit only the basics, such as `PATH` and `HOME`.
    pub isolated: bool,
    /// The call's `keys` with their values, and its `env`.
    pub set: BTreeMap<String, String>,
}

impl Environment {
    /// This, for a child that is one level of agents deeper.
    pub fn for_agent(&self) -> Self {
        let mut deeper = self.clone();
        deeper.set.insert(DEPTH_VARIABLE.into(), depth().saturating_add(1).to_string());
        deeper
    }

    /// All of the child's variables. A later one replaces an earlier one of its name.
    pub fn variables(&self) -> Vec<(OsString, OsString)> {
        let basic = |name: &str| BASICS.contains(&name) || name.starts_with("BASH");
        let mut variables: Vec<_> = std::env::vars_os()
            .filter(|(name, _)| !self.isolated || name.to_str().is_some_and(basic))
            .collect();
        if variable("PATH").is_none() {
            variables.push(("PATH".into(), SYSTEM_PATH.into()));
        }
        variables.extend(self.set.iter().map(|(name, value)| (name.into(), value.into())));
        variables
    }
}

/// Shows names, never values.
impl std::fmt::Debug for Environment {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "Environment {{ isolated: {}, set: {:?} }}", self.isolated, self.set.keys())
    }
}

/// How many agents stand above this process.
pub fn depth() -> u32 {
    variable(DEPTH_VARIABLE).and_then(|depth| depth.trim().parse().ok()).unwrap_or(0)
}
