//! The keys that are valid now. Dispatch, the key bar and the help all read this one list.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use strum::IntoEnumIterator;

use super::Tab;
use super::app::{App, Layer};
use super::list::{Item, Motion};
use super::steering::Steering;
use super::viewer::{Page, Viewer};
use crate::store::Run;
use crate::views::standing::Standing;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Move(Motion),
    /// To the next or previous tab, or page of a viewer.
    Turn(isize),
    ShowTab(Tab),
    /// The digit that was pressed says which.
    ShowPage,
    Open,
    ViewRun,
    Graph,
    Files,
    Filter,
    ClearFilter,
    NextFailed,
    /// `[` goes back and `]` on.
    OtherRun,
    Answer,
    Cancel,
    Resume,
    Steer(Steering),
    Rerun,
    RerunChanged,
    Undo,
    Launch,
    Draft,
    Switch,
    Delete,
    CleanUp,
    Help,
    Close,
}

pub struct Binding {
    pub keys: Vec<&'static str>,
    pub action: Action,
    pub label: &'static str,
}

impl Binding {
    /// Moving about, and what is seldom wanted, are left to the help.
    pub fn is_in_bar(&self) -> bool {
        !matches!(
            self.action,
            Action::Move(_)
                | Action::Turn(_)
                | Action::ShowTab(_)
                | Action::RerunChanged
                | Action::Undo
        )
    }
}

#[derive(Default)]
struct Bindings(Vec<Binding>);

impl Bindings {
    /// A key belongs to the first binding that names it.
    fn add(&mut self, keys: &'static str, action: Action, label: &'static str) {
        let is_free = |key: &&str| !self.0.iter().any(|binding| binding.keys.contains(key));
        let keys: Vec<_> = keys.split(' ').filter(is_free).collect();
        if !keys.is_empty() {
            self.0.push(Binding { keys, action, label });
        }
    }

    fn add_if(&mut self, is_valid: bool, keys: &'static str, action: Action, label: &'static str) {
        if is_valid {
            self.add(keys, action, label);
        }
    }

    fn add_motions(&mut self, first: &'static str, next_page: &'static str) {
        self.add("↑ k", Action::Move(Motion::By(-1)), "up");
        self.add("↓ j", Action::Move(Motion::By(1)), "down");
        self.add("PgUp", Action::Move(Motion::Pages(-1)), "page up");
        self.add(next_page, Action::Move(Motion::Pages(1)), "page down");
        self.add(first, Action::Move(Motion::First), "first");
        self.add("End G", Action::Move(Motion::Last), "last");
    }

    fn add_turns(&mut self) {
        self.add("Tab →", Action::Turn(1), "next tab");
        self.add("Shift+Tab ←", Action::Turn(-1), "previous tab");
    }

    fn add_steering(&mut self, run: &Run) {
        self.add_if(
            run.is_live() && run.totals.waiting_questions > 0,
            "i",
            Action::Answer,
            "answer",
        );
        self.add_if(run.is_live(), "c x", Action::Cancel, "cancel");
        self.add_if(run.is_resumable(), "u", Action::Resume, "resume");
    }
}

impl App {
    pub(super) fn bindings(&self) -> Vec<Binding> {
        let mut keys = Bindings::default();
        match self.layers.last() {
            Some(Layer::Viewer(viewer)) => self.bind_viewer(&mut keys, viewer),
            Some(Layer::Node(_)) => self.bind_list(&mut keys),
            None => {
                self.bind_tab(&mut keys);
                self.bind_list(&mut keys);
                keys.add_turns();
                Tab::iter().for_each(|tab| keys.add(tab.keys(), Action::ShowTab(tab), tab.into()));
            }
        }
        self.bind_steering(&mut keys);
        keys.add("?", Action::Help, "help");
        keys.add("q Esc", Action::Close, if self.layers.is_empty() { "quit" } else { "back" });
        keys.0
    }

    fn bind_steering(&self, keys: &mut Bindings) {
        let Some(run) = self.selected_run() else { return };
        if self.working_agent().is_some() {
            keys.add(">", Action::Steer(Steering::Message), "steer");
            keys.add("S", Action::Steer(Steering::Skip), "skip");
            keys.add("T", Action::Steer(Steering::Retry), "retry");
        }
        keys.add_if(run.is_live(), "P", Action::Steer(Steering::Pause), "pause");
        keys.add_if(run.is_live(), "L", Action::Steer(Steering::Limits), "limits");
        keys.add_if(
            run.is_resumable(),
            "U",
            Action::Steer(Steering::ResumeWithFlags),
            "resume with…",
        );
    }

