//! Runs in the background. The new process checks the workflow and creates the run itself, says
//! its id, and only then lets go of whoever started it.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, anyhow};
use nix::unistd::{dup2_stderr, dup2_stdin, dup2_stdout, setsid};

use crate::cli::Exit;
use crate::process::OWNER_VARIABLE;
use crate::project::{Project, layout, program, terminal};
use crate::usage;

pub struct Detached {
    pub run_id: String,
    /// What it said before it started: warnings, and its back end.
    pub notes: String,
}

/// Gives the run's id. `arguments` start with `run`, `resume` or `fork`; `input` is their stdin.
pub fn detach(
    project: &Project,
    arguments: &[impl AsRef<OsStr>],
    input: Option<&str>,
) -> Result<String> {
    Ok(detach_with_notes(project, arguments, input)?.run_id)
}

pub fn detach_with_notes(
    project: &Project,
    arguments: &[impl AsRef<OsStr>],
    input: Option<&str>,
) -> Result<Detached> {
    let mut arguments: Vec<OsString> = arguments.iter().map(OsString::from).collect();
    add_flag(&mut arguments, "--detached");
    if !project.is_trusted() {
        add_flag(&mut arguments, "--untrusted");
    }
    let (mut said, output) = std::io::pipe()?;
    let mut child = program::command()?
        .args(arguments)
        .current_dir(&project.cwd)
        // A run that an agent starts is not that agent's to end.
        .env_remove(OWNER_VARIABLE)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(output)
        .spawn()
        .context("cannot start the run's process")?;
    // If it has failed before reading, what it said is the better error.
    child.stdin.take().map(|mut stdin| stdin.write_all(input.unwrap_or_default().as_bytes()));
    let (mut notes, mut run_id) = (String::new(), String::new());
    said.read_to_string(&mut notes)?;
    child.stdout.take().context("the run's process has no output")?.read_to_string(&mut run_id)?;
    let (run_id, notes) = (run_id.trim().to_owned(), notes.trim_end().to_owned());
    if run_id.is_empty() {
        let cause = notes.strip_prefix("error: ").unwrap_or(&notes);
        let is_usage = child.wait()?.code() == Some(Exit::Usage as i32);
        return Err(if is_usage { usage!("{cause}") } else { anyhow!("{cause}") });
    }
    // A caller that lives on, such as the dashboard, would otherwise collect zombies.
    std::thread::spawn(move || child.wait());
    Ok(Detached { run_id, notes })
}

pub fn add_flag(arguments: &mut Vec<OsString>, flag: &str) {
    let end_of_flags = arguments.iter().position(|it| it == "--").unwrap_or(arguments.len());
    if !arguments[..end_of_flags].contains(&flag.into()) {
        arguments.insert(end_of_flags, flag.into());
    }
}

/// The other end of [`detach`], once the run exists.
pub fn let_go(run_id: &str, run_dir: &Path) -> Result<()> {
    setsid().context("cannot leave the terminal")?;
    let log = File::options().append(true).create(true).open(run_dir.join(layout::PROCESS_LOG))?;
    terminal::print(run_id)?;
    let nothing = File::options().read(true).write(true).open("/dev/null")?;
    dup2_stdin(&nothing)?;
    dup2_stdout(&nothing)?;
    Ok(dup2_stderr(&log)?)
}
