//! The keys that steer a run, and the flags that can be typed for them.

use anyhow::{Context, Result, anyhow};
use clap::{Args, FromArgMatches};

use super::app::{App, Layer};
use super::dialog::{Dialog, Entry, Reply};
use super::tasks::{Purpose, Task};
use super::viewer::Subject;
use crate::model::Call;
use crate::ops::control::Directive;
use crate::ops::launch::{Order, ResumeOptions};
use crate::store::Run;
use crate::views::standing::{Standing, title};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Steering {
    Pause,
    Limits,
    ResumeWithFlags,
    Skip,
    Retry,
    Message,
}

impl App {
    /// The agent that is selected or viewed, with its number, if it is at work.
    pub(super) fn working_agent(&self) -> Option<(u32, &Call)> {
        let (reading, call) = match self.layers.last() {
            Some(Layer::Viewer(viewer)) => match &viewer.subject {
                Subject::Call(run, id) => self.feed.call(run, *id)?,
                _ => return None,
            },
            _ => self.selected_call()?,
        };
        let number = call.agent.as_ref()?.id;
        (reading.standing(call) == Standing::Running).then_some((number, call))
    }

    pub(super) fn steer(&mut self, steering: Steering, run: Run) -> Result<()> {
        let agent = self.working_agent().map(|(number, call)| (number, title(call)));
        let agent = agent.context("that agent is no longer at work");
        match steering {
            Steering::Pause => self.confirm(
                "Pause this run?",
                format!(
                    "{}\n\nIts agents stop after their turns. A resume goes on from there.",
                    run.id
                ),
                Task::Direct(run, Directive::Pause),
            ),
            Steering::Limits => {
                let now = run.launch.limits;
                let body = format!("Now: {now}\n\nWhat is to change, as flags:");
                let purpose = Purpose::Limits(run.into());
                self.ask_for_text(
                    "Change the limits",
                    body,
                    "--concurrency 8 --max-cost 10",
                    purpose,
                );
            }
            Steering::ResumeWithFlags => {
                let why = run.error.as_deref().unwrap_or_default();
                let body = format!("{why}\n\nThe flags of `resume`:").trim_start().to_owned();
                let purpose = Purpose::ResumeFlags(run.into());
                self.ask_for_text("Resume this run", body, "--max-cost 10", purpose);
            }
            Steering::Skip => {
                let (agent, name) = agent?;
                let body = format!("{name}\n\nIt is stopped, and the script gets a failed call.");
                self.confirm(
                    "Skip this agent?",
                    body,
                    Task::Direct(run, Directive::Skip { agent }),
                );
            }
            Steering::Retry => {
                let (agent, name) = agent?;
                let body = format!("{name}\n\nIt is stopped, and starts again from its prompt.");
                self.confirm(
                    "Retry this agent?",
                    body,
                    Task::Direct(run, Directive::Retry { agent }),
                );
            }
            Steering::Message => {
                let (agent, name) = agent?;
                let body = format!("{name} reads this before its next turn.");
                self.ask_for_text(
                    "Steer this agent",
                    body,
                    "",
                    Purpose::Message(run.into(), agent),
                );
            }
        }
        Ok(())
    }

    fn ask_for_text(&mut self, title: &str, body: String, example: &str, purpose: Purpose) {
        let entry = Entry { placeholder: example.to_owned(), ..Entry::new("", purpose) };
        self.dialog = Some(Dialog::ask(title, body, Reply::Type(Box::new(entry))));
    }
}

#[derive(Args)]
pub struct ResumeFlags {
    #[command(flatten)]
    pub options: ResumeOptions,
    #[command(flatten)]
    pub order: Order,
}

pub fn parse_flags<T: Args + FromArgMatches>(text: &str) -> Result<T> {
    let command =
        T::augment_args(clap::Command::new("").no_binary_name(true).disable_help_flag(true));
    let matches = command.try_get_matches_from(shell_words::split(text)?);
    // The rest of clap's message is advice for a shell.
    matches
        .and_then(|matches| T::from_arg_matches(&matches))
        .map_err(|error| anyhow!("{}", error.to_string().lines().next().unwrap_or_default()))
}
