//! Which rows each list has, and in what order.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use super::Tab;
use super::app::{App, Layer};
use super::feed::id_of;
use super::list::{Item, RunId};
use crate::model::{CallId, CallKind};
use crate::views::standing::{Standing, title};

const ACTIVITY_ACTIVE_RUNS: usize = 5;
const ACTIVITY_RUNS: usize = 12;
const ACTIVITY_ENTRIES: usize = 80;
/// How far past the selection the Agents tab is filled.
const ROWS_AHEAD: usize = 200;
/// How long loading may keep a key waiting.
const SLICE: Duration = Duration::from_millis(5);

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
            (None, Tab::Sessions) => {
                self.feed.sessions.iter().map(|it| Item::Session(it.heartbeat.id.clone())).collect()
            }
            (None, Tab::Workflows) => (0..self.feed.workflows.len()).map(Item::Workflow).collect(),
            (None, Tab::Patterns) => (0..self.feed.patterns.len()).map(Item::Pattern).collect(),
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

    fn activity_items(&mut self) -> Vec<Item> {
        let older_active = self.feed.runs().iter().skip(ACTIVITY_RUNS).filter(|run| run.is_live());
        let runs: Vec<_> =
            self.feed.runs().iter().take(ACTIVITY_RUNS).chain(older_active).map(id_of).collect();
        let mut entries = Vec::new();
        for run in runs {
            let loaded = self.feed.load_tail(&run);
            self.report(loaded);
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
                .workflows
                .get(*place)
                .map(|it| format!("{} {}", it.file_label(&feed.project), it.scope))?,
            Item::Pattern(place) => feed
                .patterns
                .get(*place)
                .map(|it| format!("{} {} {} {}", it.key, it.title, it.category, it.blurb))?,
        })
    }

    pub(super) fn is_failure(&self, item: &Item) -> bool {
        let Item::Call(run, id) = item else { return false };
        self.feed.call(run, *id).is_some_and(|(reading, call)| reading.standing(call).is_failure())
    }

    /// Reads the calls of some runs that the screen is waiting for. Returns whether there were any.
    pub(super) fn load_what_is_shown(&mut self) -> bool {
        let wanted = match (self.layers.is_empty(), self.tab) {
            (true, Tab::Agents) => self.runs_for_agents_tab(),
            (true, Tab::Monitor) | (false, _) => {
                self.selected_run().map(id_of).into_iter().collect()
            }
            (true, _) => Vec::new(),
        };
        let start = Instant::now();
        let mut has_loaded = false;
        for run in wanted {
            has_loaded |= self.feed.load(&run);
            if has_loaded && start.elapsed() > SLICE {
                break;
            }
        }
        has_loaded
    }

    /// Those within reach of the selection, and those that `f` or the filter can lead to.
    fn runs_for_agents_tab(&self) -> Vec<RunId> {
        let list = self.list();
        let mut rows_before = 0;
        let wanted = self.feed.runs().iter().filter(|run| {
            let is_near = rows_before <= list.selected + ROWS_AHEAD;
            rows_before += run.totals.agents_asked as usize;
            is_near || list.needs_all() || !run.totals.integrity.is_whole()
        });
        wanted.filter(|run| !self.feed.is_loaded(&run.id)).map(id_of).collect()
    }
}
