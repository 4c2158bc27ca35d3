//! Lists processes from `/proc`, reading as little as it can: a wide cancel does this often.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::time::{Duration, Instant};

use nix::unistd::{Pid, getpgid};

use super::{Process, mark_among};

const LONGEST_EXEC: Duration = Duration::from_secs(2);

struct Status {
    process: Process,
    /// In ticks since the machine's start.
    started: u64,
    is_inside_exec: bool,
}

pub fn living() -> HashMap<Pid, Process> {
    // An older process cannot bear a mark of this run, and environments are slow to read.
    let since = status(Pid::this()).map_or(0, |own| own.started);
    let ids = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = ids.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let describe = |id| {
        let Status { mut process, started, .. } = status(id)?;
        if started >= since {
            process.mark = mark_among(environment(id).split(|byte| *byte == 0));
        }
        Some((id, process))
    };
    // The kernel's threads are many, and the one call that shows them is much quicker than a read.
    let is_in_kernel = |id: &Pid| getpgid(Some(*id)) == Ok(Pid::from_raw(0));
    ids.map(Pid::from_raw).filter(|id| !is_in_kernel(id)).filter_map(describe).collect()
}

/// A process shows none while it is inside `exec`, so that is waited out.
fn environment(id: Pid) -> Vec<u8> {
    let read = || fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
    let (variables, began) = (read(), Instant::now());
    if !variables.is_empty() {
        return variables;
    }
    while status(id).is_some_and(|it| it.is_inside_exec) && began.elapsed() < LONGEST_EXEC {
        std::thread::sleep(Duration::from_millis(1));
    }
    read()
}

fn status(id: Pid) -> Option<Status> {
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
    let (started, memory, start_of_code) = (fields.nth(16)?, fields.next()?, fields.nth(2)?);
    Some(Status {
        process: Process { parent, group, mark: None },
        started: started.parse().ok()?,
        is_inside_exec: memory != "0" && start_of_code == "0",
    })
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_process_that_has_only_just_been_started_shows_its_environment() {
        for _ in 0..200 {
            let mut sleep = Command::new("/bin/sleep");
            let mut child = sleep.arg("60").env_clear().env("A", "b").spawn().unwrap();
            let variables = environment(Pid::from_raw(child.id().cast_signed()));
            child.kill().and_then(|()| child.wait()).unwrap();
            assert_eq!(variables, b"A=b\0");
        }
    }
}
