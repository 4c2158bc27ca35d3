//! What takes the keys until it is settled: help, the filter, confirmations, prompts and pickers.

use crossterm::event::{Event, KeyCode, KeyEvent};
use tui_input::backend::crossterm::EventHandler;

use super::keys;
use super::list::Motion;
use super::tasks::{Purpose, Task};
use tui_input::Input;

pub enum Dialog {
    Help,
    Filter(Input),
    Ask(Box<Ask>),
}

pub struct Ask {
    pub title: String,
    pub body: String,
    pub reply: Reply,
    /// The body's first visible row, how many are visible and how many are not, as last drawn.
    pub top: usize,
    pub shown: usize,
    pub hidden: usize,
}

pub enum Reply {
    /// Any key closes it.
    None,
    /// Only `y` confirms, so that one Enter too many neither spends nor deletes.
    Confirm(Box<Task>),
    Type(Box<Entry>),
    Pick {
        choices: Vec<(String, Task)>,
        selected: usize,
    },
}

pub struct Entry {
    pub field: Input,
    pub purpose: Purpose,
    pub placeholder: String,
    pub is_secret: bool,
    /// Why what was typed was refused.
    pub error: Option<String>,
}

impl Entry {
    pub fn new(text: impl Into<String>, purpose: Purpose) -> Self {
        Self {
            field: Input::new(text.into()),
            purpose,
            placeholder: String::new(),
            is_secret: false,
            error: None,
        }
    }
}

pub enum DialogState {
    Open,
    Dismissed,
    Submitted,
}

impl Dialog {
    pub fn ask(title: impl Into<String>, body: impl Into<String>, reply: Reply) -> Self {
        let (title, body) = (title.into(), body.into());
        Self::Ask(Box::new(Ask { title, body, reply, top: 0, shown: 0, hidden: 0 }))
    }

    pub fn press(&mut self, key: KeyEvent) -> DialogState {
        if let Some(motion) = self.scrolling(key) {
            self.scroll(motion);
            return DialogState::Open;
        }
        if let Some(field) = self.field() {
            match key.code {
                KeyCode::Esc => return DialogState::Dismissed,
                KeyCode::Enter => return DialogState::Submitted,
                _ => drop(field.handle_event(&Event::Key(key))),
            }
            return DialogState::Open;
        }
        let Self::Ask(ask) = self else { return DialogState::Dismissed };
        let motion = match (&ask.reply, keys::name(key).as_str()) {
            (Reply::None, _) | (_, "Esc" | "q") | (Reply::Confirm(_), "n" | "N") => {
                return DialogState::Dismissed;
            }
            (Reply::Confirm(_), "y" | "Y") | (Reply::Pick { .. }, "Enter") => {
                return DialogState::Submitted;
            }
            (_, "↑" | "k") => Motion::By(-1),
            (_, "↓" | "j") => Motion::By(1),
            (_, "PgUp") => Motion::Pages(-1),
            (_, "PgDn") => Motion::Pages(1),
            (_, "Home") => Motion::First,
            (_, "End" | "G") => Motion::Last,
            _ => return DialogState::Open,
        };
        self.pick(motion);
        DialogState::Open
    }

    /// A body that does not fit takes the page keys, and the arrows unless they pick.
    fn scrolling(&self, key: KeyEvent) -> Option<Motion> {
        let Self::Ask(ask) = self else { return None };
        let is_picking = matches!(ask.reply, Reply::Pick { .. });
        match key.code {
            _ if ask.hidden == 0 => None,
            KeyCode::PageUp => Some(Motion::Pages(-1)),
            KeyCode::PageDown => Some(Motion::Pages(1)),
            KeyCode::Up if !is_picking => Some(Motion::By(-1)),
            KeyCode::Down if !is_picking => Some(Motion::By(1)),
            _ => None,
        }
    }

    /// Moves the body if it does not fit, and else the choice.
    pub fn scroll(&mut self, motion: Motion) {
        match self {
            Self::Ask(ask) if ask.hidden > 0 => {
                ask.top = motion.apply(ask.top, ask.shown.max(1), ask.hidden)
            }
            _ => self.pick(motion),
        }
    }

    fn pick(&mut self, motion: Motion) {
        if let Self::Ask(ask) = self
            && let Reply::Pick { choices, selected } = &mut ask.reply
        {
            *selected = motion.apply(*selected, 10, choices.len().saturating_sub(1));
        }
    }

    pub fn field(&mut self) -> Option<&mut Input> {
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

/// The text on either side of the cursor.
pub fn around_cursor(field: &Input) -> (&str, &str) {
    let text = field.value();
    text.split_at(text.char_indices().nth(field.cursor()).map_or(text.len(), |(at, _)| at))
}

pub fn paste(field: &mut Input, text: &str) {
    let (before, after) = around_cursor(field);
    let before = before.to_owned() + &text.replace("\r\n", "\n").replace('\r', "\n");
    *field = Input::new(format!("{before}{after}")).with_cursor(before.chars().count());
}
