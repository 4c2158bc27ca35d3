//! How far a run got, by phase and in its own log.

use maud::{Markup, html};

use super::Page;
use super::agents::link;
use super::text::MESSAGE_LIMIT;
use crate::model::format::{clip, count};
use crate::model::{Call, LogEntry, LogKind, format};
use crate::views::phases::{Phase, Tally};
use crate::views::standing::Standing;

const MOST_LOGS: usize = 500;

impl Page<'_> {
    pub(super) fn progress(&self) -> Option<Markup> {
        let reading = self.reading;
        let has_any =
            !reading.phases.is_empty() || reading.tally.total() > 0 || reading.run.is_live();
        let calls = reading.calls.values().map(|call| (call, reading.standing(call)));
        let in_flight = calls.filter(|(_, it)| matches!(it, Standing::Running | Standing::Waiting));
        has_any.then(|| html! {
            .scroll { table {
                tr {
                    th { "Phase" } th.bar {} th { "Agents" } th.number { "Tokens" } th.number { "Cost" }
                }
                @for phase in &reading.phases { (tally_row(&phase_name(phase), &phase.tally)) }
                (tally_row(&html! { strong { "Whole run" } }, &reading.tally))
            } }
            @for (call, standing) in in_flight { (in_flight_line(call, standing)) }
            @if reading.run.is_live() && let Some(entry) = reading.logs.last() {
                p.muted { "Latest: " (clip(&entry.message, 300)) }
            }
        })
    }

    pub(super) fn log(&self) -> Option<Markup> {
        let (logs, start) = (&self.reading.logs, self.reading.run.started_at);
        let earlier = logs.len().saturating_sub(MOST_LOGS);
        (!logs.is_empty()).then(|| {
            html! {
                @if earlier > 0 { p.muted { (count(earlier, "earlier line")) " left out" } }
                table { @for entry in &logs[earlier..] { (log_row(entry, start)) } }
            }
        })
    }
}

fn phase_name(phase: &Phase) -> Markup {
    let standing = phase.standing();
    html! {
        span.toned.(standing) { (standing.icon()) } " " (phase.title())
        @if let Some(detail) = &phase.detail { div.muted { (detail) } }
    }
}

fn tally_row(name: &Markup, tally: &Tally) -> Markup {
    let segments = tally.segments();
    html! {
        tr {
            td { (name) }
            td.bar { .meter {
                @for (standing, count) in &segments { i.(standing) style={ "flex:" (count) } {} }
            } }
            td {
                @for (standing, count) in &segments {
                    span.toned.(standing) { (count) " " (standing) } "\u{2003}"
                }
            }
            td.number { (format::tokens(tally.spend.tokens)) }
            td.number { (tally.spend.cost_text()) }
        }
    }
}

fn in_flight_line(call: &Call, standing: Standing) -> Markup {
    html! {
        p {
            span.toned.(standing) { (standing.icon()) } " "
            @match &call.agent {
                Some(agent) => {
                    (link(call)) " " span.muted { (agent.tool.as_deref().unwrap_or_default()) }
                }
                None => (call.label),
            }
        }
    }
}

fn log_row(entry: &LogEntry, start: i64) -> Markup {
    let offset = format::duration((entry.time - start).max(0).unsigned_abs());
    let message = clip(&entry.message, MESSAGE_LIMIT);
    html! {
        tr {
            td.number.muted style="width:1%" { "+" (offset) }
            td {
                @match entry.kind {
                    LogKind::Script => (message),
                    LogKind::Phase => strong { "◆ " (message) },
                    LogKind::Note => span.muted { (message) },
                    LogKind::Warning => span.toned.warning { (message) },
                    LogKind::BranchFailed => span.toned.failed { (message) },
                }
                @if let Some(details) = &entry.details {
                    " " code.muted { (clip(&details.to_string(), 500)) }
                }
            }
        }
    }
}
