//! The dialogs that ask for more than a yes: an input, a file, an answer, a cleanup.

use anyhow::{Context, Result};

use super::Tab;
use super::app::App;
use super::dialog::{Dialog, Entry, Reply};
use super::tasks::{Done, Purpose, Start, Task};
use super::viewer::Subject;
use crate::model::{CallId, QuestionKind, format};
use crate::ops::cleanup;
use crate::ops::cleanup::{Policy, Target};
use crate::project::layout;
use crate::store::{Run, Store};

impl App {
    pub(super) fn ask_for_input(&mut self, start: Start, text: String) {
        let title = format!("Run {}", start.name);
        self.dialog = Some(Dialog::ask(
            title,
            "Its input, as JSON:",
            Reply::Type(Box::new(Entry::new(text, Purpose::Input(start)))),
        ));
    }

    pub(super) fn offer_files(&mut self, run: Run) {
        self.work(move |_, _| {
            let choices = layout::files(&run.dir).into_iter().map(|file| {
                let label = format!("{} ({})", file.path.display(), format::bytes(file.bytes));
                (label, Task::View(Subject::File(run.dir.join(file.path))))
            });
            let reply = Reply::Pick { choices: choices.collect(), selected: 0 };
            Ok(Done::Offer(Dialog::ask("Open a file of this run", "", reply)))
        });
    }

    /// The question of that call, or else the oldest.
    pub(super) fn offer_question(&mut self, run: &Run, call: Option<CallId>) -> Result<()> {
        let mut questions = Store::new(&self.feed.project).questions(run)?.into_iter();
        let (call, question) = questions
            .find(|(id, _)| call.is_none_or(|call| call == *id))
            .context("that question has been answered")?;
        let choice = |(label, value): (&str, serde_json::Value)| {
            (label.to_owned(), Task::Answer(run.clone(), call, value))
        };
        let pick = |choices: Vec<(&str, serde_json::Value)>| {
            let selected =
                choices.iter().position(|(_, value)| Some(value) == question.default.as_ref());
            Reply::Pick {
                choices: choices.into_iter().map(choice).collect(),
                selected: selected.unwrap_or(0),
            }
        };
        let reply = match question.kind {
            QuestionKind::Confirm => pick(vec![("No", false.into()), ("Yes", true.into())]),
            QuestionKind::Select => pick(
                question
                    .choices
                    .iter()
                    .map(|choice| (choice.as_str(), choice.as_str().into()))
                    .collect(),
            ),
            QuestionKind::Input => {
                let default =
                    question.default.as_ref().and_then(|value| value.as_str()).unwrap_or_default();
                let placeholder = question.placeholder.clone().unwrap_or_default();
                Reply::Type(Box::new(Entry {
                    placeholder,
                    is_secret: question.secret,
                    ..Entry::new(default, Purpose::Answer(run.clone().into(), call))
                }))
            }
        };
        self.dialog = Some(Dialog::ask(format!("{} asks", run.workflow), question.text, reply));
        Ok(())
    }

    pub(super) fn offer_cleanup(&mut self) {
        let target = if self.tab == Tab::Sessions { Target::Sessions } else { Target::Runs };
        let (policy, session) =
            (Policy { target, ..Policy::default() }, self.options.session.clone());
        self.work(move |project, store| {
            let plan = cleanup::plan(project, store, &policy, session.as_deref())?;
            let kept = match target {
                Target::Runs => {
                    format!("Live runs and the newest {} others are kept.", policy.keep)
                }
                _ => "Sessions whose process is alive are kept.".to_owned(),
            };
            Ok(match cleanup::doomed(&plan) {
                Some(doomed) => Done::Offer(Dialog::ask(
                    "Clean up?",
                    format!("This deletes {doomed}.\n{kept}"),
                    Reply::Confirm(Box::new(Task::CleanUp(plan))),
                )),
                None => Done::Notice(format!("Nothing to clean up. {kept}")),
            })
        });
    }
}
