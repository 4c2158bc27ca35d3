//! Text that a person sends to an agent at work.

use std::sync::{Arc, Mutex};

use tokio::sync::Notify;

use crate::project::locked;

/// Clones share one inbox.
#[derive(Debug, Clone, Default)]
pub struct Inbox(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    state: Mutex<State>,
    arrived: Notify,
}

#[derive(Debug, Default)]
struct State {
    waiting: Vec<String>,
    refusal: Option<String>,
}

impl Inbox {
    /// The error says why this agent cannot be steered.
    pub fn send(&self, text: &str) -> Result<(), String> {
        let mut state = locked(&self.0.state);
        if let Some(refusal) = &state.refusal {
            return Err(refusal.clone());
        }
        state.waiting.push(text.into());
        self.0.arrived.notify_one();
        Ok(())
    }

    pub fn has_mail(&self) -> bool {
        !locked(&self.0.state).waiting.is_empty()
    }

    /// All that is waiting, as one message.
    pub fn take(&self) -> Option<String> {
        let waiting = std::mem::take(&mut locked(&self.0.state).waiting);
        (!waiting.is_empty()).then(|| waiting.join("\n\n"))
    }

    /// Takes back messages that did not reach the agent after all.
    pub(super) fn put_back(&self, texts: Vec<String>) {
        locked(&self.0.state).waiting.splice(..0, texts);
    }

    /// Waits for a message. Nothing is lost if this is dropped.
    pub async fn next(&self) -> String {
        loop {
            match self.take() {
                Some(text) => return text,
                None => self.0.arrived.notified().await,
            }
        }
    }

    /// From now on, senders are told this.
    pub fn close(&self, reason: impl Into<String>) {
        locked(&self.0.state).refusal.get_or_insert_with(|| reason.into());
    }
}
