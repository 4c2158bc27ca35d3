//! Ends processes: SIGTERM, two seconds, SIGKILL.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::table::ProcessTable;

const GRACE: Duration = Duration::from_secs(2);
/// A process of another user, or one stuck in the kernel, outlasts even SIGKILL.
const GIVE_UP: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Terminator {
    skip_grace: CancellationToken,
    latest: Mutex<Option<(Instant, Arc<ProcessTable>)>>,
}

impl Terminator {
    pub fn skip_grace(&self) {
        self.skip_grace.cancel();
    }

    /// Returns once `groups`, all that bears `mark`, and all that they started are gone.
    pub async fn end(&self, mark: &str, mut groups: HashSet<Pid>) {
        let mut asked = HashSet::new();
        let mut pause = FIRST_PAUSE;
        let started = Instant::now();
        while started.elapsed() < GIVE_UP {
            groups = self.table().await.groups(mark, &groups);
            if groups.is_empty() {
                return;
            }
            for &group in &groups {
                // An error means that the group has just gone.
                if self.skip_grace.is_cancelled() || started.elapsed() >= GRACE {
                    killpg(group, Signal::SIGKILL).ok();
                } else if asked.insert(group) {
                    killpg(group, Signal::SIGTERM).ok();
                    // One that tried to read the terminal is stopped, and would not notice.
                    killpg(group, Signal::SIGCONT).ok();
                }
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// A table begun after this call. Those who ask together share one, which keeps the cancel
    /// of a wide fan-out linear.
    async fn table(&self) -> Arc<ProcessTable> {
        let asked = Instant::now();
        let mut latest = self.latest.lock().await;
        if let Some((begun, table)) = &*latest
            && *begun > asked
        {
            return table.clone();
        }
        let begun = Instant::now();
        let table =
            Arc::new(tokio::task::spawn_blocking(ProcessTable::read).await.unwrap_or_default());
        *latest = Some((begun, table.clone()));
        table
    }
}
