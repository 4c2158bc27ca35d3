//! The parts of the report that speak of the run as a whole.

use std::collections::HashMap;

use maud::{Markup, html};

use super::agents::link;
use super::{Page, fields, figures, meter};
use crate::project::format::{self, clip, count};
use crate::report::metrics::Metrics;
use crate::report::phases::Tally;
use crate::report::standing::Standing;
use crate::store::layout;
use crate::store::model::{Call, LogKind, RunState};
use crate::store::text::{integrity_text, output_text};

const CAUSE_LIMIT: usize = 2000;
const MOST_CAUSES: usize = 100;
const MOST_LINKS: usize = 12;

impl Page<'_> {
    pub(super) fn header(&self) -> Markup {
        let run = &self.ledger.run;
        let tone = if run.is_partial() { "warning".to_owned() } else { run.state.to_string() };
        html! {
            header {
                h1 { (self.ledger.title()) span.badge.(tone) { (run.icon()) " " (run.status()) } }
                @if let Some(description) = self.ledger.description() { p { (description) } }
                p.muted { code { (run.id) } }
            }
        }
    }

    pub(super) fn callouts(&self, has_cut: bool) -> Markup {
        let run = &self.ledger.run;
        let resume =
            format!("Finished work is kept. Continue with: moonflow resume {}", run.short_id());
        let missing: Vec<_> = [layout::SOURCE, layout::INPUT]
            .into_iter()
            .filter(|name| !run.dir.join(name).exists())
            .collect();
        let callouts = [
            (
                "failed",
                "Error",
                run.error.as_ref().map(|error| clip(error, 4 * CAUSE_LIMIT).into_owned()),
            ),
            (
                "running",
                "In progress",
                run.is_live()
                    .then(|| format!("This is how it stood at {}.", format::local_time(self.now))),
            ),
            (
                "warning",
                "Stale",
                (run.state == RunState::Stale)
                    .then(|| "Its process ended before the run did.".to_owned()),
            ),
            ("warning", "Integrity", integrity_text(&run.totals.integrity)),
            ("warning", "Source", run.source_warning(self.project).map(str::to_owned)),
            ("warning", "Missing files", (!missing.is_empty()).then(|| missing.join(", "))),
            ("note", "Resumable", run.is_resumable().then_some(resume)),
            (
                "note",
                "Shortened",
                has_cut.then(|| {
                    "Some text is cut short here. All of it is in the run's directory.".to_owned()
                }),
            ),
        ];
        html! {
            @for (tone, title, text) in callouts {
                @if let Some(text) = text { .callout.(tone) { strong { (title) ":" } " " (text) } }
            }
        }
    }

    pub(super) fn tiles(&self) -> Markup {
        let (run, tally) = (&self.ledger.run, &self.ledger.tally);
        let (totals, limits) = (&run.totals, &run.launch.limits);
        let failures = tally.count(Standing::is_failure) + totals.integrity.failed_branches;
        let budget = limits.max_cost.map(|most| format!(" · limit {}", format::cost(Some(most))));
        let tiles = [
            (
                "Agents",
                format!("{} / {}", tally.ended(), tally.total()),
                format!(
                    "{} reused · limit {}",
                    count(totals.cached_calls, "call"),
                    limits.max_agents
                ),
            ),
            (
                "Failures",
                failures.to_string(),
                format!("{} in branches", totals.integrity.failed_branches),
            ),
            (
                "Cost",
                totals.spend.cost_text(),
                format!(
                    "{} tokens{}",
                    format::tokens(totals.spend.tokens),
                    budget.unwrap_or_default()
                ),
            ),
            (
                "Time",
                format::duration(run.elapsed_ms()),
                format!("limit {}", format::duration(limits.timeout_ms)),
            ),
            (
                "Peak parallel",
                totals.peak_parallel_agents.to_string(),
                format!("{} now · limit {}", totals.parallel_agents, limits.concurrency),
            ),
        ];
        html! {
            .tiles { @for (name, value, note) in tiles {
                div.failed[name == "Failures" && failures > 0] { span { (name) } strong { (value) } span { (note) } }
            } }
        }
    }

    /// A row for each cause, so that a thousand calls refused by one limit read as one.
    pub(super) fn failures(&self) -> Option<Markup> {
        let agents = self.ledger.agents().filter(|(_, standing)| standing.is_failure());
        let agents = agents.map(|(call, _)| {
            (call.error.as_deref().unwrap_or("no cause was recorded"), Some(call))
        });
        let branches = self.ledger.failed_branches().map(|entry| (entry.message.as_str(), None));
        let mut causes: Vec<(&str, Vec<Option<&Call>>)> = Vec::new();
        let mut places = HashMap::new();
        for (cause, victim) in agents.chain(branches) {
            let place = *places.entry(cause).or_insert(causes.len());
            match causes.get_mut(place) {
                Some((_, victims)) => victims.push(victim),
                None => causes.push((cause, vec![victim])),
            }
        }
        (!causes.is_empty()).then(|| html! {
            table { @for (cause, victims) in causes.iter().take(MOST_CAUSES) { tr {
                td.failed.toned {
                    @for victim in victims.iter().take(MOST_LINKS) { div { "✗ " @match victim { Some(call) => (link(call)), None => "a branch" } } }
                    (more(victims.len(), MOST_LINKS))
                }
                td { (clip(cause, CAUSE_LIMIT)) }
            } } }
            (more(causes.len(), MOST_CAUSES))
        })
    }

    pub(super) fn progress(&self) -> Option<Markup> {
        let ledger = self.ledger;
        let running = ledger.agents().filter(|(_, standing)| *standing == Standing::Running);
        let questions =
            ledger.calls.values().filter(|call| ledger.standing(call) == Standing::Waiting);
        (!ledger.phases.is_empty() || ledger.tally.total() > 0 || ledger.run.is_live()).then(|| html! {
            .scroll { table {
                tr { th { "Phase" } th {} th { "Agents" } th.number { "Tokens" } th.number { "Cost" } }
                @for phase in &ledger.phases {
                    @let standing = phase.standing();
                    (tally_row(html! {
                        span.toned.(standing) { (standing.icon()) } " " (phase.title)
                        @if let Some(detail) = &phase.detail { div.muted { (detail) } }
                    }, &phase.tally))
                }
                (tally_row(html! { strong { "Whole run" } }, &ledger.tally))
            } }
            @for question in questions { p.waiting.toned { "? " (question.label) } }
            @for (call, _) in running {
                p { span.running.toned { "▶ " } (link(call)) " " span.muted { (call.agent.as_ref().and_then(|agent| agent.tool.as_deref()).unwrap_or_default()) } }
            }
            @if let Some(entry) = ledger.logs.last() { p.muted { "Latest: " (clip(&entry.message, 300)) } }
        })
    }

    pub(super) fn cost(&self) -> Option<Markup> {
        let metrics = Metrics::of(self.ledger.calls.values(), &self.ledger.run.totals);
        let mut paid: Vec<_> =
            self.ledger.calls.values().filter(|call| call.spend().tokens > 0).collect();
        paid.sort_by(|a, b| {
            b.spend()
                .known_cost
                .total_cmp(&a.spend().known_cost)
                .then(b.spend().tokens.cmp(&a.spend().tokens))
        });
        (metrics.measured_agents > 0).then(|| html! {
            (figures(&metrics.figures.fields()))
            @if metrics.unpriced_agents > 0 { p.warning.toned { "The cost leaves out " (count(metrics.unpriced_agents, "agent")) " whose price is unknown." } }
            @if !paid.is_empty() {
                h3 { "Costliest agents" }
                table { @for call in paid.iter().take(5) { tr {
                    td { (link(call)) }
                    td.number { (format::tokens(call.spend().tokens)) " tokens" }
                    td.number { (call.spend().cost_text()) }
                } } }
            }
        })
    }

    pub(super) fn log(&self) -> Option<Markup> {
        const MOST: usize = 500;
        let logs = &self.ledger.logs;
        let earlier = logs.len().saturating_sub(MOST);
        (!logs.is_empty()).then(|| html! {
            @if earlier > 0 { p.muted { (count(earlier, "earlier line")) " left out" } }
            table { @for entry in &logs[earlier..] { tr {
                td.number.muted style="width:1%" { "+" (format::duration((entry.time - self.ledger.run.started_at).max(0).unsigned_abs())) }
                td.toned.failed[entry.kind == LogKind::BranchFailed].warning[entry.kind == LogKind::Warning].note[entry.kind == LogKind::Note] {
                    @if entry.kind == LogKind::Phase { strong { "◆ " (entry.message) } } @else { (clip(&entry.message, CAUSE_LIMIT)) }
                    @if let Some(details) = &entry.details { " " code.muted { (clip(&details.to_string(), 500)) } }
                }
            } } }
        })
    }

    pub(super) fn particulars(&self) -> Markup {
        let (run, launch) = (&self.ledger.run, &self.ledger.run.launch);
        let sources = self.ledger.meta["basedOn"].as_array().into_iter().flatten().map(|source| {
            let name = output_text(source.get("name").unwrap_or(source));
            source["role"].as_str().map_or(name.clone(), |role| format!("{name} ({role})"))
        });
        let based_on = sources.collect::<Vec<_>>().join(", ");
        let all = [
            (
                "Workflow",
                Some(launch.file.as_ref().map_or_else(
                    || format!("{} (built in)", run.workflow),
                    |file| self.project.display_path(file.as_ref()),
                )),
            ),
            ("Based on", (!based_on.is_empty()).then_some(based_on)),
            ("Back end", launch.backend.clone()),
            ("Model", launch.model.clone()),
            ("Started", Some(format::local_time(run.started_at))),
            ("Attempt", Some(run.attempt.to_string())),
            ("Forked from", launch.forked_from.clone()),
            ("Agent timeout", Some(format::duration(launch.limits.agent_timeout_ms))),
            ("Token limit", launch.limits.max_tokens.map(format::tokens)),
            (
                "Integrity",
                Some(
                    integrity_text(&run.totals.integrity)
                        .unwrap_or_else(|| "no call or branch failed".to_owned()),
                ),
            ),
            ("Code hash", Some(launch.code_hash.clone())),
            ("Directory", Some(self.project.display_path(&run.dir))),
        ];
        fields(&crate::report::exchange::present(all))
    }
}

fn tally_row(name: Markup, tally: &Tally) -> Markup {
    html! {
        tr {
            td { (name) }
            td style="width:25%" { (meter(tally)) }
            td { @for (standing, count) in tally.segments() { span.toned.(standing) { (count) " " (standing) } "\u{2003}" } }
            td.number { (format::tokens(tally.spend.tokens)) }
            td.number { (tally.spend.cost_text()) }
        }
    }
}

pub(super) fn more(all: usize, shown: usize) -> Markup {
    html! { @if all > shown { p.muted { "and " (all - shown) " more" } } }
}
