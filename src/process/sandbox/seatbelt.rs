//! Confines a process on macOS, with a profile in which the last rule that matches decides.

use std::collections::BTreeSet;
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
    let mut count = 0;
    // As a parameter, a path needs no quoting.
    let mut parameter = |path: &Path| {
        count += 1;
        let mut definition = OsString::from(format!("P{count}="));
        definition.push(path);
        command.arg("-D").arg(definition);
        format!(r#"(param "P{count}")"#)
    };
    for (path, right) in rules.iter() {
        let place = format!("(subpath {})", parameter(path));
        profile += &match right {
            Right::Write => format!("(allow file-read* file-write* {place})"),
            Right::Read => format!("(allow file-read* {place})(deny file-write* {place})"),
            Right::None => format!(
                "(deny file-read* file-write* {place})(deny network-outbound (remote unix-socket {place}))"
            ),
        };
    }
    // Rules go by path, so renaming a folder would free what is protected inside it.
    let protected = rules.iter().filter(|(_, right)| *right != Right::Write);
    let folders: BTreeSet<_> = protected.flat_map(|(path, _)| path.ancestors().skip(1)).collect();
    for folder in folders.into_iter().filter(|folder| rules.right_to(folder) == Right::Write) {
        profile += &format!("(deny file-write-unlink (literal {}))", parameter(folder));
    }
    profile += DEVICES;
    if !rules.confinement.has_network() {
        profile += "(deny network-outbound)";
    }
    command.args(["-p", &profile]).arg(program);
    command
}
