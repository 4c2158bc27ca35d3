//! Which rows each list has, and in what order.

use std::cmp::Reverse;

use super::Tab;
use super::app::{App, Layer};
use super::list::{Item, RunId};
use super::runs::id_of;
use crate::model::{CallId, CallKind};
use crate::views::standing::{Standing, title};

const ACTIVITY_ACTIVE_RUNS: usize = 5;
const ACTIVITY_RUNS: usize = 12;
const ACTIVITY_ENTRIES: usize = 80;
/// How far past the selection the Agents tab is filled.
const ROWS_AHEAD: usize = 200;
/// How many more runs are read for it at a time, so that other reads need not wait long.
const RUNS_AT_A_TIME: usize = 50;

impl App {
    /// Brings the list on the screen up to date.
    pub(super) fn relist(&mut self) {
        let mut items = match (self.layers.last(), self.tab) {
            (Some(Layer::Viewer(_)), _) => return,
            (Some(Layer::Node(node)), _) => {
                let calls = self.feed.drawing(&node.run).map(|drawing| drawing.calls_at(node.node));
                calls
                    .into_iter()
                    .flatten()
                    .map(|id| Item::Call(node.run.clone(), CallId(*id)))
                    .collect()
            }
            (None, Tab::Monitor) => self.monitor_items(),
            (None, Tab::Agents) => self.agent_items(),
            (None, Tab::Activity) => self.activity_items(),
            (None, Tab::Runs) => self.feed.runs().iter().map(|run| Item::Run(id_of(run))).collect(),
            (None, Tab::Sessions) => self
                .feed
                .sessions()
                .iter()
                .map(|it| Item::Session(it.heartbeat.id.clone()))
                .collect(),
            (None, Tab::Workflows) => {
                (0..self.feed.workflows().len()).map(Item::Workflow).collect()
            }
            (None, Tab::Patterns) => (0..self.feed.patterns().len()).map(Item::Pattern).collect(),
        };
        let filter = self.list().filter.to_lowercase();
        if !filter.is_empty() {
            items.retain(|item| {
                let text = self.searchable(item).unwrap_or_default().to_lowercase();
                filter.split_whitespace().all(|word| text.contains(word))
            });
        }
        self.list_mut().has_failures = items.iter().any(|item| self.is_failure(item));
        self.list_mut().replace(items);
    }

    /// Questions, agents and commands, with what needs attention first and ended commands last.
    fn monitor_items(&self) -> Vec<Item> {
        let Some((id, reading)) =
            self.focus.as_ref().and_then(|id| Some((id, self.feed.reading(id)?)))
        else {
            return Vec::new();
        };
        let calls = reading.calls.values().map(|call| (reading.standing(call), call));
        let listed = calls.filter(|(standing, call)| {
            matches!(call.kind, CallKind::Agent | CallKind::Bash) || *standing == Standing::Waiting
        });
        let mut rows: Vec<_> = listed
            .map(|(standing, call)| {
                (call.kind == CallKind::Bash && !standing.is_pending(), standing, call.id)
            })
            .collect();
        rows.sort_unstable();
        rows.into_iter().map(|(.., call)| Item::Call(id.clone(), call)).collect()
    }

    fn agent_items(&self) -> Vec<Item> {
        let readings = self.feed.runs().iter().filter_map(|run| self.feed.reading(&run.id));
        let of_runs = readings.flat_map(|reading| {
            let id = id_of(&reading.run);
            reading.agents().map(move |(call, _)| Item::Call(id.clone(), call.id))
        });
        of_runs.collect()
    }

    fn runs_for_activity_tab(&self) -> Vec<RunId> {
        let older_active = self.feed.runs().iter().skip(ACTIVITY_RUNS).filter(|run| run.is_live());
        self.feed.runs().iter().take(ACTIVITY_RUNS).chain(older_active).map(id_of).collect()
    }

