//! Keeps Pi workers warm between calls that would have started them in just the same way.

use std::collections::VecDeque;
use std::os::unix::fs::MetadataExt;
use std::pin::pin;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use futures::future::join_all;
use tokio::sync::Semaphore;

use super::worker::Worker;
use crate::agents::Failure;
use crate::agents::job::Job;
use crate::process::Launch;
use crate::project::locked;

/// A worker's memory grows with each conversation.
const MOST_CONVERSATIONS: u32 = 50;
/// A start that takes longer is probably not using the processor, and holds up no other.
const LONGEST_START: Duration = Duration::from_secs(2);

/// Starting Pi keeps a core busy. More starts at once would each be slower, and a call that waits
/// its turn often finds a worker free by then.
static STARTS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)));

/// A worker starts only in a free seat or in place of an idle one, so they never outnumber the seats.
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
        loop {
            if let Some(stop) = job.clock.expired() {
                return Err(job.clock.failure(stop));
            }
            let mut worker = match self.take_match(key) {
                Some(worker) => worker,
                None => {
                    let turn = job.clock.race(STARTS.acquire()).await?;
                    match self.take_match(key) {
                        Some(worker) => worker,
                        None => return self.start(job, key, turn).await,
                    }
                }
            };
            if worker.reset(job).await.is_ok() {
                return Ok(worker);
            }
            worker.child.end().await;
        }
    }

    async fn start<T>(&self, job: &mut Job<'_>, key: &Key, turn: T) -> Result<Worker, Failure> {
        if let Some(surplus) = self.take_surplus() {
            surplus.child.end().await;
        }
        let mut worker = Worker { child: job.run.supervisor.spawn(&key.launch)?, conversations: 0 };
        let ready = {
            let mut answer = pin!(worker.reset(job));
            let early = tokio::time::timeout(LONGEST_START, &mut answer).await;
            drop(turn);
            match early {
                Ok(ready) => ready,
                Err(_) => answer.await,
            }
        };
        if let Err(failure) = ready {
            worker.child.end().await;
            return Err(failure);
        }
        Ok(worker)
    }

    fn take_match(&self, key: &Key) -> Option<Worker> {
        let mut idle = locked(&self.idle);
        let index = idle.iter().rposition(|(found, _)| found == key)?;
        Some(idle.remove(index)?.1)
    }

    fn take_surplus(&self) -> Option<Worker> {
        let mut idle = locked(&self.idle);
        let has_surplus = idle.len() > self.seats.available_permits();
        Some(idle.pop_front_if(|_| has_surplus)?.1)
    }

    pub async fn drain(&self) {
        let idle = std::mem::take(&mut *locked(&self.idle));
        join_all(idle.into_iter().map(|(_, worker)| worker.child.end())).await;
    }
}
