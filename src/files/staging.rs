//! A file is written under another name, and then takes its place in one step. A crash can leave
//! it behind, so the name says whose it is.

use std::fs;
use std::path::Path;

use nix::errno::Errno;
use nix::sys::signal::kill;
use nix::unistd::Pid;

const MARK: &str = ".moonflow-staged-";

/// The start of a staged file's name.
pub fn prefix() -> String {
    format!("{MARK}{}-", std::process::id())
}

/// Says whether a file is a staged one, and removes it if its writer has died.
pub fn sweep(file: &Path) -> bool {
    let name = file.file_name().and_then(|name| name.to_str()?.strip_prefix(MARK));
    let Some(writer) = name.and_then(|name| name.split('-').next()?.parse().ok()) else {
        return false;
    };
    if kill(Pid::from_raw(writer), None) == Err(Errno::ESRCH) {
        fs::remove_file(file).ok();
    }
    true
}
