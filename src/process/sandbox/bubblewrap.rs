//! Confines a process with mounts, and with a network namespace of its own.
//!
//! Process ids are left shared, so that one command can stop a server that another started.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Stdio;

use tokio::process::Command;

use super::{Mechanism, ROOT_KEEPS, Right, Rules};

const BASICS: [&str; 4] = ["--dev", "/dev", "--cap-drop", "ALL"];
/// Marks the file, runs the command, then saves the namespace's counters, which go with its last
/// process.
const COUNTING: &str = r#"echo >"$0"; "$@"; code=$?; command -p cat /proc/net/snmp /proc/net/snmp6 >>"$0" 2>/dev/null; exit $code"#;

/// Containers and AppArmor often forbid the namespaces, so it has to be tried.
pub fn probe() -> Option<Mechanism> {
    let bwrap = which::which("bwrap").unwrap_or_else(|_| "/usr/bin/bwrap".into());
    let mut trial = std::process::Command::new(&bwrap);
    trial.args(["--ro-bind", "/", "/", "--unshare-net"]).args(BASICS).args(["/bin/sh", "-c", ":"]);
    trial.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    trial.status().ok()?.success().then_some(Mechanism::Bubblewrap(bwrap))
}

pub fn command(bwrap: &Path, rules: &Rules, counters: Option<&Path>, program: &Path) -> Command {
    let mut command = Command::new(bwrap);
    let is_open = rules.right_to(Path::new("/")) == Right::Write;
    command.args([if is_open { "--bind" } else { "--ro-bind" }, "/", "/"]).args(BASICS);
    // Whoever can open the terminal can type into the person's shell.
    command.args(["--ro-bind", "/dev/null", "/dev/tty"]);
    let mut emptied = Vec::new();
    for (path, right) in rules.exceptions() {
        match right {
            Right::Write => command.arg("--bind-try").args([path, path]),
            Right::Read => command.arg("--ro-bind-try").args([path, path]),
            Right::None if path.is_dir() => {
                emptied.push(path);
                command.arg("--tmpfs").arg(path)
            }
            Right::None => command.args(["--ro-bind", "/dev/null"]).arg(path),
        };
    }
    for path in emptied {
        command.arg("--remount-ro").arg(path);
    }
    if std::fs::metadata(&rules.scratch).is_ok_and(|ours| ours.uid() == 0) {
        command.args(ROOT_KEEPS.iter().flat_map(|capability| ["--cap-add", capability]));
    }
    match counters {
        Some(file) => command.args(["--unshare-net", "--", "/bin/sh", "-c", COUNTING]).arg(file),
        None => command.arg("--"),
    };
    command.arg(program);
    command
}

/// What happened in a network namespace that has only loopback.
#[derive(Debug, Clone, Copy)]
pub struct Traffic {
    failed: u64,
    accepted: u64,
}

impl Traffic {
    pub fn read(file: &Path) -> Option<Self> {
        let text = std::fs::read_to_string(file).ok()?;
        let rows: Vec<Vec<&str>> = text.lines().map(|it| it.split_whitespace().collect()).collect();
        let mut counters = HashMap::new();
        // IPv4 has a row of names over a row of values, and IPv6 a name and a value in each row.
        for (index, row) in rows.iter().enumerate() {
            match (row.as_slice(), rows.get(index + 1)) {
                ([name, value], _) => counters.extend([(*name, *value)]),
                (_, Some(next)) if next.first() == row.first() => {
                    counters.extend(row.iter().copied().zip(next.iter().copied()));
                }
                _ => {}
            }
        }
        let count = |name| counters.get(name)?.parse::<u64>().ok();
        let failures = ["AttemptFails", "OutNoRoutes", "NoPorts", "Ip6OutNoRoutes", "Udp6NoPorts"];
        let failed = failures.into_iter().filter_map(count).sum();
        Some(Self { failed, accepted: count("PassiveOpens")? })
    }

    pub fn has_failures(self) -> bool {
        self.failed > 0
    }

    /// Then a failed connection may only have been made before that server was up.
    pub fn had_own_server(self) -> bool {
        self.accepted > 0
    }
}
