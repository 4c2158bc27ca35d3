//! The questions that wait for a person.

mod prompt;
pub mod question;
mod replies;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::Value;

use self::prompt::Prompt;
use self::replies::Replies;
use super::Watcher;
use crate::engine::protocol::Ended;
use crate::model::{CallId, Question};
use crate::project::Project;

/// Who can answer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Audience {
    #[default]
    Nobody,
    /// Someone in another process: `moonflow answer`, the dashboard or a host.
    Remote,
    /// Someone at this process's terminal, as well.
    Terminal,
}

pub struct Questions {
    audience: Audience,
    run_id: String,
    waiting: BTreeMap<CallId, Waiting>,
    replies: Replies,
    /// The terminal asks one question at a time.
    prompt: Option<Prompt>,
}

struct Waiting {
    question: Question,
    deadline: Option<Instant>,
}

impl Questions {
    pub fn new(audience: Audience, project: &Project, run_id: &str, run_dir: &Path) -> Self {
        let replies = Replies::new(project, run_id, run_dir);
        Self { audience, run_id: run_id.into(), waiting: BTreeMap::new(), replies, prompt: None }
    }

    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    /// Gives a line for the log that says how to answer, or else the call's end.
    pub fn pose(&mut self, call: CallId, question: Question) -> Result<Option<String>, Box<Ended>> {
        if self.audience == Audience::Nobody {
            return Err(question::unattended(&question).into());
        }
        self.replies.expect(&question).map_err(|error| Ended::of(Err(error)))?;
        let notice = (self.audience == Audience::Remote).then(|| {
            let (text, expected) = (&question.text, question.expectation());
            format!(
                "waiting: {text} ({expected}). Reply with: {} answer {} <answer>",
                crate::project::settings::command_prefix(),
                self.run_id
            )
        });
        let deadline = question
            .timeout_ms
            .and_then(|ms| Instant::now().checked_add(Duration::from_millis(ms)));
        self.waiting.insert(call, Waiting { question, deadline });
        Ok(notice)
    }

    /// Whether it was waiting.
    pub fn withdraw(&mut self, call: CallId, watcher: &mut dyn Watcher) -> bool {
        self.take(call, watcher).is_some()
    }

    /// The questions that have been answered or have timed out.
    pub fn poll(&mut self, watcher: &mut dyn Watcher) -> Vec<(CallId, Ended)> {
        let mut answers = self.replies.collect(self.waiting.keys().copied());
        answers.extend(self.prompt.as_mut().and_then(Prompt::poll));
        let is_late = |waiting: &Waiting| waiting.deadline.is_some_and(|at| at <= Instant::now());
        answers.extend(
            self.waiting.iter().filter(|(_, it)| is_late(it)).map(|(call, _)| (*call, Value::Null)),
        );
        let ended = (answers.into_iter())
            .filter_map(|(call, answer)| {
                Some((call, question::answered(&self.take(call, watcher)?, answer)))
            })
            .collect();
        if self.audience == Audience::Terminal
            && self.prompt.is_none()
            && let Some((call, next)) = self.waiting.first_key_value()
        {
            watcher.hold(true);
            self.prompt = Some(Prompt::open(*call, next.question.clone()));
        }
        ended
    }

    fn take(&mut self, call: CallId, watcher: &mut dyn Watcher) -> Option<Question> {
        if self.prompt.take_if(|prompt| prompt.call == call).is_some() {
            watcher.hold(false);
        }
        self.waiting.remove(&call).map(|waiting| waiting.question)
    }
}
