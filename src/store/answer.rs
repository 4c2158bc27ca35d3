//! A person's answers to a run's questions.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};

use anyhow::{Context, Result, ensure};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use serde_json::{Value, json};

use super::{Run, Store, ambiguous};
use crate::model::{CallId, Question, QuestionKind};
use crate::project::layout;
use crate::usage;

impl Question {
    /// The answer that typed text stands for. A choice may be given by its number.
    pub fn parse_answer(&self, text: &str) -> Result<Value> {
        let word = text.trim().to_lowercase();
        match self.kind {
            QuestionKind::Input => Ok(text.into()),
            QuestionKind::Confirm => match word.as_str() {
                "y" | "yes" | "true" => Ok(true.into()),
                "n" | "no" | "false" => Ok(false.into()),
                _ => Err(self.unfit()),
            },
            QuestionKind::Select => {
                let exact = self.choices.iter().find(|choice| *choice == text);
                let loose = || self.choices.iter().find(|choice| choice.to_lowercase() == word);
                let numbered = || self.choices.get(word.parse::<usize>().ok()?.checked_sub(1)?);
                let choice = exact.or_else(loose).or_else(numbered).ok_or_else(|| self.unfit())?;
                Ok(choice.as_str().into())
            }
        }
    }

    /// What may be answered, in words.
    pub fn expectation(&self) -> String {
        match self.kind {
            QuestionKind::Input => "text".to_owned(),
            QuestionKind::Confirm => "yes or no".to_owned(),
            QuestionKind::Select => format!("one of: {}", self.choices.join(", ")),
        }
    }

    pub fn accepts(&self, answer: &Value) -> bool {
        match (self.kind, answer) {
            (_, Value::Null)
            | (QuestionKind::Input, Value::String(_))
            | (QuestionKind::Confirm, Value::Bool(_)) => true,
            (QuestionKind::Select, Value::String(choice)) => self.choices.contains(choice),
            _ => false,
        }
    }

    fn unfit(&self) -> anyhow::Error {
        usage!("the answer must be {}", self.expectation())
    }
}

impl Store {
    /// The questions that wait for an answer, oldest first, each with its call's id.
    pub fn questions(&self, run: &Run) -> Result<Vec<(CallId, Question)>> {
        let unanswered = "state = 'waiting' AND NOT EXISTS (SELECT 1 FROM call_values v
                          WHERE (v.id, v.part) = (calls.id, 'answer'))";
        let calls = self.calls_where(run, unanswered)?.into_iter();
        let current = calls.filter(|call| call.asked_in == run.attempt);
        Ok(current.filter_map(|call| Some((call.id, *call.question?))).collect())
    }

    /// As [`Self::find`], but no reference means the one live run that is asking something.
    pub fn find_asking(&self, reference: Option<&str>) -> Result<Run> {
        let mut asking = self.live()?;
        asking.retain(|run| run.totals.waiting_questions > 0);
        asking.retain(|run| reference.is_none_or(|name| run.workflow == name));
        if asking.len() > 1 {
            return Err(ambiguous("several runs are waiting for an answer", &asking));
        }
        asking.pop().map_or_else(|| self.find(reference), Ok)
    }

    /// Answers a question; `null` dismisses it. A run that is not live gets it when it resumes.
    pub fn answer(&self, run: &Run, call: CallId, answer: &Value) -> Result<()> {
        let closed = || usage!("question {call} of run {} is not waiting for an answer", run.id);
        let mut questions = self.questions(run)?.into_iter();
        let (_, question) = questions.find(|(id, _)| *id == call).ok_or_else(closed)?;
        if !question.accepts(answer) {
            return Err(question.unfit());
        }
        if question.secret {
            return send_secret(run, call, answer);
        }
        // Of two people answering at once, the first wins and the second is told.
        let sql = "INSERT INTO call_values SELECT id, 'answer', ?2, ?3 FROM calls
                   WHERE id = ?1 AND state = 'waiting' AND NOT EXISTS
                       (SELECT 1 FROM call_values WHERE id = ?1 AND part = 'answer')";
        let added = self.with_journal(&run.private_dir, |journal| {
            Ok(journal.execute(sql, (call, run.attempt, answer.to_string()))?)
        })?;
        if added == 0 { Err(closed()) } else { Ok(()) }
    }
}

fn send_secret(run: &Run, call: CallId, answer: &Value) -> Result<()> {
    if !run.is_live() {
        return Err(usage!("a secret is never stored, so resume run {} before answering", run.id));
    }
    let send = || {
        // Without the flag, opening would wait forever if the run has just died.
        let mut pipe = File::options()
            .write(true)
            .custom_flags(OFlag::O_NONBLOCK.bits())
            .open(run.private_dir.join(layout::ANSWERS_PIPE))?;
        ensure!(pipe.metadata()?.file_type().is_fifo(), "{} is not a pipe", layout::ANSWERS_PIPE);
        fcntl(&pipe, FcntlArg::F_SETFL(OFlag::empty()))?;
        Ok(pipe.write_all(format!("{}\n", json!({ "call": call, "answer": answer })).as_bytes())?)
    };
    send().with_context(|| format!("cannot hand the answer to run {}", run.id))
}
