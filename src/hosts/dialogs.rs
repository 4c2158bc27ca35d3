//! Shows runs' questions as the host's dialogs, one at a time.

use std::collections::HashSet;

use anyhow::Result;
use serde_json::Value;

use super::Host;
use super::link::{Level, Message};
use crate::model::{CallId, Question};
use crate::project::terminal::{safe, safe_line};
use crate::store::Run;

#[derive(Default)]
pub struct Dialogs {
    open: Option<Dialog>,
    /// A secret's answer leaves no trace in the store, so its question lingers there for a moment.
    answered: HashSet<Key>,
}

struct Dialog {
    id: u64,
    run: Run,
    call: CallId,
    question: Question,
}

/// A run, its attempt and a call.
type Key = (String, u32, CallId);

fn key(run: &Run, call: CallId) -> Key {
    (run.id.clone(), run.attempt, call)
}

impl Dialogs {
    /// Closes a dialog whose question no longer waits, and opens the next.
    pub fn update(&mut self, host: &Host, runs: &[Run]) -> Result<()> {
        let mut waiting = Vec::new();
        for run in runs.iter().filter(|run| run.is_live() && run.totals.waiting_questions > 0) {
            let questions = host.store.questions(run)?.into_iter();
            waiting.extend(questions.map(|(call, question)| (run, call, question)));
        }
        waiting.retain(|(run, call, _)| !self.answered.contains(&key(run, *call)));
        let still_waits = |open: &Dialog| {
            waiting.iter().any(|(run, call, _)| key(run, *call) == key(&open.run, open.call))
        };
        if let Some(Dialog { id, .. }) = self.open.take_if(|open| !still_waits(open)) {
            host.link.send(Message::Close { id });
        }
        if self.open.is_none()
            && let Some((run, call, question)) = waiting.into_iter().next()
        {
            let id = host.link.post(|id| Message::Ask { id, question: shown(run, &question) });
            self.open = Some(Dialog { id, run: run.clone(), call, question });
        }
        Ok(())
    }

    /// Takes the host's reply, if it is to the open dialog.
    pub fn reply(&mut self, host: &Host, id: u64, reply: &Value) {
        let Some(Dialog { run, call, question, .. }) = self.open.take_if(|open| open.id == id)
        else {
            return;
        };
        let choice = question.choices.iter().find(|choice| *reply == safe_line(choice));
        let answer = choice.map_or_else(|| reply.clone(), |choice| choice.as_str().into());
        match host.store.answer(&run, call, &answer) {
            Ok(()) => drop(self.answered.insert(key(&run, call))),
            Err(error) => host.link.notify(Level::Warning, &format!("{error:#}")),
        }
    }
}

/// A question often quotes an agent, and the host prints it as it is.
fn shown(run: &Run, question: &Question) -> Question {
    Question {
        text: format!("{}: {}", safe_line(&run.workflow), safe(&question.text)),
        choices: question.choices.iter().map(|choice| safe_line(choice)).collect(),
        placeholder: question.placeholder.as_deref().map(|text| safe(text).into_owned()),
        ..question.clone()
    }
}
