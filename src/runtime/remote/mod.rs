//! Calls that run on other machines.
//!
//! A run puts a call and a snapshot of its files on a git remote, as a parcel, and the parcel's name
//! on a queue. A worker makes the call as a run of its own in a copy of those files, and puts its
//! reply and its edits in the parcel's place. So a task has one reply, however many workers try it.
//! Temporal keeps the queue, and notices workers that die.

mod allowance;
mod batches;
mod call;
mod dispatcher;
mod executor;
mod following;
mod landing;
pub mod messages;
mod parcels;
#[cfg_attr(not(feature = "remote"), path = "without_temporal.rs")]
mod temporal;
mod tickets;
pub mod worker;

use anyhow::Result;
use async_trait::async_trait;

pub(super) use self::dispatcher::Link;
pub(super) use self::executor::Remote;
use self::messages::{Progress, Task, TaskEnd};
use self::worker::Worker;
use crate::project::Project;
use crate::project::settings::Settings;
use crate::project::terminal::note;

/// An error from any of these means that the queue cannot be reached.
#[async_trait]
trait Queue: Send + Sync {
    /// Adds a task, unless it is there or has been, and waits for its end.
    async fn complete(&self, task: &Task) -> Result<TaskEnd>;

    /// `None` while no worker has it.
    async fn progress(&self, task: &Task) -> Result<Option<Progress>>;

    async fn cancel(&self, task: &Task) -> Result<()>;
}

/// Works for other machines' runs until it is interrupted.
pub fn serve(project: &Project, name: Option<String>, slots: usize) -> Result<()> {
    let Settings { remote: settings, agents, .. } = project.settings()?;
    if let Err(missing) = crate::agents::choose(&agents) {
        let what_to_do = missing.message;
        note(format_args!("warning: agents that name no back end will fail here, as {what_to_do}"));
    }
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let served = runtime.block_on(async {
        let server = temporal::Server::connect(&settings).await?;
        server.serve(Worker::new(project, &settings, name)?, slots).await
    });
    runtime.shutdown_timeout(std::time::Duration::from_secs(5));
    served
}
