//! Makes worktrees fit to work in. A resume may have to do that again before any call.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::{News, Reporter};
use crate::engine::protocol::Ended;
use crate::model::format::clip;
use crate::process::Supervisor;
use crate::project::locked;
use crate::runtime::bash::BashCall;

const SHOWN_LINES: usize = 20;

pub struct Preparer {
    supervisor: Supervisor,
    timeout: Option<Duration>,
    /// The calls for one worktree go through in order.
    turns: Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
    has_told_of_size: std::sync::Once,
}

impl Preparer {
    pub fn new(supervisor: Supervisor, timeout: Option<Duration>) -> Self {
        Self {
            supervisor,
            timeout,
            turns: Mutex::default(),
            has_told_of_size: std::sync::Once::new(),
        }
    }

    pub async fn prepare(
        &self,
        reporter: &Reporter,
        cancel: &CancellationToken,
    ) -> Result<(), Box<Ended>> {
        for name in &reporter.worktrees.names {
            let prepared = self.prepare_one(name, reporter, cancel).await;
            if cancel.is_cancelled() {
                return Err(Ended::cancelled().into());
            }
            prepared.map_err(|error| {
                Ended::thrown(format!("cannot use the worktree {name}: {error:#}"))
            })?;
        }
        Ok(())
    }

    async fn prepare_one(
        &self,
        name: &str,
        reporter: &Reporter,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let turn = Arc::clone(locked(&self.turns).entry(name.into()).or_default());
        let _turn = turn.lock().await;
        let (known, own) = (Arc::clone(&reporter.disk.known), name.to_owned());
        let prepared = spawn_blocking(move || known.prepare_worktree(&own)).await??;
        if !prepared.too_large.is_empty() {
            let names = prepared.too_large.join(", ");
            let note = format!(
                "Worktrees lack these ignored files, which are too large: {}",
                clip(&names, 400)
            );
            self.has_told_of_size.call_once(|| reporter.show(News::Note(note)));
        }
        let Some((command, dir)) = prepared.setup else { return Ok(()) };
        let call = BashCall::resolve(&command, &Default::default(), &dir, self.timeout)?;
        let ran = call.run(&self.supervisor, cancel).await.context("its set-up did not start")?;
        let output = ran.stdout + &ran.stderr;
        let lines: Vec<_> = output.lines().collect();
        let end = lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n");
        ensure!(ran.ok, "its set-up failed with exit code {}:\n{end}", ran.code);
        let (known, own) = (Arc::clone(&reporter.disk.known), name.to_owned());
        spawn_blocking(move || known.mark_set_up(&own)).await?
    }
}
