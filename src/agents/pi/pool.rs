//! Keeps Pi workers warm between calls that would have started them in just the same way.

use std::collections::VecDeque;
use std::os::unix::fs::MetadataExt;
use std::sync::Mutex;

use futures::future::join_all;
use tokio::sync::Semaphore;

use super::worker::Worker;
use crate::agents::job::Job;
use crate::agents::{Failure, Launch, locked};

/// A worker's memory grows with each conversation.
const MOST_CONVERSATIONS: u32 = 50;

/// Idle workers never outnumber the free seats, so all the workers never outnumber the seats.
pub struct Pool {
    seats: Semaphore,
    /// The longest idle is first.
    idle: Mutex<VecDeque<(Key, Worker)>>,
}

#[derive(PartialEq)]
struct Key {
    launch: Launch,
    /// A directory may be removed and made again under a worker.
    directory: Option<u64>,
}

impl Pool {
    pub fn new(concurrency: usize) -> Self {
        let seats = Semaphore::new(concurrency.clamp(1, Semaphore::MAX_PERMITS));
        Self { seats, idle: Mutex::default() }
    }

    pub async fn converse(
        &self,
        job: &mut Job<'_>,
        launch: Launch,
        prompt: &str,
    ) -> Result<(), Failure> {
        let seat = job.clock.race(self.seats.acquire()).await?;
        let key = Key { directory: launch.cwd.metadata().ok().map(|it| it.ino()), launch };
        let mut worker = self.ready_worker(job, &key).await?;
        let result = worker.prompt(job, prompt).await;
        if result.is_ok() && worker.conversations < MOST_CONVERSATIONS {
            let mut idle = locked(&self.idle);
            idle.push_back((key, worker));
            drop(seat);
        } else {
            worker.child.end().await;
        }
        result
    }

    async fn ready_worker(&self, job: &mut Job<'_>, key: &Key) -> Result<Worker, Failure> {
        if let Some((found, mut worker)) = self.match_or_surplus(key) {
            if found == *key && worker.reset(job).await.is_ok() {
                return Ok(worker);
            }
            worker.child.end().await;
        }
        if let Some(stop) = job.clock.expired() {
            return Err(job.clock.failure(stop));
        }
        Ok(Worker { child: job.run.supervisor.spawn(&key.launch)?, conversations: 0 })
    }

    fn match_or_surplus(&self, key: &Key) -> Option<(Key, Worker)> {
        let mut idle = locked(&self.idle);
        let surplus = (idle.len() > self.seats.available_permits()).then_some(0);
        let index = idle.iter().rposition(|(found, _)| found == key).or(surplus)?;
        idle.remove(index)
    }

    pub async fn drain(&self) {
        let idle = std::mem::take(&mut *locked(&self.idle));
        join_all(idle.into_iter().map(|(_, worker)| worker.child.end())).await;
    }
}
