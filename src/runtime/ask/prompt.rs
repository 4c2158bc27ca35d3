//! A question at the terminal. It never blocks, so that other branches go on and it can be withdrawn.

use std::io::{Write, stderr, stdin};
use std::os::fd::AsFd;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::termios::{FlushArg, LocalFlags, SetArg, Termios, tcflush, tcgetattr, tcsetattr};
use serde_json::Value;

use crate::model::{CallId, Question, QuestionKind};
use crate::project::terminal::{note, safe_line};

pub struct Prompt {
    pub call: CallId,
    question: Question,
    /// The terminal as it was before a secret turned its echo off.
    echoing: Option<Termios>,
}

impl Prompt {
    pub fn open(call: CallId, question: Question) -> Self {
        // What was typed before the question was shown is no answer to it.
        tcflush(stdin(), FlushArg::TCIFLUSH).ok();
        let echoing = if question.secret { tcgetattr(stdin()).ok() } else { None };
        if let Some(mut silent) = echoing.clone() {
            silent.local_flags.remove(LocalFlags::ECHO);
            tcsetattr(stdin(), SetArg::TCSANOW, &silent).ok();
        }
        note(format_args!("? {}", question.text));
        question.placeholder.iter().for_each(|hint| note(format_args!("  {hint}")));
        for (index, choice) in question.choices.iter().enumerate() {
            note(format_args!("  {}. {}", index + 1, safe_line(choice)));
        }
        let prompt = Self { call, question, echoing };
        prompt.invite();
        prompt
    }

    fn invite(&self) {
        let hint = match (self.question.kind, &self.question.default) {
            (QuestionKind::Confirm, Some(Value::Bool(true))) => "[Y/n] ".into(),
            (QuestionKind::Confirm, Some(_)) => "[y/N] ".into(),
            (QuestionKind::Confirm, None) => "[y/n] ".into(),
            (_, Some(Value::String(default))) if !self.question.secret => {
                format!("[{}] ", safe_line(default))
            }
            _ => String::new(),
        };
        write!(stderr(), "{hint}> ").ok();
    }

    /// The answer, once a line has been typed that is one. The end of input dismisses it.
    pub fn poll(&mut self) -> Option<(CallId, Value)> {
        let input = stdin();
        let mut watched = [PollFd::new(input.as_fd(), PollFlags::POLLIN)];
        poll(&mut watched, PollTimeout::ZERO).ok().filter(|&ready| ready > 0)?;
        let mut line = String::new();
        if input.read_line(&mut line).unwrap_or(0) == 0 {
            return Some((self.call, Value::Null));
        }
        let typed = line.trim_end_matches(['\r', '\n']);
        let default = if typed.is_empty() { self.question.default.clone() } else { None };
        match default.map_or_else(|| self.question.parse_answer(typed), Ok) {
            Ok(answer) => Some((self.call, answer)),
            Err(problem) => {
                note(problem);
                self.invite();
                None
            }
        }
    }
}

impl Drop for Prompt {
    fn drop(&mut self) {
        if let Some(echoing) = &self.echoing {
            tcsetattr(stdin(), SetArg::TCSANOW, echoing).ok();
        }
        note("");
    }
}
