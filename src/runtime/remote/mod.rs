//! Calls that run on other machines.
//!
//! A run puts a call and a snapshot of its files on a git remote, and their name on a queue. A
//! worker makes the call as a run of its own in a copy of those files, and puts its reply and its
//! edits on the same remote. Temporal keeps the queue, and notices workers that die.

mod allowance;
mod executor;
mod landing;
pub mod messages;
#[cfg_attr(not(feature = "remote"), path = "without_temporal.rs")]
mod temporal;
mod tickets;
pub mod worker;

use anyhow::Result;
use async_trait::async_trait;

pub(super) use self::executor::{Link, Remote};
use self::messages::Progress;
use self::worker::Worker;
use crate::project::Project;

/// Tasks go by the names of their folders of parcels.
#[async_trait]
pub trait Queue: Send + Sync {
    /// A task that is already there, even a finished one, is left as it is.
    async fn submit(&self, task: &str) -> Result<()>;

    /// Waits for the task's end. An error means that the queue cannot be reached.
    async fn result(&self, task: &str) -> Result<TaskEnd>;

    /// `None` until a worker has taken it.
    async fn progress(&self, task: &str) -> Result<Option<Progress>>;

    async fn cancel(&self, task: &str) -> Result<()>;
}

pub enum TaskEnd {
    /// With the name of the reply's parcel.
    Replied(String),
    /// No worker could reply, for this reason.
    Abandoned(String),
}

/// Works for other machines' runs until it is interrupted.
pub fn serve(project: &Project, name: Option<String>, slots: usize) -> Result<()> {
    let settings = project.settings()?.remote;
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let served = runtime.block_on(async {
        let server = temporal::Server::connect(&settings).await?;
        server.serve(Worker::new(project, &settings, name)?, slots).await
    });
    runtime.shutdown_timeout(std::time::Duration::from_secs(5));
    served
}
