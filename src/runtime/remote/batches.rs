//! Blocking work that costs about as much for many items as for one, as a push or a fetch does.

use std::sync::mpsc::{Sender, channel};

use anyhow::{Context, Result, anyhow};
use tokio::sync::oneshot;

/// So that the first of a thousand calls need not wait for the last.
const LARGEST_BATCH: usize = 64;

type Waiting<Item, Done> = (Item, oneshot::Sender<Result<Done>>);

/// One batch is under way at a time, and the next grows meanwhile.
pub struct Batches<Item, Done>(Sender<Waiting<Item, Done>>);

impl<Item: Send + 'static, Done: Send + 'static> Batches<Item, Done> {
    /// `work` gives a value for each of its items, in their order.
    pub fn start(mut work: impl FnMut(Vec<Item>) -> Result<Vec<Done>> + Send + 'static) -> Self {
        let (sender, waiting) = channel::<Waiting<Item, Done>>();
        std::thread::spawn(move || {
            while let Ok(first) = waiting.recv() {
                let all = std::iter::once(first).chain(waiting.try_iter());
                let wanted = all.filter(|(_, answer)| !answer.is_closed());
                let (items, answers): (Vec<_>, Vec<_>) = wanted.take(LARGEST_BATCH).unzip();
                if items.is_empty() {
                    continue;
                }
                let results: Vec<_> = match work(items) {
                    Ok(values) => values.into_iter().map(Ok).collect(),
                    Err(error) => answers.iter().map(|_| Err(anyhow!("{error:#}"))).collect(),
                };
                for (answer, result) in answers.into_iter().zip(results) {
                    answer.send(result).ok();
                }
            }
        });
        Self(sender)
    }

    pub async fn add(&self, item: Item) -> Result<Done> {
        let (answer, result) = oneshot::channel();
        self.0.send((item, answer)).ok();
        result.await.context("internal error in moonflow")?
    }
}
