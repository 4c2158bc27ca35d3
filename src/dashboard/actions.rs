//! What each key does. Whatever spends, stops or deletes becomes a question first.

use anyhow::{Context, Result};
use strum::{EnumCount, IntoEnumIterator};

use super::app::{App, Layer, NodeCalls};
use super::dialog::{Dialog, Entry, Reply};
use super::keys::Action;
use super::list::{Item, List, RunId};
use super::runs::id_of;
use super::tasks::{Purpose, Start, Task};
use super::viewer::{Subject, Viewer};
use super::{Ending, Tab};
use crate::catalog::describe;
use crate::store::{Run, Store};
use crate::views::standing::Standing;
use tui_input::Input;

impl App {
    pub(super) fn perform(&mut self, action: Action, key: &str) -> Result<()> {
        match (action, self.layers.last_mut()) {
            (Action::Move(motion), _) => self.go(motion),
            (Action::Turn(step), Some(Layer::Viewer(viewer))) => viewer.turn(step),
            (Action::ShowPage, Some(Layer::Viewer(viewer))) => {
                viewer.show(key.parse::<usize>()? - 1)
            }
            (Action::Turn(step), _) => {
                let next = (self.tab as isize + step).rem_euclid(Tab::COUNT.cast_signed());
                self.show_tab(Tab::iter().nth(next.cast_unsigned()).unwrap_or_default());
            }
            (Action::ShowTab(tab), _) => self.show_tab(tab),
            (Action::Help, _) => self.dialog = Some(Dialog::Help),
            (Action::Filter, _) => {
                self.dialog = Some(Dialog::Filter(Input::new(self.list().filter.clone())))
            }
            (Action::ClearFilter, _) => {
                self.list_mut().filter.clear();
                self.relist();
            }
            (Action::Close, None) => self.ending = Some(Ending::Closed),
            (Action::Close, Some(_)) => {
                self.layers.pop();
                self.relist();
            }
            (Action::NextFailed, _) => {
                self.select(self.list().find(1, |item| self.is_failure(item)))
            }
            (Action::OtherRun, _) => self.go_to_active_run(if key == "[" { -1 } else { 1 }),
            (Action::CleanUp, _) => self.offer_cleanup(),
            _ => match self.selected_run().cloned() {
                Some(run) => self.perform_on_run(action, run)?,
                None => self.perform_on_selection(action)?,
            },
        }
        Ok(())
    }

