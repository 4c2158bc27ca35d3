//! The report: one page that needs no network and runs no script.

mod agents;
mod changes;
mod commands;
mod failures;
mod files;
mod overview;
mod progress;
mod text;
mod timeline;

use std::cell::OnceCell;

use anyhow::Result;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use moonflow_graphs::draw;
use text::{OUTPUT_LIMIT, PROMPT_LIMIT, Room};

use super::exchange::Fields;
use super::picture;
use super::reading::Reading;
use crate::process::Secrets;
use crate::project::Project;
use crate::project::terminal::steers_terminal;
use crate::store::Store;

/// A second line of defence: even markup that escaped could not run or fetch anything.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; \
                      base-uri 'none'; form-action 'none'";

pub struct Page<'a> {
    pub project: &'a Project,
    pub store: &'a Store,
    pub reading: &'a Reading,
    pub now: i64,
    /// How often the browser is to load it again.
    pub refresh_seconds: Option<u64>,
    /// Looked for only if there is something to mask.
    pub secrets: OnceCell<Secrets>,
}

impl Page<'_> {
    fn secrets(&self) -> &Secrets {
        self.secrets.get_or_init(|| Secrets::of_project(&self.project.cwd))
    }

    pub fn render(&self) -> Result<String> {
        let run = &self.reading.run;
        // Made in the order of their claim on the room for text, which is not the page's order.
        let mut room = Room::new();
        let output = self.store.shown_output(run)?.map(|output| room.value(&output, OUTPUT_LIMIT));
        let input = room.json(&self.store.input(run)?, PROMPT_LIMIT);
        let agents = self.agents(&mut room)?;
        let commands = self.commands(&mut Room::new())?;
        let artifacts = self.artifacts()?;
        let sections = [
            ("Failures", self.failures()),
            ("Progress", self.progress()),
            ("Output", output),
            ("Changes", self.changes()),
            ("Input", Some(input)),
            ("Timeline", self.timeline()),
            ("Plan", Some(self.plan())),
            ("Cost", self.cost()),
            ("Agents", agents),
            ("Commands", commands),
            ("Artifacts", artifacts),
            ("Log", self.log()),
            ("Run", Some(self.particulars())),
        ];
        let sections: Vec<_> =
            sections.into_iter().filter_map(|(title, body)| Some((title, body?))).collect();
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                (self.head())
                body { main {
                    (self.header())
                    nav {
                        @for (title, _) in &sections {
                            a href={ "#" (title.to_lowercase()) } { (title) }
                        }
                    }
                    (self.callouts(room.has_cut))
                    (self.tiles())
                    @for (title, body) in &sections {
                        section id=(title.to_lowercase()) { h2 { (title) } (body) }
                    }
                } }
            }
        };
        // The file may be printed to a terminal, and some characters reorder the text around them.
        Ok(page.0.replace(steers_terminal, ""))
    }

    fn head(&self) -> Markup {
        html! {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                @if let Some(seconds) = self.refresh_seconds {
                    meta http-equiv="refresh" content=(seconds);
                }
                link rel="icon" href="data:,";
                title { (self.reading.title()) " · " (self.reading.run.status()) }
                style { (PreEscaped(include_str!("report.css"))) }
            }
        }
    }

    fn plan(&self) -> Markup {
        html! {
            @match picture::outline_of_run(self.project, self.store, &self.reading.run) {
                Ok(outline) => {
                    @let overlay = picture::overlay(&outline, self.reading, self.now);
                    .plan { (PreEscaped(draw::svg(&outline, Some(&overlay)))) }
                }
                Err(error) => pre.failed.toned { (format!("{error:#}")) },
            }
        }
    }
}

fn fields(fields: &Fields) -> Markup {
    html! { dl { @for (name, value) in fields { dt { (name) } dd { (value) } } } }
}

/// Short values, side by side.
fn figures(fields: &Fields) -> Markup {
    html! { dl.figures { @for (name, value) in fields { div { dt { (name) } dd { (value) } } } } }
}

fn more(all: usize, shown: usize) -> Markup {
    html! { @if all > shown { p.muted { "and " (all - shown) " more" } } }
}
