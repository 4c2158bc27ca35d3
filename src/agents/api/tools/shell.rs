//! `bash`.

use std::time::Duration;

use anyhow::bail;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::Output;
use super::long_output::{OutputFiles, Tail};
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
    let outputs = OutputFiles::beside(guard.log.as_deref(), guard.secrets.clone());
    let path = outputs.new_path();
    let mut tail = Tail::new(path.as_deref(), &outputs.secrets);
    let keep = |_, bytes: &[u8]| {
        tail.add(bytes);
        true
    };
    let ended = guard.supervisor.run(&launch, b"", &mut clock, keep).await?;
    let output = tail.finish() + &guard.shell_ended(&ended);
    match (ended.stop, ended.code) {
        (Some(_), _) => bail!("the command timed out\n{output}"),
        (None, 0) => Ok(output),
        (None, code) => bail!("exit code {code}\n{output}"),
    }
}
