//! The dashboard's state, and how events change it. Nothing here touches the terminal.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseEventKind};
use moonflow_graphs::outline::ItemId;
use ratatui::text::Span;
use strum::EnumCount;

use super::dialog::{Dialog, DialogState, Reply};
use super::feed::Feed;
use super::list::{Item, List, Motion, RunId};
use super::runs::{Runs, id_of};
use super::tasks::Worker;
use super::text::span;
use super::theme::BAD;
use super::viewer::Viewer;
use super::{Ending, Options, Tab, keys};
use crate::model::Call;
use crate::project::Project;
use crate::store::{Run, Store};
use crate::views::Reading;

const WHEEL_ROWS: isize = 3;
/// The first screen is worth a wait to be a full one.
const FIRST_WAIT: Duration = Duration::from_millis(100);

/// A screen over the tabs.
pub enum Layer {
    Viewer(Viewer),
    Node(NodeCalls),
}

/// The calls made at one node of a run's plan.
pub struct NodeCalls {
    pub run: RunId,
    pub node: ItemId,
    pub title: String,
    /// Of the plan that it was opened from.
    pub width: usize,
    pub list: List,
}

pub struct App {
    pub(super) feed: Feed,
    pub(super) options: Options,
    pub(super) tab: Tab,
    pub(super) lists: [List; Tab::COUNT],
    pub(super) layers: Vec<Layer>,
    /// How many viewers have been opened.
    pub(super) viewers: u64,
    pub(super) dialog: Option<Dialog>,
    /// The run on the Monitor.
    pub(super) focus: Option<RunId>,
    /// Shown until the next key.
    pub(super) notice: Option<Span<'static>>,
    /// The tasks that are under way, oldest first.
    pub(super) workers: Vec<Worker>,
    pub(super) ending: Option<Ending>,
    pub(super) has_colour: bool,
    /// A run has stopped or asked something since the terminal last rang.
    pub(super) should_ring: bool,
}

impl App {
    pub fn new(project: Project, options: Options, now: i64) -> Result<Self> {
        let find = |reference| Store::new(&project).find(Some(reference));
        let asked = options.run.as_deref().map(find).transpose()?.as_ref().map(id_of);
        let mut feed = Feed::new(project, options.session.clone(), now);
        feed.want_runs();
        while feed.is_reading() {
            feed.take_arrivals(Instant::now() + FIRST_WAIT);
        }
        if let Some(error) = feed.error() {
            bail!("{error:#}");
        }
        let focus = asked.clone().or_else(|| feed.active().chain(feed.runs()).next().map(id_of));
        let mut app = Self {
            feed,
            tab: options.tab,
            options,
            lists: Default::default(),
            layers: Vec::new(),
            viewers: 0,
            dialog: None,
            focus,
            notice: None,
            workers: Vec::new(),
            ending: None,
            should_ring: false,
            has_colour: !crate::views::progress::is_colour_refused(),
        };
        asked.iter().for_each(|run| app.feed.want_reading(run));
        app.relist();
        app.catch_up(FIRST_WAIT);
        asked.iter().for_each(|run| app.select_run(run));
        Ok(app)
    }

    /// Has what may have changed read again.
    pub fn refresh(&mut self, now: i64) {
        self.feed.refresh(now);
    }

    /// Asks for what the screen lacks, and takes in whatever comes within this time. Returns
    /// whether anything did.
    pub fn catch_up(&mut self, patience: Duration) -> bool {
        let deadline = Instant::now() + patience;
        let mut has_news = self.attend_workers();
        self.want_what_is_shown();
        let mut before = self.feed.snapshot();
        while self.feed.take_arrivals(deadline) {
            has_news = true;
            let after = self.feed.snapshot();
            if !Arc::ptr_eq(&before, &after) {
                self.follow_runs(&before);
            }
            before = after;
            self.relist();
            self.want_what_is_shown();
            if Instant::now() >= deadline {
                break;
            }
        }
        has_news
    }

    /// Whether a read or a task is under way.
    pub fn is_waiting(&self) -> bool {
        self.feed.is_reading() || !self.workers.is_empty()
    }

