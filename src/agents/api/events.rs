//! Server-sent events, each of which holds JSON.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::agents::streams::{LINE_LIMIT, Lines};
use crate::agents::{AgentError, Cause};

#[derive(Default)]
pub struct Events {
    lines: Lines,
    data: String,
    /// The escape for the first half of a character, whose second half is in the next event.
    half: String,
    /// The lines that belong to no event. An error may come so, even with the status 200.
    pub stray: String,
}

impl Events {
    /// The events that `bytes` complete.
    pub fn read(&mut self, bytes: &[u8]) -> Vec<Result<Value, AgentError>> {
        let block = self.lines.complete(bytes);
        let mut events = Vec::new();
        for line in String::from_utf8_lossy(&block).lines() {
            match line.trim_start_matches('\u{feff}').split_once(':') {
                Some(("data", data)) => self.data.extend([data, "\n"]),
                Some(("" | "event" | "id" | "retry", _)) => {}
                _ if line.is_empty() => events.extend(self.end_event()),
                _ => self.stray += line,
            }
        }
        events
    }

    pub fn is_flooded(&self) -> bool {
        self.lines.overflowed() || self.data.len() + self.stray.len() > LINE_LIMIT
    }

    fn end_event(&mut self) -> Option<Result<Value, AgentError>> {
        let data = std::mem::take(&mut self.data);
        if matches!(data.trim(), "" | "[DONE]") {
            return None;
        }
        let event =
            serde_json::from_str(&data).or_else(|_| serde_json::from_str(&self.join_halves(&data)));
        Some(event.map_err(|error| {
            AgentError::new(Cause::CutStream, format!("the stream held a broken event: {error}"))
        }))
    }

    /// A server written in JavaScript or Java may cut its text inside a surrogate pair.
    fn join_halves(&mut self, data: &str) -> String {
        static ESCAPE: LazyLock<Option<Regex>> = LazyLock::new(|| {
            let (first, second) = (r"\\ud[89ab][0-9a-f]{2}", r"\\ud[c-f][0-9a-f]{2}");
            Regex::new(&format!(r"(?i){first}{second}|({first})|({second})|\\.")).ok()
        });
        let Some(escape) = ESCAPE.as_ref() else { return data.into() };
        let joined =
            escape.replace_all(data, |found: &Captures| match (found.get(1), found.get(2)) {
                (Some(first), _) => {
                    self.half = first.as_str().into();
                    String::new()
                }
                (_, Some(_)) if self.half.is_empty() => "\u{fffd}".into(),
                (_, Some(second)) => std::mem::take(&mut self.half) + second.as_str(),
                _ => found[0].into(),
            });
        joined.into()
    }
}
