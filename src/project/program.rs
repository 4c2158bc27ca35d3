//! Starts this program again.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

pub fn command() -> io::Result<Command> {
    let path = std::env::current_exe()?;
    // Once an upgrade has replaced the file, Linux gives its path as "... (deleted)" and keeps it
    // behind this link. The link is not the first choice, as the process would be listed as "exe".
    let mut command = Command::new(if path.exists() { path } else { "/proc/self/exe".into() });
    command.arg0("moonflow");
    Ok(command)
}
