//! What an agent is told at each try of one call.

use std::fs;
use std::io::{self, Write};

use super::call::AgentCall;
use super::sessions::Sessions;
use crate::agents::{AgentError, AgentReply, AgentRequest, Cause, Session};
use crate::process::Secrets;
use crate::project::private;

const GO_ON: &str = "You were interrupted. Go on with the task from where you stopped, and do not \
    repeat what is done. If a step may have been cut short, check it first. End with your whole \
    answer, even if you have given it before.";
const NO_ANSWER: &str =
    "You ended without an answer. Do not repeat any work. Give your whole answer now, as text.";
/// The prompts and answers of a named session, for a program that keeps no session itself.
const EXCHANGES: &str = "exchanges.txt";

pub struct Conversation {
    session: Session,
    is_named: bool,
    /// All that an agent must be told if it remembers nothing.
    task: String,
    /// What is to be sent until a turn on it has finished.
    message: String,
    is_remembered: bool,
    was_asked_for_an_answer: bool,
    has_edited: bool,
}

impl Conversation {
    pub fn open(call: &AgentCall, sessions: &Sessions) -> io::Result<Self> {
        let session = sessions.start(call.lineage)?;
        let mut task = call.prompt().to_owned();
        if call.has_named_session {
            private::create_dir(session.folder())?;
            if let Ok(exchanges) = fs::read_to_string(session.folder().join(EXCHANGES)) {
                task =
                    format!("<earlier-conversation>\n{exchanges}</earlier-conversation>\n\n{task}");
            }
        }
        let is_remembered = session.is_under_way();
        Ok(Self {
            message: if is_remembered { GO_ON.into() } else { task.clone() },
            session,
            is_named: call.has_named_session,
            task,
            is_remembered,
            was_asked_for_an_answer: false,
            has_edited: false,
        })
    }

    /// Makes the request that of the next try.
    pub fn prepare(&mut self, request: &mut AgentRequest) {
        if let Some(steering) = request.inbox.take() {
            self.task = format!("{}\n\n{steering}", self.task);
            self.message = format!("{}\n\n{steering}", self.message).trim_start().into();
        }
        request.prompt.clone_from(&self.message);
        request.session = Some(self.session.clone());
    }

    /// Takes in the end of a try. Says whether it went well and yet another is needed: for steering
    /// that came too late for it, or for want of an answer. `changed_files` is of any try so far.
    pub fn needs_more(&mut self, request: &AgentRequest, reply: &mut AgentReply) -> bool {
        // Whether a shell did edit is for the engine to tell.
        self.has_edited |= reply.activity.edited || reply.activity.used_shell;
        if reply.is_in_session {
            self.is_remembered = true;
            self.message = GO_ON.into();
        }
        if reply.failure.is_some() {
            return false;
        }
        if self.is_remembered && request.inbox.has_mail() {
            self.message.clear();
            return true;
        }
        if !reply.text.is_empty() {
            return false;
        }
        // An agent that remembers nothing would make its edits a second time.
        if !self.was_asked_for_an_answer && (self.is_remembered || !self.has_edited) {
            self.was_asked_for_an_answer = true;
            self.follow_up(NO_ANSWER, "");
            return true;
        }
        if !self.has_edited {
            reply.failure = Some(AgentError::new(Cause::Empty, "it ended twice without any text"));
            reply.code = 1;
        }
        false
    }

    pub fn ask_for_correction(&mut self, answer: &str, errors: &str) {
        let complaint = format!(
            "Your answer does not satisfy the JSON Schema:\n{errors}\n\n\
             Do not repeat the work or any change that you made. Keep what the answer says, correct \
             these errors, and reply with the corrected JSON value alone."
        );
        self.follow_up(&complaint, answer);
    }

    fn follow_up(&mut self, message: &str, answer: &str) {
        self.message = if self.is_remembered {
            message.into()
        } else {
            format!(
                "{}\n\n---\nYou have already worked on this task, and your answer was:\n\
                 <earlier-answer>\n{answer}\n</earlier-answer>\n\n{message}",
                self.task
            )
        };
    }

    /// Keeps the call's answer for the next of its named session, if the back end has not.
    pub fn close(&self, prompt: &str, answer: &str, secrets: &Secrets) -> io::Result<()> {
        if !self.is_named || self.is_remembered {
            return Ok(());
        }
        let exchange =
            format!("<prompt>\n{prompt}\n</prompt>\n<your-answer>\n{answer}\n</your-answer>\n");
        let mut file = private::append(&self.session.folder().join(EXCHANGES))?;
        file.write_all(secrets.mask(&exchange).as_bytes())
    }
}
