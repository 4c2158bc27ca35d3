//! Posts spans to the collector from a thread of its own, so that a run never waits for it.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use reqwest::Client;
use reqwest::header::CONTENT_TYPE;

use super::otlp;
use super::settings::Collector;
use crate::agents::{Clients, shown_address};
use crate::model::format::count;
use crate::project::locked;

const MOST_WAITING_BYTES: usize = 32 << 20;
const REQUEST_BYTES: usize = 1 << 20;
/// Between requests, so that spans go in groups.
const PAUSE: Duration = Duration::from_secs(1);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// The statuses after which OTLP allows the same request again.
const PASSING_STATUSES: [u16; 4] = [429, 502, 503, 504];

pub struct Exporter {
    shared: Arc<Shared>,
    address: String,
    patience: Duration,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// A span stays here until the collector has accepted or refused it.
    waiting: VecDeque<String>,
    waiting_bytes: usize,
    lost: usize,
    trouble: Option<String>,
    /// When the first request went out that has not been followed by an answer.
    silent_since: Option<Instant>,
    stage: Stage,
}

#[derive(Default, PartialEq)]
enum Stage {
    #[default]
    Open,
    Closing,
    Closed,
}

enum Sent {
    Accepted,
    Refused(String),
    TryLater(String),
}

impl Exporter {
    pub fn start(collector: Collector, resource: Vec<(String, String)>) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let exporter = Self {
            shared: Arc::default(),
            address: shown_address(&collector.url),
            patience: collector.patience,
        };
        let shared = Arc::clone(&exporter.shared);
        std::thread::Builder::new().name("traces".into()).spawn(move || {
            let clients = Clients::default();
            shared.keep_sending(|spans| {
                runtime.block_on(async {
                    match clients.to(&collector.url).await {
                        Ok(client) => {
                            post(client, &collector, otlp::request(&resource, spans)).await
                        }
                        Err(failure) => Sent::Refused(failure.message),
                    }
                })
            });
        })?;
        Ok(exporter)
    }

    pub fn send(&self, span: String) {
        let mut state = locked(&self.shared.state);
        if state.waiting_bytes > MOST_WAITING_BYTES {
            state.lost += 1;
            return;
        }
        state.waiting_bytes += span.len();
        state.waiting.push_back(span);
    }

    /// Waits for the last spans, but not for a collector that has already used up its patience.
    /// Gives a warning if any were lost.
    pub fn close(self) -> Option<String> {
        let mut state = locked(&self.shared.state);
        state.stage = Stage::Closing;
        self.shared.changed.notify_all();
        let silence = state.silent_since.map_or(Duration::ZERO, |since| since.elapsed());
        let wait = self.patience.saturating_sub(silence);
        let mut state = self.shared.wait(state, wait, Stage::Closing);
        state.stage = Stage::Closed;
        let lost = state.lost + state.waiting.len();
        let trouble = state.trouble.as_deref().unwrap_or("it did not answer in time");
        (lost > 0).then(|| {
            format!("The collector at {} missed {}: {trouble}", self.address, count(lost, "span"))
        })
    }
}

impl Shared {
    /// The first request may be empty. It finds out whether the collector is there.
    fn keep_sending(&self, send: impl Fn(&[String]) -> Sent) {
        let mut state = locked(&self.state);
        while state.stage != Stage::Closed {
            let spans = state.next_group();
            state.silent_since.get_or_insert_with(Instant::now);
            drop(state);
            let sent = send(&spans);
            state = locked(&self.state);
            let is_failing = matches!(sent, Sent::TryLater(_));
            state.note(sent, spans.len());
            if state.stage == Stage::Closing && (is_failing || state.waiting.is_empty()) {
                state.stage = Stage::Closed;
            }
            if is_failing || state.waiting_bytes < REQUEST_BYTES {
                state = self.wait(state, PAUSE, Stage::Open);
            }
            while state.stage == Stage::Open && state.waiting.is_empty() {
                state = self.wait(state, PAUSE, Stage::Open);
            }
        }
        self.changed.notify_all();
    }

    /// Waits for at most `time`, and only as long as the stage is `during`.
    fn wait<'a>(
        &self,
        state: MutexGuard<'a, State>,
        time: Duration,
        during: Stage,
    ) -> MutexGuard<'a, State> {
        let woken = self.changed.wait_timeout_while(state, time, |state| state.stage == during);
        woken.unwrap_or_else(PoisonError::into_inner).0
    }
}

impl State {
    fn next_group(&self) -> Vec<String> {
        let (mut group, mut bytes) = (Vec::new(), 0);
        for span in &self.waiting {
            if bytes >= REQUEST_BYTES {
                break;
            }
            bytes += span.len();
            group.push(span.clone());
        }
        group
    }

    fn note(&mut self, sent: Sent, spans: usize) {
        match sent {
            Sent::Accepted if self.lost == 0 => self.trouble = None,
            Sent::Accepted => {}
            Sent::Refused(trouble) => {
                self.lost += spans;
                self.trouble = Some(trouble);
            }
            Sent::TryLater(trouble) => return self.trouble = Some(trouble),
        }
        self.silent_since = None;
        self.waiting_bytes -= self.waiting.drain(..spans).map(|span| span.len()).sum::<usize>();
    }
}

async fn post(client: &Client, collector: &Collector, body: String) -> Sent {
    let request = client.post(collector.url.clone()).headers(collector.headers.clone());
    let request = request.header(CONTENT_TYPE, "application/json").timeout(REQUEST_TIMEOUT);
    let response = match request.body(body).send().await {
        Ok(response) => response,
        Err(error) => {
            let error = anyhow::Error::from(error.without_url());
            return Sent::TryLater(error.root_cause().to_string());
        }
    };
    let status = response.status();
    // Reading it frees the connection for the next request.
    response.bytes().await.ok();
    if status.is_success() {
        Sent::Accepted
    } else if PASSING_STATUSES.contains(&status.as_u16()) {
        Sent::TryLater(format!("it answered {status}"))
    } else {
        Sent::Refused(format!("it answered {status}"))
    }
}