    fn activity_items(&self) -> Vec<Item> {
        let mut entries = Vec::new();
        for run in self.runs_for_activity_tab() {
            let tail = self.feed.tail(&run).iter().enumerate().rev();
            entries.extend(tail.map(|(place, entry)| (entry.time, Item::Log(run.clone(), place))));
        }
        entries.sort_by_key(|(time, _)| Reverse(*time));
        let active = self.feed.active().take(ACTIVITY_ACTIVE_RUNS).map(|run| Item::Run(id_of(run)));
        active.chain(entries.into_iter().take(ACTIVITY_ENTRIES).map(|(_, item)| item)).collect()
    }

    /// The words that a filter looks in.
    fn searchable(&self, item: &Item) -> Option<String> {
        let feed = &self.feed;
        Some(match item {
            Item::Call(run, id) => {
                let (reading, call) = feed.call(run, *id)?;
                let model = call.agent.as_ref().and_then(|agent| agent.model.as_deref());
                let workflow = (self.tab == Tab::Agents).then_some(reading.run.workflow.as_str());
                let parts = [
                    Some(reading.standing(call).into()),
                    call.phase.as_deref(),
                    model,
                    workflow,
                    call.error.as_deref(),
                ];
                parts.into_iter().flatten().fold(title(call), |text, part| text + " " + part)
            }
            Item::Run(id) => {
                feed.run(id).map(|run| format!("{} {} {}", run.workflow, run.id, run.status()))?
            }
            Item::Log(id, place) => {
                format!("{} {}", feed.run(id)?.workflow, feed.tail(id).get(*place)?.message)
            }
            Item::Session(id) => feed.session(id).map(|session| {
                let name = session.heartbeat.about.session_name.as_deref().unwrap_or_default();
                format!("{name} {id} {}", session.state)
            })?,
            Item::Workflow(place) => feed
                .workflows()
                .get(*place)
                .map(|it| format!("{} {}", it.file_label(&feed.project), it.scope))?,
            Item::Pattern(place) => feed
                .patterns()
                .get(*place)
                .map(|it| format!("{} {} {} {}", it.key, it.title, it.category, it.blurb))?,
        })
    }

    pub(super) fn is_failure(&self, item: &Item) -> bool {
        let Item::Call(run, id) = item else { return false };
        self.feed.call(run, *id).is_some_and(|(reading, call)| reading.standing(call).is_failure())
    }

    /// What depends on the size of the screen is asked for where it is drawn.
    pub(super) fn want_what_is_shown(&mut self) {
        self.feed.want_runs();
        self.feed.want_files(self.tab);
        if let Some(run) = self.selected_run().map(id_of) {
            self.feed.want_workflow_file(&run);
            if self.tab == Tab::Monitor || !self.layers.is_empty() {
                self.feed.want_reading(&run);
            }
        }
        match self.list().selection().cloned() {
            Some(Item::Call(run, call)) => self.feed.want_exchange(&run, call),
            Some(Item::Run(run)) => self.feed.want_tail(&run),
            Some(Item::Workflow(place)) => self.feed.want_meta(place),
            _ => {}
        }
        match (self.layers.last(), self.tab) {
            (Some(Layer::Node(node)), _) => self.feed.want_drawing(&node.run, node.width),
            (None, Tab::Agents) => {
                self.runs_for_agents_tab().iter().for_each(|run| self.feed.want_reading(run))
            }
            (None, Tab::Activity) => {
                self.runs_for_activity_tab().iter().for_each(|run| self.feed.want_tail(run))
            }
            _ => {}
        }
    }

    /// Those within reach of the selection, and those that `f` or the filter can lead to.
    fn runs_for_agents_tab(&self) -> Vec<RunId> {
        let list = self.list();
        let mut rows_before = 0;
        let wanted = self.feed.runs().iter().filter(|run| {
            let is_near = rows_before <= list.selected + ROWS_AHEAD;
            rows_before += run.totals.agents_asked as usize;
            is_near
                || list.needs_all()
                || !run.totals.integrity.is_whole()
                || self.feed.is_loaded(&run.id)
        });
        wanted.filter(|run| !self.feed.is_up_to_date(run)).take(RUNS_AT_A_TIME).map(id_of).collect()
    }
}
