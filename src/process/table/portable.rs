//! Lists processes where there is no `/proc`, as on macOS.

use std::collections::HashMap;

use nix::unistd::{Pid, getpgid};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::{Process, mark_among};

pub fn living() -> HashMap<Pid, Process> {
    let Ok(mut system) = System::new() else { return HashMap::new() };
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let convert = |id: sysinfo::Pid| Pid::from_raw(id.as_u32().cast_signed());
    let describe = |found: &sysinfo::Process| {
        let id = convert(found.pid());
        let process = Process {
            parent: found.parent().map_or(Pid::from_raw(0), convert),
            group: getpgid(Some(id)).ok()?,
            mark: mark_among(found.environ().iter().map(|entry| entry.as_encoded_bytes())),
        };
        Some((id, process))
    };
    let found = system.processes().values();
    found.filter(|it| it.status() != ProcessStatus::Zombie).filter_map(describe).collect()
}
