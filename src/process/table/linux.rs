//! Lists processes from `/proc`, reading as little as it can: a wide cancel does this often.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;

use nix::unistd::Pid;

use super::{Process, mark_among};

pub fn living() -> HashMap<Pid, Process> {
    // An older process cannot bear a mark of this run, and environments are slow to read.
    let since = status(Pid::this()).map_or(0, |(_, started)| started);
    let ids = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = ids.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let describe = |id| {
        let (mut process, started) = status(id)?;
        if started >= since {
            let variables = fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
            process.mark = mark_among(variables.split(|byte| *byte == 0));
        }
        Some((id, process))
    };
    ids.map(Pid::from_raw).filter_map(describe).collect()
}

/// With its start, in ticks since the machine's.
fn status(id: Pid) -> Option<(Process, u64)> {
    let mut stat = [0; 1024];
    let size = File::open(format!("/proc/{id}/stat")).ok()?.read(&mut stat).ok()?;
    // The program's name, in parentheses, may hold anything.
    let after_name = stat[..size].rsplit(|byte| *byte == b')').next()?;
    let mut fields = str::from_utf8(after_name).ok()?.split_ascii_whitespace();
    if matches!(fields.next()?, "Z" | "X") {
        return None;
    }
    let mut next_id = || fields.next()?.parse().ok().map(Pid::from_raw);
    let (parent, group) = (next_id()?, next_id()?);
    Some((Process { parent, group, mark: None }, fields.nth(16)?.parse().ok()?))
}
