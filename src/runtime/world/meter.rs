//! Counts what agents spend as they spend it, and refuses attempts once a budget is reached.

use std::sync::Mutex;

use crate::agents::Progress;
use crate::model::{Limits, Spend, Usage, format};
use crate::project::locked;
use crate::runtime::agent::Observer;
use crate::runtime::driver::{Message, Outbox};

/// What an agent at work tells its run.
pub enum News {
    Started,
    Text(String),
    Tool(Option<String>),
    MayEdit,
    Usage(Usage),
    /// An attempt has ended, and the call may queue for another.
    Stopped,
    Note(String),
}

pub struct Purse {
    limits: Limits,
    /// Prices may have been set since an earlier attempt met an unknown one.
    unpriced_before: u32,
    spend: Mutex<Spend>,
}

impl Purse {
    pub fn new(limits: Limits, spent: Spend) -> Self {
        Self { limits, unpriced_before: spent.unpriced_calls, spend: Mutex::new(spent) }
    }

    pub fn spend(&self) -> Spend {
        *locked(&self.spend)
    }

    fn refusal(&self) -> Option<String> {
        let Spend { tokens, known_cost, unpriced_calls } = self.spend();
        if let Some(most) = self.limits.max_tokens.filter(|&most| tokens >= most) {
            return Some(format!("the run has used {tokens} tokens, and --max-tokens is {most}"));
        }
        let most = self.limits.max_cost?;
        if unpriced_calls > self.unpriced_before {
            let advice =
                "set the model's price in the settings, or use --max-tokens with --max-cost none";
            return Some(format!(
                "--max-cost cannot be kept, as a call's cost is unknown: {advice}"
            ));
        }
        let spent = format::cost(Some(known_cost));
        (known_cost >= most).then(|| format!("the run has cost {spent}, and --max-cost is {most}"))
    }
}

pub struct Meter<'a> {
    call: u32,
    purse: &'a Purse,
    outbox: Outbox,
    reading: Mutex<Reading>,
}

#[derive(Default)]
struct Reading {
    /// Of the attempts that have ended.
    settled: Usage,
    /// How much of the current attempt is in the purse's count.
    counted: Usage,
}

impl<'a> Meter<'a> {
    pub fn new(call: u32, purse: &'a Purse, outbox: Outbox) -> Self {
        Self { call, purse, outbox, reading: Mutex::default() }
    }

    fn tell(&self, news: News) {
        self.outbox.send(Message::Agent(self.call, news));
    }

    /// Counts the current attempt's usage so far, and gives the call's.
    fn count(&self, usage: &Usage) -> Usage {
        let (mut reading, mut spend) = (locked(&self.reading), locked(&self.purse.spend));
        let before = std::mem::replace(&mut reading.counted, *usage);
        spend.tokens = spend.tokens.saturating_add(usage.tokens()).saturating_sub(before.tokens());
        spend.add_cost(usage.cost.unwrap_or(0.0) - before.cost.unwrap_or(0.0));
        let mut total = reading.settled;
        total += *usage;
        self.tell(News::Usage(total));
        total
    }
}

impl Observer for Meter<'_> {
    fn admit(&self) -> Result<(), String> {
        self.purse.refusal().map_or(Ok(()), Err)
    }

    fn attempt_started(&self) {
        self.tell(News::Started);
    }

    fn progress(&self, progress: Progress<'_>) {
        match progress {
            Progress::Text(text) => self.tell(News::Text(text.into())),
            Progress::ToolStarted { name, detail, .. } => {
                self.tell(News::Tool(Some(format!("{name} {detail}"))));
            }
            Progress::ContextFile(_) | Progress::ToolsUnknown => {}
            Progress::ToolEnded { .. } => self.tell(News::Tool(None)),
            Progress::Usage(usage) => drop(self.count(usage)),
            Progress::Retrying { message, .. } => {
                self.tell(News::Tool(Some(format!("retrying: {message}"))));
            }
        }
    }

    fn may_edit(&self) {
        self.tell(News::MayEdit);
    }

    fn attempt_ended(&self, usage: &Usage) {
        let total = self.count(usage);
        let earlier = std::mem::replace(
            &mut *locked(&self.reading),
            Reading { settled: total, ..Reading::default() },
        );
        let is_unpriced = |usage: &Usage| usage.cost.is_none() && usage.tokens() > 0;
        if is_unpriced(&total) && !is_unpriced(&earlier.settled) {
            locked(&self.purse.spend).unpriced_calls += 1;
        }
        self.tell(News::Stopped);
    }

    fn note(&self, message: String) {
        self.tell(News::Note(message));
    }
}
