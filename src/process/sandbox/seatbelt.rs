//! Confines a process on macOS, with a profile in which the last rule that matches decides.

use std::ffi::OsString;
use std::path::Path;
use std::process::Stdio;

use tokio::process::Command;

use super::{Mechanism, Right, Rules};

const PROGRAM: &str = "/usr/bin/sandbox-exec";
const OPEN: &str = "(version 1)(allow default)";
const DEVICES: &str =
    r#"(allow file-write* (regex #"^/dev/(null|zero|ptmx|ttys[0-9]+|fd/.*|dtracehelper)$"))"#;

/// It fails inside another sandbox.
pub fn probe() -> Option<Mechanism> {
    if !cfg!(target_os = "macos") {
        return None;
    }
    let mut trial = std::process::Command::new(PROGRAM);
    trial.args(["-p", OPEN, "/usr/bin/true"]).stdin(Stdio::null()).stderr(Stdio::null());
    trial.status().ok()?.success().then_some(Mechanism::Seatbelt)
}

pub fn command(rules: &Rules, program: &Path) -> Command {
    let mut command = Command::new(PROGRAM);
    let mut profile = String::from(OPEN);
    for (index, (path, right)) in rules.iter().enumerate() {
        // As a parameter, a path needs no quoting.
        let mut parameter = OsString::from(format!("P{index}="));
        parameter.push(path);
        command.arg("-D").arg(parameter);
        let place = format!(r#"(subpath (param "P{index}"))"#);
        profile += &match right {
            Right::Write => format!("(allow file-read* file-write* {place})"),
            Right::Read => format!("(allow file-read* {place})(deny file-write* {place})"),
            Right::None => format!(
                "(deny file-read* file-write* {place})(deny network-outbound (remote unix-socket {place}))"
            ),
        };
    }
    profile += DEVICES;
    if !rules.confinement.has_network() {
        profile += "(deny network-outbound)";
    }
    command.args(["-p", &profile]).arg(program);
    command
}
