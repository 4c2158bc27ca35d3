//! The parts of the report that speak of the run as a whole.

use maud::{Markup, html};

use super::agents::link;
use super::text::MESSAGE_LIMIT;
use super::{Page, fields, figures};
use crate::model::format::{clip, count};
use crate::model::{RunState, format};
use crate::project::layout;
use crate::views::exchange::present;
use crate::views::metrics::Metrics;
use crate::views::standing::Standing;
use crate::views::text::{integrity_text, output_text};

impl Page<'_> {
    pub(super) fn header(&self) -> Markup {
        let run = &self.reading.run;
        let tone = match run.state {
            _ if run.is_rejected() => RunState::Failed.to_string(),
            _ if run.is_partial() => "warning".to_owned(),
            state => state.to_string(),
        };
        html! {
            header {
                h1 { (self.reading.title()) span.badge.(tone) { (run.icon()) " " (run.status()) } }
                @if let Some(description) = self.reading.description() { p { (description) } }
                p.muted { code { (run.id) } }
            }
        }
    }

    pub(super) fn callouts(&self, has_cut: bool) -> Markup {
        let run = &self.reading.run;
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
                run.error.as_ref().map(|error| clip(error, 4 * MESSAGE_LIMIT).into_owned()),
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
            (
                if run.is_rejected() { "failed" } else { "note" },
                "Verdict",
                crate::views::text::verdict_text(run),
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
        let (run, tally) = (&self.reading.run, &self.reading.tally);
        let (totals, limits) = (&run.totals, &run.launch.limits);
        let failures = tally.count(Standing::is_failure) + totals.integrity.failed_branches;
        let budget = limits.max_cost.map(|most| format!(" · limit {}", format::cost(Some(most))));
        let completed = tally.count(|it| matches!(it, Standing::Completed | Standing::Cached));
        let at_work = run.is_live().then(|| format!("{} now · ", totals.parallel_agents));
        let tiles = [
            (
                "Agents completed",
                format!("{completed} / {}", tally.total()),
                format!(
                    "{} reused · limit {}",
                    count(totals.cached_calls, "call"),
                    limits.max_agents
                ),
            ),
            (
                "Failures",
                failures.to_string(),
                match (failures, totals.integrity.failed_branches) {
                    (0, _) => "no call or branch".to_owned(),
                    (_, 0) => count(failures, "agent"),
                    (_, branches) => format!("{branches} in branches"),
                },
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
                format!("limit {}", crate::model::time_limit_text(limits.timeout_ms)),
            ),
            (
                "Peak parallel",
                totals.peak_parallel_agents.to_string(),
                format!("{}limit {}", at_work.unwrap_or_default(), limits.concurrency),
            ),
        ];
        html! {
            .tiles { @for (name, value, note) in tiles {
                div.failed[name == "Failures" && failures > 0] {
                    span { (name) } strong { (value) } span { (note) }
                }
            } }
        }
    }

    pub(super) fn cost(&self) -> Option<Markup> {
        let metrics = Metrics::of(self.reading.calls.values(), &self.reading.run.totals);
        let mut paid: Vec<_> =
            self.reading.calls.values().filter(|call| call.spend().tokens > 0).collect();
        paid.sort_by(|a, b| {
            b.spend()
                .known_cost
                .total_cmp(&a.spend().known_cost)
                .then(b.spend().tokens.cmp(&a.spend().tokens))
        });
        (metrics.measured_agents > 0).then(|| {
            html! {
                (figures(&metrics.figures.fields()))
                @if metrics.unpriced_agents > 0 {
                    p.warning.toned {
                        "The cost leaves out " (count(metrics.unpriced_agents, "agent"))
                        " whose price is unknown."
                    }
                }
                @if !paid.is_empty() {
                    h3 { "Costliest agents" }
                    table { @for call in paid.iter().take(5) { tr {
                        td { (link(call)) }
                        td.number { (format::tokens(call.spend().tokens)) " tokens" }
                        td.number { (call.spend().cost_text()) }
                    } } }
                }
            }
        })
    }

    pub(super) fn particulars(&self) -> Markup {
        let (run, launch) = (&self.reading.run, &self.reading.run.launch);
        let sources = self.reading.meta["basedOn"].as_array().into_iter().flatten().map(|source| {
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
            ("Agent timeout", Some(crate::model::time_limit_text(launch.limits.agent_timeout_ms))),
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
        fields(&present(all))
    }
}