    fn follow_runs(&mut self, before: &Runs) {
        let was_active: Vec<_> = before.all.iter().filter(|it| it.is_live()).map(id_of).collect();
        let was_latest = before.all.first().map(id_of);
        let waiting = |runs: &[Run]| {
            let active = runs.iter().filter(|run| run.is_live());
            active.map(|run| run.totals.waiting_questions).sum::<u32>()
        };
        let has_stopped = |id: &RunId| self.feed.run(id).is_some_and(|run| !run.is_live());
        self.should_ring |=
            was_active.iter().any(has_stopped) || waiting(self.feed.runs()) > waiting(&before.all);
        // A run that has ended stays on the Monitor until another starts.
        let focused = self.focus.as_ref().and_then(|id| self.feed.run(id));
        if focused.is_none_or(|run| !run.is_live()) {
            let started = self.feed.active().map(id_of).find(|id| !was_active.contains(id));
            let latest = self.feed.runs().first().map(id_of);
            let newcomer =
                latest.filter(|latest| focused.is_none() || Some(latest) != was_latest.as_ref());
            self.focus = started.or(newcomer).or(focused.map(id_of));
        }
    }

    pub fn handle(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.press(key),
            Event::Paste(text) => {
                if let Some(field) = self.dialog.as_mut().and_then(Dialog::field) {
                    super::dialog::paste(field, &text);
                    self.apply_filter();
                }
            }
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollUp => {
                self.go(Motion::By(-WHEEL_ROWS))
            }
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollDown => {
                self.go(Motion::By(WHEEL_ROWS))
            }
            _ => {}
        }
    }

    pub fn has_ended(&self) -> bool {
        self.ending.is_some()
    }

    fn press(&mut self, key: KeyEvent) {
        self.notice = None;
        if key.code == KeyCode::Char('c') && key.modifiers.contains(KeyModifiers::CONTROL) {
            self.ending = Some(Ending::Closed);
        } else if let Some(dialog) = &mut self.dialog {
            let outcome = dialog.press(key);
            self.settle_dialog(outcome);
        } else {
            let name = keys::name(key);
            if let Some(binding) =
                self.bindings().iter().find(|binding| binding.keys.contains(&name.as_str()))
            {
                let outcome = self.perform(binding.action, &name);
                self.report(outcome);
            }
        }
    }

    fn settle_dialog(&mut self, outcome: DialogState) {
        if let (DialogState::Dismissed, Some(Dialog::Filter(field))) = (&outcome, &mut self.dialog)
        {
            *field = Default::default();
        }
        self.apply_filter();
        match (outcome, self.dialog.take()) {
            (DialogState::Open, dialog) => self.dialog = dialog,
            (DialogState::Submitted, Some(Dialog::Ask(ask))) => self.submit(*ask),
            _ => {}
        }
    }

    fn apply_filter(&mut self) {
        if let Some(Dialog::Filter(field)) = &self.dialog {
            self.list_mut().filter = field.value().to_owned();
            self.relist();
        }
    }

    pub(super) fn report(&mut self, outcome: Result<()>) {
        match outcome.map_err(|error| format!("{error:#}")) {
            Err(error) if error.contains('\n') => {
                self.dialog = Some(Dialog::ask("That did not work", error, Reply::None))
            }
            Err(error) => self.notice = Some(span(&error, BAD)),
            Ok(()) => {}
        }
    }

    pub(super) fn go(&mut self, motion: Motion) {
        match (&mut self.dialog, self.layers.last_mut()) {
            (Some(dialog), _) => dialog.scroll(motion),
            (None, Some(Layer::Viewer(viewer))) => viewer.go(motion),
            (None, _) => self.list_mut().go(motion),
        }
    }

    /// The list on the screen, or the tab's if a viewer covers it.
    pub(super) fn list(&self) -> &List {
        match self.layers.last() {
            Some(Layer::Node(node)) => &node.list,
            _ => &self.lists[self.tab as usize],
        }
    }

    pub(super) fn list_mut(&mut self) -> &mut List {
        match self.layers.last_mut() {
            Some(Layer::Node(node)) => &mut node.list,
            _ => &mut self.lists[self.tab as usize],
        }
    }

    /// The run that keys act on.
    pub(super) fn selected_run(&self) -> Option<&Run> {
        self.feed.run(match self.layers.last() {
            Some(Layer::Viewer(viewer)) => viewer.subject.run()?,
            Some(Layer::Node(node)) => &node.run,
            None if self.tab == Tab::Monitor => self.focus.as_ref()?,
            None => self.list().selection()?.run()?,
        })
    }

    pub(super) fn selected_call(&self) -> Option<(&Reading, &Call)> {
        match self.list().selection()? {
            Item::Call(run, id) => self.feed.call(run, *id),
            _ => None,
        }
    }

    /// The active runs, and the one on the Monitor if it has ended.
    pub(super) fn monitorable(&self) -> Vec<&Run> {
        let is_focused = |run: &Run| self.focus.as_deref() == Some(&run.id);
        self.feed.runs().iter().filter(|run| run.is_live() || is_focused(run)).collect()
    }
}
