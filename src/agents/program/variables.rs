//! The variables without which an agent program cannot reach its model.

use crate::process::Environment;

/// The way to the network, the certificates that it trusts, and where logins are kept.
const COMMON: &str = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy \
    no_proxy NODE_USE_ENV_PROXY NODE_USE_SYSTEM_CA NODE_EXTRA_CA_CERTS SSL_CERT_FILE SSL_CERT_DIR \
    XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_CACHE_HOME XDG_RUNTIME_DIR \
    DBUS_SESSION_BUS_ADDRESS";

#[derive(Default)]
pub struct ModelVariables {
    /// Names, separated by spaces. One may start or end with `*`.
    pub patterns: String,
    /// The program's settings for its provider. A variable that they name is needed.
    pub settings: String,
}

impl ModelVariables {
    pub fn add_to(&self, environment: &mut Environment) {
        for (name, value) in std::env::vars_os() {
            if let (Ok(name), Ok(value)) = (name.into_string(), value.into_string())
                && self.has(&name)
            {
                environment.set.entry(name).or_insert(value);
            }
        }
    }

    fn has(&self, name: &str) -> bool {
        let matches = |pattern: &str| match pattern.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => name == pattern,
        };
        let mut named = self.settings.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        COMMON.split(' ').chain(self.patterns.split(' ')).any(matches) || named.any(|it| it == name)
    }
}
