//! A run in a process of its own. The child reads a [`Request`] from stdin, checks the workflow
//! and creates the run itself, writes a [`Reply`] to stdout, and only then lets go of its parent.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::AsFd;
use std::process::{Child, Stdio};

use anyhow::{Context, Result, bail};
use nix::unistd::{dup2_stderr, dup2_stdout, setsid};
use serde::{Deserialize, Serialize};

use super::Problem;
use super::launch::Request;
use crate::process::OWNER_VARIABLE;
use crate::project::{Project, layout, program};
use crate::runtime::prepare::Prepared;

/// The hidden subcommand that a child is started with.
pub const COMMAND: &str = "run-request";

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Started {
        run_id: String,
    },
    /// A dry run has ended.
    Rehearsed {
        is_ok: bool,
    },
    Refused(Problem),
}

pub struct Started {
    pub run_id: String,
    /// What it said before it started: warnings, and its back end.
    pub notes: String,
}

pub struct Rehearsal {
    pub is_ok: bool,
    /// All that a dry run prints.
    pub text: String,
}

/// Starts a run that outlives this process.
pub fn start_in_background(project: &Project, mut request: Request) -> Result<Started> {
    request.order.is_background = true;
    let (started, mut process) = start(project, &request)?;
    // A caller that lives on, such as the dashboard, would otherwise collect zombies.
    std::thread::spawn(move || process.wait());
    Ok(started)
}

/// Starts a run whose process the caller looks after.
pub fn start(project: &Project, request: &Request) -> Result<(Started, Child)> {
    match spawn(project, request)? {
        (Reply::Started { run_id }, notes, process) => Ok((Started { run_id, notes }, process)),
        _ => bail!("a dry run starts nothing"),
    }
}

pub fn rehearse(project: &Project, mut request: Request) -> Result<Rehearsal> {
    request.order.is_dry = true;
    let (reply, text, mut process) = spawn(project, &request)?;
    process.wait()?;
    Ok(Rehearsal { is_ok: matches!(reply, Reply::Rehearsed { is_ok: true }), text })
}

fn spawn(project: &Project, request: &Request) -> Result<(Reply, String, Child)> {
    // With a file, neither side has to wait for the other to read.
    let mut input = tempfile::tempfile()?;
    input.write_all(&serde_json::to_vec(request)?)?;
    input.rewind()?;
    let mut command = program::command()?;
    command.arg(COMMAND).args((!project.is_used()).then_some("--untrusted"));
    if request.order.is_background {
        // A run that an agent starts is not that agent's to end.
        command.env_remove(OWNER_VARIABLE);
    }
    command
        .current_dir(&project.start_dir)
        .stdin(input)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut process = command.spawn().context("cannot start the run's process")?;
    let pipes = process.stdout.take().zip(process.stderr.take());
    let (stdout, stderr) = pipes.context("the run's process has no output")?;
    let notes = std::thread::spawn(|| io::read_to_string(stderr));
    let reply = serde_json::from_reader(io::BufReader::new(stdout));
    let notes = notes.join().ok().and_then(Result::ok).unwrap_or_default().trim().to_owned();
    match reply {
        Ok(Reply::Refused(problem)) => {
            process.wait()?;
            Err(problem.into())
        }
        Ok(reply) => Ok((reply, notes, process)),
        Err(_) => bail!("the run's process ended ({}) before it began. {notes}", process.wait()?),
    }
}

/// The child's end. It replies once.
pub struct Parent(Option<File>);

impl Parent {
    /// Takes stdout for the reply. What is printed from now on goes to stderr.
    pub fn attach() -> Result<Self> {
        let replies = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        dup2_stdout(io::stderr())?;
        Ok(Self(Some(replies)))
    }

    pub fn request(&self) -> Result<Request> {
        serde_json::from_str(&io::read_to_string(io::stdin())?).context("cannot read the request")
    }

    pub fn reply(&mut self, reply: &Reply) -> Result<()> {
        match self.0.take() {
            Some(mut replies) => Ok(replies.write_all(&serde_json::to_vec(reply)?)?),
            None => Ok(()),
        }
    }

    /// Says that the run exists, and from then on prints to its log.
    pub(super) fn leave(&mut self, prepared: &Prepared) -> Result<()> {
        if prepared.order.is_background {
            setsid().context("cannot leave the terminal")?;
        }
        let log = prepared.run_dir.join(layout::PROCESS_LOG);
        let log = crate::project::private::append(&log)?;
        self.reply(&Reply::Started { run_id: prepared.run_id.clone() })?;
        dup2_stdout(File::options().write(true).open("/dev/null")?)?;
        Ok(dup2_stderr(&log)?)
    }
}
