//! Waits for a task's end. It shows its progress meanwhile, and cancels it when the run says so.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::call::{RemoteCall, Stopped};
use super::messages::{Task, TaskEnd};
use crate::engine::protocol::Ended;
use crate::project::locked;
use crate::runtime::executor::News;

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// With more tasks than this, each is looked at less often.
const MOST_LOOKS_A_SECOND: u32 = 50;
/// More would keep a busy server from handing out tasks.
const MOST_LOOKS_AT_ONCE: usize = 2;
const ANSWER_EXPECTED_WITHIN: Duration = Duration::from_secs(10);
const WORKER_EXPECTED_WITHIN: Duration = Duration::from_secs(5);
const CANCEL_EXPECTED_WITHIN: Duration = Duration::from_secs(30);

/// What the calls that are being followed know together.
pub struct Lookout {
    /// Each of them holds a clone.
    followers: Arc<()>,
    looks: Semaphore,
    /// Since when Temporal has not answered.
    silent_since: Mutex<Option<Instant>>,
    /// One call has waited out an outage, so the others need not each find that out.
    has_given_up: CancellationToken,
    /// When a worker was last seen to have a task. `None` once the person has been told of the lack.
    worker_seen: Mutex<Option<Instant>>,
}

impl Lookout {
    pub fn new() -> Self {
        let (followers, looks) = (Arc::default(), Semaphore::new(MOST_LOOKS_AT_ONCE));
        let (silent_since, worker_seen) = (None.into(), Some(Instant::now()).into());
        Self { followers, looks, silent_since, has_given_up: Default::default(), worker_seen }
    }

    pub fn note_worker(&self) {
        *locked(&self.worker_seen) = Some(Instant::now());
    }

    fn period(&self) -> Duration {
        let followers = Arc::strong_count(&self.followers) as u32;
        LOOK_EVERY.max(Duration::from_secs(1) * followers / MOST_LOOKS_A_SECOND)
    }

    async fn next_look(&self) -> Option<SemaphorePermit<'_>> {
        sleep(self.period()).await;
        self.looks.acquire().await.ok()
    }

    /// Says yes once each time that no task has had a worker for a while.
    fn misses_workers(&self, waited: Duration) -> bool {
        let patience = WORKER_EXPECTED_WITHIN.max(2 * self.period());
        locked(&self.worker_seen).take_if(|seen| seen.elapsed().min(waited) > patience).is_some()
    }
}

impl RemoteCall {
    /// After an error, the task may still be at work.
    pub(super) async fn follow(&mut self, task: &Task) -> Result<TaskEnd, Stopped> {
        let dispatcher = Arc::clone(&self.dispatcher);
        let _follower = Arc::clone(&dispatcher.lookout.followers);
        let end = async {
            loop {
                match dispatcher.link.queue.complete(task).await {
                    Ok(end) => return end,
                    Err(_) => sleep(LOOK_EVERY).await,
                }
            }
        };
        tokio::select! {
            biased;
            end = end => Ok(end),
            ended = self.watch(task) => Err(ended.into()),
            () = dispatcher.lookout.has_given_up.cancelled() => {
                Err(Ended::paused("Temporal cannot be reached.".to_owned()).into())
            }
            () = dispatcher.is_killed.cancelled() => Err(Ended::cancelled().into()),
        }
    }

    /// Returns only when it gives up.
    async fn watch(&mut self, task: &Task) -> Ended {
        let dispatcher = Arc::clone(&self.dispatcher);
        let (queue, lookout) = (&dispatcher.link.queue, &dispatcher.lookout);
        let patience = dispatcher.allowance().limits.outage_timeout();
        let began = Instant::now();
        let mut is_cut_off = false;
        while let Some(_look) = self.cancel.run_until_cancelled(lookout.next_look()).await {
            let progress = match soon(queue.progress(task)).await {
                Ok(progress) => progress,
                Err(error) => {
                    let outage =
                        locked(&lookout.silent_since).get_or_insert_with(Instant::now).elapsed();
                    if patience.is_some_and(|limit| outage > limit) {
                        lookout.has_given_up.cancel();
                        return self.unfinished(format!("Temporal cannot be reached: {error:#}"));
                    }
                    self.reporter.show(News::Tool(Some("waiting for Temporal".into())));
                    is_cut_off = true;
                    continue;
                }
            };
            *locked(&lookout.silent_since) = None;
            match progress {
                Some(progress) => {
                    if std::mem::take(&mut is_cut_off) {
                        self.show_tool(&progress);
                    }
                    self.hear(progress);
                }
                // A pause lets work finish, but none begin.
                None if dispatcher.allowance().hold.is_some() => break,
                None if lookout.misses_workers(began.elapsed()) => {
                    self.reporter.show(News::Note(format!(
                        "No worker of the queue {} is taking this run's calls. Start one with: \
                         moonflow worker",
                        dispatcher.link.queue_name
                    )));
                }
                None => {}
            }
            if self.agent.is_some() && dispatcher.exhaustion().is_some() {
                break;
            }
        }
        let cancel = async {
            while queue.cancel(task).await.is_err() {
                sleep(LOOK_EVERY).await;
            }
            std::future::pending::<()>().await;
        };
        tokio::time::timeout(CANCEL_EXPECTED_WITHIN, cancel).await.ok();
        self.unfinished("A worker did not stop when it was told to.".into())
    }
}

pub async fn soon<T>(request: impl Future<Output = Result<T>>) -> Result<T> {
    let answered = tokio::time::timeout(ANSWER_EXPECTED_WITHIN, request).await;
    answered.unwrap_or_else(|_| Err(anyhow!("it does not answer")))
}