    fn perform_on_run(&mut self, action: Action, run: Run) -> Result<()> {
        let id = id_of(&run);
        let name = format!("{} ({})\n{}", run.workflow, run.status(), run.id);
        match action {
            Action::Open => self.open(&run)?,
            Action::ViewRun => self.view(Subject::Run(id)),
            Action::Graph => self.view(Subject::Plan(id)),
            Action::Steer(steering) => self.steer(steering, run)?,
            Action::Files => self.offer_files(run),
            Action::Answer => self.offer_question(&run, None)?,
            Action::Cancel => self.confirm(
                "Cancel this run?",
                name + "\n\nFinished work is kept, and the run can be resumed.",
                Task::Cancel(run),
            ),
            Action::Delete => self.confirm(
                "Delete this run?",
                name + "\n\nIts answers and files are lost for good.",
                Task::DeleteRun(run),
            ),
            Action::Resume => {
                let warning = run.source_warning(&self.feed.project).unwrap_or_default();
                self.confirm(
                    "Resume this run?",
                    format!("{name}\n\nFinished calls are reused.\n{warning}"),
                    Task::Resume(run, Box::default()),
                );
            }
            Action::Undo => self.confirm(
                "Undo this run?",
                name + "\n\nIts edits are taken off the project's files. They can be put back.",
                Task::Undo(run),
            ),
            Action::Rerun | Action::RerunChanged => {
                let start = Start::like(&run, &self.feed.project)?;
                let start = if action == Action::Rerun { start } else { start.incremental() };
                match Store::new(&self.feed.project).input(&run) {
                    Ok(input) => self.confirm_start(start, input),
                    Err(_) => self.ask_for_input(start, "{}".to_owned()),
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn perform_on_selection(&mut self, action: Action) -> Result<()> {
        match (action, self.list().selection().cloned()) {
            (Action::Switch, _) => {
                let file =
                    self.session_to_switch_to().context("that session has no file")?.to_owned();
                let body = format!(
                    "{file}\n\nThe active runs of the session that you leave are cancelled."
                );
                let body = if self.options.session.is_some() { body } else { file.clone() };
                self.confirm("Switch to this session?", body, Task::End(Ending::Switch(file)));
            }
            (_, Some(Item::Pattern(place))) => {
                let pattern = &self.feed.patterns()[place];
                let scaffold = describe::scaffold(&pattern.key)?;
                if action == Action::Graph {
                    self.view(Subject::Workflow(scaffold));
                } else {
                    let entry = Entry::new(&pattern.default_name, Purpose::DraftName(scaffold));
                    self.dialog = Some(Dialog::ask(
                        format!("New draft from {}", pattern.key),
                        "Name it:",
                        Reply::Type(Box::new(entry)),
                    ));
                }
            }
            (_, Some(Item::Workflow(place))) => {
                let workflow = self.feed.workflows()[place].clone();
                match action {
                    Action::Launch => {
                        let sample = workflow
                            .meta()
                            .get("sample")
                            .map_or_else(|| "{}".to_owned(), ToString::to_string);
                        self.ask_for_input(Start::of(&workflow, &self.feed.project)?, sample);
                    }
                    Action::Delete => {
                        let question = crate::ops::workflows::deletion_question(
                            &self.feed.project,
                            &workflow,
                        )?;
                        self.confirm(
                            "Delete this workflow?",
                            question,
                            Task::DeleteWorkflow(workflow),
                        );
                    }
                    _ => self.view(Subject::Workflow(workflow)),
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn show_tab(&mut self, tab: Tab) {
        self.tab = tab;
        self.relist();
    }

    pub(super) fn view(&mut self, subject: Subject) {
        self.viewers += 1;
        self.layers.push(Layer::Viewer(Viewer::new(self.viewers, subject)));
    }

    pub(super) fn confirm(&mut self, title: &str, body: String, task: Task) {
        self.dialog = Some(Dialog::ask(title, body.trim_end(), Reply::Confirm(Box::new(task))));
    }

    fn open(&mut self, run: &Run) -> Result<()> {
        if let Some(Layer::Viewer(viewer)) = self.layers.last() {
            if let Some((node, title)) = viewer.node() {
                self.layers.push(Layer::Node(NodeCalls {
                    run: id_of(run),
                    node,
                    title,
                    width: viewer.sheet.width,
                    list: List::default(),
                }));
                self.relist();
            }
            return Ok(());
        }
        match self.selected_call().map(|(reading, call)| (reading.standing(call), call.id)) {
            Some((Standing::Waiting, call)) => self.offer_question(run, Some(call))?,
            Some((_, call)) => self.view(Subject::Call(id_of(run), call)),
            None => {}
        }
        Ok(())
    }

    fn select(&mut self, row: Option<usize>) {
        if let Some(row) = row {
            self.list_mut().select(row);
        }
    }

    pub(super) fn select_run(&mut self, run: &RunId) {
        self.select(
            self.list()
                .items
                .iter()
                .position(|item| item.run() == Some(run))
                .filter(|row| *row > 0),
        );
    }

    fn go_to_active_run(&mut self, step: isize) {
        if self.tab != Tab::Monitor {
            let active: Vec<_> = self.feed.active().map(|run| Item::Run(id_of(run))).collect();
            return self.select(self.list().find(step, |item| active.contains(item)));
        }
        let runs = self.monitorable();
        let place = runs.iter().position(|run| self.focus.as_deref() == Some(&run.id)).unwrap_or(0);
        let next = (place.cast_signed() + step).rem_euclid(runs.len().max(1).cast_signed());
        if let Some(run) = runs.get(next.cast_unsigned()) {
            self.monitor(id_of(run));
        }
    }

    pub(super) fn monitor(&mut self, run: RunId) {
        self.focus = Some(run);
        self.lists[Tab::Monitor as usize] = List::default();
        self.relist();
    }

    pub(super) fn session_to_switch_to(&self) -> Option<&str> {
        let Item::Session(id) = self.list().selection()? else { return None };
        self.feed
            .session(id)
            .filter(|session| !session.current)?
            .heartbeat
            .about
            .session_file
            .as_deref()
    }
}
