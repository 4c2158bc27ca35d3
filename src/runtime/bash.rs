//! `bash`.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use moonflow_graphs::primitives::Primitive;
use moonflow_graphs::primitives::restrictions::respelt;
use moonflow_vm::Options;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::files::to_text;
use crate::model::{Blocked, Confinement, Repeat, SandboxLevel, options};
use crate::process::{CAPTURE_LIMIT, Launch, Stop, Supervisor, TimeLimits};
use crate::project::paths::absolute;

/// Linux takes no longer argument.
const LONGEST_COMMAND: usize = 128 * 1024 - 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BashCall {
    pub command: String,
    /// Absolute.
    pub cwd: PathBuf,
    /// Running it with this set needs [`crate::process::sandbox::can_confine_repeats`].
    pub repeat: Option<Repeat>,
    sandbox: SandboxLevel,
    network: bool,
    pub timeout: Option<Duration>,
    key_fields: Options,
    /// Its options, for a worker to work it out afresh.
    pub given: Options,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BashResult {
    pub ok: bool,
    pub code: i32,
    pub killed: bool,
    pub elapsed_ms: u64,
    pub stdout: String,
    pub stderr: String,
    #[serde(skip)]
    pub timed_out: bool,
    /// For the runtime, not the script.
    #[serde(skip)]
    pub blocked: Blocked,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BashOptions {
    cwd: Option<String>,
    timeout_ms: Option<f64>,
    sandbox: Option<SandboxLevel>,
    network: Option<bool>,
}

impl BashCall {
    /// `cwd` and `timeout` are the run's.
    pub fn resolve(
        command: &str,
        given: &Options,
        cwd: &Path,
        timeout: Option<Duration>,
    ) -> Result<Self> {
        ensure!(
            command.len() <= LONGEST_COMMAND,
            "the command is over 128 KiB: put it in a file with writeFile, and run that"
        );
        let given = &*respelt(Primitive::Bash, given)?;
        let options: BashOptions = options::parse(given)?;
        let mut key_fields = options::affecting_answer(Primitive::Bash, given);
        key_fields.insert("command".into(), command.into());
        Ok(Self {
            command: command.into(),
            cwd: absolute(cwd, options.cwd.unwrap_or_default()),
            repeat: None,
            sandbox: options.sandbox.unwrap_or(SandboxLevel::Off),
            network: options.network.unwrap_or(true),
            timeout: options::time_limit(options.timeout_ms, timeout),
            key_fields,
            given: given.clone(),
        })
    }

    /// The arguments that affect the result.
    pub fn key_fields(&self) -> Options {
        self.key_fields.clone()
    }

    /// An error means that bash could not start. To stop it, cancel and await it.
    pub async fn run(
        &self,
        supervisor: &Supervisor,
        cancel: &CancellationToken,
    ) -> Result<BashResult> {
        let started = Instant::now();
        let limits = TimeLimits { total: self.timeout, idle: None };
        let launch = Launch {
            program: "bash".into(),
            arguments: vec!["-c".into(), "--".into(), (&self.command).into()],
            cwd: self.cwd.clone(),
            sandbox: Confinement {
                level: self.sandbox,
                network: self.network,
                repeat: self.repeat,
            },
            ..Launch::default()
        };
        let captured = supervisor.capture(&launch, limits, cancel).await;
        let captured = captured.context("cannot run bash")?;
        let stdout = to_text(&captured.stdout);
        let mut stderr =
            to_text(&captured.stderr).unwrap_or_else(|why| format!("[left out: {why}]"));
        if let Err(why) = &stdout {
            stderr += &format!("\n[stdout was left out, as {why}: send it to a file]");
        }
        if captured.ended.stop == Some(Stop::Flooded) {
            stderr += &format!("\n[killed: it wrote over {} MiB]", CAPTURE_LIMIT >> 20);
        }
        if let (Some(denial), None) = (&captured.ended.denial, self.repeat) {
            stderr += &format!("[{}]\n", denial.explain(launch.sandbox));
        }
        Ok(BashResult {
            blocked: if self.repeat.is_some() { captured.ended.blocked } else { Blocked::Nothing },
            ok: captured.ended.code == 0 && captured.ended.stop.is_none() && stdout.is_ok(),
            code: captured.ended.code,
            killed: captured.ended.stop.is_some(),
            elapsed_ms: started.elapsed().as_millis() as u64,
            stdout: stdout.unwrap_or_default(),
            stderr,
            timed_out: captured.ended.stop == Some(Stop::TimedOut),
        })
    }
}
