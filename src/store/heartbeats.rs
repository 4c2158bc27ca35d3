//! The Pi sessions that are open in a project. Each rewrites a small file while it lives.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use nix::errno::Errno;
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::location::create_ignored_dir;
use crate::project::{Project, now_ms, write_atomically};

pub const INTERVAL: Duration = Duration::from_secs(5);
const STALE_AFTER_MS: i64 = 20_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Heartbeat {
    pub id: String,
    pub pid: i32,
    pub cwd: PathBuf,
    pub started_at: Timestamp,
    pub updated_at: Timestamp,
    #[serde(flatten)]
    pub about: About,
    #[serde(default)]
    pub active_workflow_runs: usize,
}

/// What only Pi knows of its session.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct About {
    pub mode: String,
    pub reason: Option<String>,
    pub session_id: Option<String>,
    pub session_file: Option<String>,
    pub session_name: Option<String>,
    pub trusted: bool,
    pub idle: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
pub enum Liveness {
    #[serde(rename = "live")]
    #[strum(to_string = "live")]
    Live,
    #[serde(rename = "heartbeat stale")]
    #[strum(to_string = "heartbeat stale")]
    Silent,
    #[serde(rename = "pid exited")]
    #[strum(to_string = "pid exited")]
    Exited,
}

#[derive(Debug, Clone, Serialize)]
pub struct Session {
    #[serde(flatten)]
    pub heartbeat: Heartbeat,
    pub state: Liveness,
    /// It is the session that is asking.
    pub current: bool,
}

impl Heartbeat {
    pub fn liveness(&self) -> Liveness {
        if !is_alive(self.pid) {
            Liveness::Exited
        } else if now_ms() - self.updated_at.as_millisecond() > STALE_AFTER_MS {
            Liveness::Silent
        } else {
            Liveness::Live
        }
    }

    /// Returns the file, for the session to remove when it ends.
    pub fn write(&self, project: &Project) -> Result<PathBuf> {
        let dir = project.heartbeat_dirs().into_iter().next().context("no heartbeat directory")?;
        create_ignored_dir(&dir)?;
        let file = dir.join(format!("{}.json", crate::project::names::slug(&self.id)));
        write_atomically(&file, serde_json::to_vec_pretty(self)?)?;
        Ok(file)
    }
}

fn is_alive(pid: i32) -> bool {
    pid > 0 && nix::sys::signal::kill(Pid::from_raw(pid), None) != Err(Errno::ESRCH)
}

/// This project's sessions: the one whose heartbeat id is `current`, then live ones, newest first.
pub fn sessions(project: &Project, current: Option<&str>) -> Vec<Session> {
    let heartbeats = files(project).into_iter().filter_map(|file| read(&file));
    let mut sessions: Vec<_> = heartbeats
        .filter(|heartbeat| heartbeat.cwd == project.cwd)
        .map(|heartbeat| Session {
            state: heartbeat.liveness(),
            current: current == Some(&heartbeat.id),
            heartbeat,
        })
        .collect();
    sessions.sort_by_key(|it| {
        Reverse((it.current, it.state == Liveness::Live, it.heartbeat.updated_at))
    });
    sessions
}

pub fn files(project: &Project) -> Vec<PathBuf> {
    let entries = project.heartbeat_dirs().into_iter().flat_map(fs::read_dir).flatten().flatten();
    let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    files.sort();
    files
}

pub fn read(file: &Path) -> Option<Heartbeat> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}
