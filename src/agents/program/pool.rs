//! Keeps agent programs warm between calls that would have started them in just the same way.

use std::collections::VecDeque;
use std::os::unix::fs::MetadataExt;
use std::pin::pin;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
use tokio::sync::Semaphore;

use super::Link;
use crate::agents::AgentError;
use crate::agents::job::Job;
use crate::process::Launch;
use crate::project::locked;

/// A start that takes longer is probably not using the processor, and holds up no other.
const LONGEST_START: Duration = Duration::from_secs(2);

/// Starting an agent program keeps a core busy. More starts at once would each be slower, and a
/// call that waits its turn often finds a worker free by then.
static STARTS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)));

/// One call's talk with a worker.
#[async_trait]
pub trait Conversation: Send {
    /// Adds to a launch what differs from one worker to the next.
    fn adapt(&self, _launch: &mut Launch, _worker: u64) {}

    /// Makes the worker forget any earlier call, and returns once it is seen to respond. If this
    /// fails on a worker that has served before, it is tried on another.
    async fn begin(&mut self, worker: &mut Link, job: &mut Job<'_>) -> Result<(), AgentError>;

    async fn finish(&mut self, worker: &mut Link, job: &mut Job<'_>) -> Result<(), AgentError>;

    /// After how many calls a worker is retired, since its memory grows with each.
    fn most_calls(&self) -> u32 {
        50
    }

    /// Whether something of this call might reach the next one on its worker.
    fn leaves_traces(&self) -> bool {
        false
    }
}

/// Idle workers make way for new ones, so there are no more than the run's concurrency.
#[derive(Default)]
pub struct Pool {
    /// The calls that have a worker, or wait for one.
    busy: AtomicUsize,
    started: AtomicU64,
    /// The longest idle is first.
    idle: Mutex<VecDeque<(Key, Link)>>,
}

#[derive(PartialEq)]
struct Key {
    launch: Launch,
    /// A directory may be removed and made again under a worker.
    directory: Option<u64>,
}

impl Pool {
    pub async fn converse(
        &self,
        job: &mut Job<'_>,
        launch: Launch,
        conversation: &mut dyn Conversation,
    ) -> Result<(), AgentError> {
        let key = Key { directory: launch.cwd.metadata().ok().map(|it| it.ino()), launch };
        self.busy.fetch_add(1, Ordering::Relaxed);
        let result = self.serve(job, key, conversation).await;
        self.busy.fetch_sub(1, Ordering::Relaxed);
        result
    }

    async fn serve(
        &self,
        job: &mut Job<'_>,
        key: Key,
        conversation: &mut dyn Conversation,
    ) -> Result<(), AgentError> {
        let mut worker = self.ready_worker(job, &key, conversation).await?;
        let result = conversation.finish(&mut worker, job).await;
        worker.note_plain_text(job);
        worker.count_served();
        let is_clean = job.recorder.unheard.is_empty() && !conversation.leaves_traces();
        if result.is_ok() && is_clean && worker.served < conversation.most_calls() {
            locked(&self.idle).push_back((key, worker));
        } else {
            worker.end().await;
        }
        result
    }

    async fn ready_worker(
        &self,
        job: &mut Job<'_>,
        key: &Key,
        conversation: &mut dyn Conversation,
    ) -> Result<Link, AgentError> {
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
                        None => return self.start(job, key, conversation, turn).await,
                    }
                }
            };
            if conversation.begin(&mut worker, job).await.is_ok() {
                return Ok(worker);
            }
            worker.end().await;
            // The way in which an idle worker died says nothing of this call.
            job.recorder.reply.code = 0;
        }
    }

    async fn start<T>(
        &self,
        job: &mut Job<'_>,
        key: &Key,
        conversation: &mut dyn Conversation,
        turn: T,
    ) -> Result<Link, AgentError> {
        if let Some(surplus) = self.take_surplus(job.run.options.concurrency) {
            surplus.end().await;
        }
        let number = self.started.fetch_add(1, Ordering::Relaxed);
        let mut launch = key.launch.clone();
        conversation.adapt(&mut launch, number);
        let mut worker = Link::start(job, &launch).await?;
        worker.number = number;
        let ready = {
            let mut answer = pin!(conversation.begin(&mut worker, job));
            let early = tokio::time::timeout(LONGEST_START, &mut answer).await;
            drop(turn);
            match early {
                Ok(ready) => ready,
                Err(_) => answer.await,
            }
        };
        if let Err(failure) = ready {
            worker.end().await;
            return Err(failure);
        }
        Ok(worker)
    }

    fn take_match(&self, key: &Key) -> Option<Link> {
        let mut idle = locked(&self.idle);
        let index = idle.iter().rposition(|(found, _)| found == key)?;
        Some(idle.remove(index)?.1)
    }

    fn take_surplus(&self, concurrency: usize) -> Option<Link> {
        let mut idle = locked(&self.idle);
        let has_surplus = idle.len() + self.busy.load(Ordering::Relaxed) > concurrency;
        Some(idle.pop_front_if(|_| has_surplus)?.1)
    }

    pub async fn drain(&self) {
        let idle = std::mem::take(&mut *locked(&self.idle));
        join_all(idle.into_iter().map(|(_, worker)| worker.end())).await;
    }
}
