//! Carries requests from other processes to a live run, and its replies back.
//!
//! Each is a file in the run's private folder, where a confined agent cannot write. Whoever
//! removes a request owns it, so one that its sender has withdrawn is never carried out.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use crate::project::private;
use crate::project::settings::LimitSettings;
use crate::store::{Run, lock};
use crate::usage;

const PATIENCE: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(5);
const REQUEST: &str = "request";
const REPLY: &str = "reply";

/// Agents go by the numbers that `view` shows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Directive {
    Pause,
    Skip { agent: u32 },
    Retry { agent: u32 },
    Steer { agent: u32, text: String },
    Limits { limits: LimitSettings, is_from_model: bool },
}

/// The error says why the run refused.
type Reply = Result<(), String>;

/// By process, so that a request that was left for one attempt never reaches the next.
fn folder(private_dir: &Path, process: Pid) -> PathBuf {
    private_dir.join(format!("control-{process}"))
}

/// Returns once the run has carried the directive out.
pub fn send(run: &Run, directive: &Directive) -> Result<()> {
    let not_live = || usage!("run {} is not running", run.id);
    if !run.is_live() {
        return Err(not_live());
    }
    let process = lock::holder(&run.private_dir).ok_or_else(not_live)?;
    let name = format!("{:016x}.{REQUEST}", fastrand::u64(..));
    let request = folder(&run.private_dir, process).join(name);
    private::write(&request, serde_json::to_vec(directive)?)?;
    let (reply, deadline) = (request.with_extension(REPLY), Instant::now() + PATIENCE);
    loop {
        let has_ended = lock::holder(&run.private_dir) != Some(process);
        if let Ok(bytes) = fs::read(&reply) {
            fs::remove_file(&reply).ok();
            let reply: Reply = serde_json::from_slice(&bytes).context("cannot read the reply")?;
            return reply.map_err(|refusal| usage!("{refusal}"));
        }
        if has_ended {
            fs::remove_file(&request).ok();
            return Err(not_live());
        }
        if Instant::now() > deadline && fs::remove_file(&request).is_ok() {
            bail!("run {} does not answer, so nothing was changed. Is it suspended?", run.id);
        }
        std::thread::sleep(POLL);
    }
}

/// The run's end.
pub struct Mailbox(PathBuf);

/// Where the reply to one request goes.
pub struct Sender(PathBuf);

impl Mailbox {
    pub fn new(private_dir: &Path) -> Self {
        Self(folder(private_dir, Pid::this()))
    }

    pub fn take(&self) -> Vec<(Directive, Sender)> {
        let mut taken = Vec::new();
        for entry in fs::read_dir(&self.0).into_iter().flatten().flatten() {
            let path = entry.path();
            if path.extension().is_some_and(|it| it == REQUEST)
                && let Ok(bytes) = fs::read(&path)
                && fs::remove_file(&path).is_ok()
            {
                let sender = Sender(path.with_extension(REPLY));
                match serde_json::from_slice(&bytes) {
                    Ok(directive) => taken.push((directive, sender)),
                    Err(error) => sender.reply(&Err(format!("the run cannot read that: {error}"))),
                }
            }
        }
        taken
    }
}

impl Sender {
    pub fn reply(self, reply: &Reply) {
        // If it cannot be written, the sender learns of the run's end instead.
        private::write(&self.0, serde_json::json!(reply).to_string()).ok();
    }
}
