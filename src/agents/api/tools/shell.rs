//! `bash`.

use std::time::Duration;

use anyhow::bail;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{MOST_BYTES, Output};
use crate::agents::confinement::ToolGuard;
use crate::process::{Clock, TimeLimits};

#[derive(Deserialize)]
pub struct Bash {
    command: String,
    timeout: Option<f64>,
}

pub async fn run(
    guard: &ToolGuard,
    Bash { command, timeout }: Bash,
    stop: &CancellationToken,
) -> Output {
    let launch = guard.shell(&command)?;
    let total =
        timeout.and_then(|it| Duration::try_from_secs_f64(it).ok()).filter(|it| !it.is_zero());
    let mut clock = Clock::start(TimeLimits { total, idle: None }, stop);
    let (mut tail, mut dropped) = (Vec::new(), 0);
    let keep_the_end = |_, bytes: &[u8]| {
        tail.extend(bytes);
        dropped += tail.drain(..tail.len().saturating_sub(MOST_BYTES)).len();
        true
    };
    let ended = guard.supervisor.run(&launch, b"", &mut clock, keep_the_end).await?;
    let output = match (String::from_utf8_lossy(&tail), dropped) {
        (output, _) if output.is_empty() => "(no output)".into(),
        (output, 0) => output.into_owned(),
        (output, _) => format!("[The first {dropped} bytes are left out]\n{output}"),
    } + &guard.shell_ended(&ended);
    match (ended.stop, ended.code) {
        (Some(_), _) => bail!("the command timed out\n{output}"),
        (None, 0) => Ok(output),
        (None, code) => bail!("exit code {code}\n{output}"),
    }
}
