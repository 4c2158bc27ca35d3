//! `answer`.

use std::io::{self, IsTerminal, Read};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::cli::Json;
use crate::model::{CallId, Question};
use crate::project::console::Console;
use crate::project::decode_text;
use crate::project::settings::command_prefix;
use crate::project::terminal::{self, safe_line};
use crate::store::{Run, Store};
use crate::usage;

#[derive(clap::Args)]
pub struct Answer {
    /// A run's id or part of it, or a workflow's name [default: the run that is asking]
    run: Option<String>,
    /// Text, yes or no, or a choice or its number. With -, it is read from stdin, unseen
    #[arg(allow_negative_numbers = true)]
    answer: Vec<String>,
    /// Which question, if several wait
    #[arg(long, short, value_name = "ID")]
    question: Option<u32>,
    /// Close the question without an answer, so that its default applies
    #[arg(long, conflicts_with = "answer")]
    dismiss: bool,
    #[command(flatten)]
    json: Json,
}

impl Answer {
    pub fn perform(self, store: &Store, console: &mut dyn Console) -> Result<()> {
        if self.answer.is_empty() && !self.dismiss {
            return self.list(store, console);
        }
        let run = store.find_asking(self.run.as_deref())?;
        let (call, question) = self.choose(store, &run)?;
        let answer = match self.answer.join(" ").as_str() {
            _ if self.dismiss => Value::Null,
            "-" => question.parse_answer(&read_unseen(&question)?)?,
            text => question.parse_answer(text)?,
        };
        store.answer(&run, call, &answer)?;
        if self.json.json {
            return console.show_json(&serde_json::json!({ "runId": run.id, "id": call }));
        }
        let next = match run.is_live() {
            true => String::new(),
            false => format!(" The run is not live; it gets this with: {}", run.resume_command()),
        };
        console.show(&format!("Answered: {}{next}", safe_line(&question.text)))
    }

    fn choose(&self, store: &Store, run: &Run) -> Result<(CallId, Question)> {
        let mut questions = store.questions(run)?;
        questions.retain(|(id, _)| self.question.is_none_or(|wanted| CallId(wanted) == *id));
        if questions.len() > 1 {
            let lines = lines(run, &questions);
            return Err(usage!("several questions wait; choose one with --question:\n{lines}"));
        }
        questions.pop().ok_or_else(|| usage!("run {} has no such question waiting", run.id))
    }

    fn list(&self, store: &Store, console: &mut dyn Console) -> Result<()> {
        let runs = match &self.run {
            Some(run) => {
                let hint = format!(
                    "To answer, name the run first: {} answer <run> <answer>",
                    command_prefix()
                );
                vec![store.find_asking(Some(run)).map_err(|error| usage!("{error:#}\n{hint}"))?]
            }
            None => store.live()?,
        };
        if self.json.json {
            let records = runs.iter().map(|run| crate::views::record::questions(store, run));
            return console.show_json(&records.collect::<Result<Vec<_>>>()?.concat().into());
        }
        let texts = runs.iter().map(|run| Ok(lines(run, &store.questions(run)?)));
        let text = texts.collect::<Result<String>>()?;
        console.show(if text.is_empty() { "No question is waiting." } else { &text })
    }
}

fn lines(run: &Run, questions: &[(CallId, Question)]) -> String {
    let line = |(id, question): &(CallId, Question)| {
        format!(
            "{} asks: {} ({})\n  {}\n",
            safe_line(&run.workflow),
            safe_line(&question.text),
            safe_line(&question.expectation()),
            run.answer_command(*id, question),
        )
    };
    questions.iter().map(line).collect()
}

/// Keeps a secret off the screen, and out of the shell's history and the list of processes.
fn read_unseen(question: &Question) -> Result<String> {
    use nix::sys::termios::{LocalFlags, SetArg, tcgetattr, tcsetattr};

    let mut stdin = io::stdin();
    let text = if stdin.is_terminal() {
        let original = tcgetattr(&stdin)?;
        let mut quiet = original.clone();
        quiet.local_flags.remove(LocalFlags::ECHO);
        tcsetattr(&stdin, SetArg::TCSANOW, &quiet)?;
        terminal::note(&question.text);
        let line = io::stdin().lines().next().transpose();
        tcsetattr(&stdin, SetArg::TCSANOW, &original)?;
        line?.ok_or_else(|| usage!("no answer was typed"))?
    } else {
        let mut bytes = Vec::new();
        stdin.read_to_end(&mut bytes).context("cannot read standard input")?;
        decode_text(&bytes, "stdin")?
    };
    Ok(text.trim_end_matches(['\r', '\n']).to_owned())
}
