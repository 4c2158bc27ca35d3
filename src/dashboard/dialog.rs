//! What takes the keys until it is settled: help, the filter, confirmations, prompts and pickers.

use crossterm::event::{KeyCode, KeyEvent};

use super::deeds::{Deed, Purpose};
use super::field::Field;
use super::keys;
use super::list::Motion;

pub enum Dialog {
    Help,
    Filter(Field),
    Ask(Box<Ask>),
}

pub struct Ask {
    pub title: String,
    pub body: String,
    pub reply: Reply,
}

pub enum Reply {
    /// Any key closes it.
    None,
    /// Only `y` confirms, so that one Enter too many neither spends nor deletes.
    Confirm(Deed),
    Type(Entry),
    Pick {
        choices: Vec<(String, Deed)>,
        selected: usize,
    },
}

pub struct Entry {
    pub field: Field,
    pub purpose: Purpose,
    pub placeholder: String,
    pub is_secret: bool,
    /// Why what was typed was refused.
    pub error: Option<String>,
}

impl Entry {
    pub fn new(text: impl Into<String>, purpose: Purpose) -> Self {
        Self {
            field: Field::new(text),
            purpose,
            placeholder: String::new(),
            is_secret: false,
            error: None,
        }
    }
}

pub enum Outcome {
    Open,
    Dismissed,
    Submitted,
}

impl Dialog {
    pub fn ask(title: impl Into<String>, body: impl Into<String>, reply: Reply) -> Self {
        Self::Ask(Box::new(Ask { title: title.into(), body: body.into(), reply }))
    }

    pub fn press(&mut self, key: KeyEvent) -> Outcome {
        if let Some(field) = self.field() {
            match key.code {
                KeyCode::Esc => return Outcome::Dismissed,
                KeyCode::Enter => return Outcome::Submitted,
                _ => field.press(key),
            }
            return Outcome::Open;
        }
        let Self::Ask(ask) = self else { return Outcome::Dismissed };
        let motion = match (&ask.reply, keys::name(key).as_str()) {
            (Reply::None, _) | (_, "Esc" | "q") | (Reply::Confirm(_), "n" | "N") => {
                return Outcome::Dismissed;
            }
            (Reply::Confirm(_), "y" | "Y") | (Reply::Pick { .. }, "Enter") => {
                return Outcome::Submitted;
            }
            (_, "↑" | "k") => Motion::By(-1),
            (_, "↓" | "j") => Motion::By(1),
            (_, "PgUp") => Motion::Pages(-1),
            (_, "PgDn") => Motion::Pages(1),
            (_, "Home") => Motion::First,
            (_, "End" | "G") => Motion::Last,
            _ => return Outcome::Open,
        };
        self.go(motion);
        Outcome::Open
    }

    pub fn go(&mut self, motion: Motion) {
        if let Self::Ask(ask) = self
            && let Reply::Pick { choices, selected } = &mut ask.reply
        {
            *selected = motion.apply(*selected, 10, choices.len().saturating_sub(1));
        }
    }

    pub fn field(&mut self) -> Option<&mut Field> {
        match self {
            Self::Help => None,
            Self::Filter(field) => Some(field),
            Self::Ask(ask) => match &mut ask.reply {
                Reply::Type(entry) => Some(&mut entry.field),
                Reply::None | Reply::Confirm(_) | Reply::Pick { .. } => None,
            },
        }
    }
}