    fn bind_viewer(&self, keys: &mut Bindings, viewer: &Viewer) {
        let is_graph = viewer.page() == Page::Graph;
        keys.add_if(is_graph && viewer.node().is_some(), "Enter o", Action::Open, "its calls");
        if viewer.pages().len() > 1 {
            keys.add("1 2 3 4 5 6 7", Action::ShowPage, "tabs");
            keys.add_turns();
        }
        if let Some(run) = self.selected_run() {
            keys.add_steering(run);
            keys.add("f", Action::Files, "files");
        }
        keys.add_if(is_graph && viewer.subject.run().is_none(), "Enter", Action::Close, "back");
        keys.add_motions("Home g", "PgDn Space");
    }

    fn bind_list(&self, keys: &mut Bindings) {
        let list = self.list();
        if !self.layers.is_empty() {
            self.bind_run(keys);
        }
        keys.add_if(
            !list.items.is_empty() || !list.filter.is_empty(),
            "/",
            Action::Filter,
            "filter",
        );
        keys.add_if(!list.filter.is_empty(), "Esc", Action::ClearFilter, "clear filter");
        if list.items.len() > 1 {
            keys.add_motions("Home", "PgDn");
        }
    }

    fn bind_tab(&self, keys: &mut Bindings) {
        match self.list().selection() {
            Some(&Item::Workflow(index)) => {
                keys.add("Enter g", Action::Graph, "graph");
                keys.add("r", Action::Launch, "run");
                keys.add_if(
                    self.feed.workflows()[index].path().is_some(),
                    "d Del",
                    Action::Delete,
                    "delete",
                );
            }
            Some(Item::Pattern(_)) => {
                keys.add_if(self.feed.project.is_used(), "Enter n u", Action::Draft, "new draft");
                keys.add("g", Action::Graph, "graph");
            }
            Some(Item::Session(_)) if self.session_to_switch_to().is_some() => {
                keys.add(
                    if self.options.tab == Tab::Sessions { "Enter →" } else { "Enter" },
                    Action::Switch,
                    "switch",
                );
            }
            _ => self.bind_run(keys),
        }
        let has_others = match self.tab {
            Tab::Monitor => self.monitorable().len() > 1,
            Tab::Runs | Tab::Activity => self.feed.active().next().is_some(),
            _ => false,
        };
        keys.add_if(has_others, "[ ]", Action::OtherRun, "active runs");
        let has_litter = match self.tab {
            Tab::Sessions => !self.feed.sessions().is_empty(),
            Tab::Workflows | Tab::Patterns => false,
            _ => !self.feed.runs().is_empty(),
        };
        keys.add_if(has_litter, "C", Action::CleanUp, "clean up");
    }

    fn bind_run(&self, keys: &mut Bindings) {
        let Some(run) = self.selected_run() else { return };
        match self.selected_call().map(|(reading, call)| reading.standing(call)) {
            Some(Standing::Waiting) => keys.add("Enter o i", Action::Open, "answer"),
            Some(_) => keys.add("Enter o", Action::Open, "detail"),
            None => keys.add("Enter o v", Action::ViewRun, "view run"),
        }
        keys.add_steering(run);
        keys.add_if(self.list().has_failures, "f", Action::NextFailed, "next failed");
        keys.add("g", Action::Graph, "graph");
        keys.add("v", Action::ViewRun, "view run");
        let has_workflow = self.feed.workflow_file(&run.id).is_none_or(|file| file.exists);
        keys.add_if(!run.is_live() && has_workflow, "r", Action::Rerun, "rerun");
        keys.add_if(!run.is_live() && has_workflow, "I", Action::RerunChanged, "rerun changed");
        keys.add_if(!run.is_live(), "z", Action::Undo, "undo its edits");
        keys.add_if(!run.is_live(), "d Del", Action::Delete, "delete");
    }
}

/// A key as the bindings spell it.
pub fn name(key: KeyEvent) -> String {
    let name = match key.code {
        _ if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => "",
        KeyCode::Char(' ') => "Space",
        KeyCode::Char(c) => return c.to_string(),
        KeyCode::Enter => "Enter",
        KeyCode::Esc => "Esc",
        KeyCode::Tab => "Tab",
        KeyCode::BackTab => "Shift+Tab",
        KeyCode::Up => "↑",
        KeyCode::Down => "↓",
        KeyCode::Left => "←",
        KeyCode::Right => "→",
        KeyCode::PageUp => "PgUp",
        KeyCode::PageDown => "PgDn",
        KeyCode::Home => "Home",
        KeyCode::End => "End",
        KeyCode::Delete => "Del",
        _ => "",
    };
    name.to_owned()
}
