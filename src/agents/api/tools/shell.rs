//! `bash`. It is not confined, but it is not given the providers' keys.

use std::time::Duration;

use anyhow::bail;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{MOST_BYTES, Output};
use crate::agents::api::providers::key_variables;
use crate::agents::job::{Arguments, Job};
use crate::process::{Clock, TimeLimits};

#[derive(Deserialize)]
pub struct Bash {
    command: String,
    timeout: Option<f64>,
}

pub async fn run(
    job: &Job<'_>,
    Bash { command, timeout }: Bash,
    stop: &CancellationToken,
) -> Output {
    // Otherwise the shell could read the keys from this process's entry in /proc.
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_dumpable(false)?;
    let mut arguments = Arguments::default();
    arguments.add(["-c", &command]);
    let mut launch = job.launch("bash".into(), arguments);
    let keys = key_variables(&job.run.options.settings).map(String::from);
    let others = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let others = others.filter(|name| name.ends_with("_API_KEY") || name == "ANTHROPIC_AUTH_TOKEN");
    let unasked = |name: &String| !job.request.environment.set.contains_key(name);
    launch.withheld = keys.chain(others).filter(unasked).collect();

    let total =
        timeout.and_then(|it| Duration::try_from_secs_f64(it).ok()).filter(|it| !it.is_zero());
    let mut clock = Clock::start(TimeLimits { total, idle: None }, stop);
    let (mut tail, mut dropped) = (Vec::new(), 0);
    let keep_the_end = |_, bytes: &[u8]| {
        tail.extend(bytes);
        dropped += tail.drain(..tail.len().saturating_sub(MOST_BYTES)).len();
        true
    };
    let ended = job.run.supervisor.run(&launch, b"", &mut clock, keep_the_end).await?;
    let output = match (String::from_utf8_lossy(&tail), dropped) {
        (output, _) if output.is_empty() => "(no output)".into(),
        (output, 0) => output.into_owned(),
        (output, _) => format!("[The first {dropped} bytes are left out]\n{output}"),
    };
    match (ended.stop, ended.code) {
        (Some(_), _) => bail!("the command timed out\n{output}"),
        (None, 0) => Ok(output),
        (None, code) => bail!("exit code {code}\n{output}"),
    }
}
