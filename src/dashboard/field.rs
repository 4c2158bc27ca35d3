//! A line of text being typed.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Debug, Clone, Default)]
pub struct Field {
    /// On either side of the cursor.
    pub before: String,
    pub after: String,
}

impl Field {
    pub fn new(text: impl Into<String>) -> Self {
        Self { before: text.into(), after: String::new() }
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.before, self.after)
    }

    pub fn paste(&mut self, text: &str) {
        self.before += &text.replace("\r\n", "\n").replace('\r', "\n");
    }

    pub fn press(&mut self, key: KeyEvent) {
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Home, _) | (KeyCode::Char('a'), true) => {
                *self = Self { before: String::new(), after: self.text() }
            }
            (KeyCode::End, _) | (KeyCode::Char('e'), true) => *self = Self::new(self.text()),
            (KeyCode::Char('u'), true) => self.before.clear(),
            (KeyCode::Char('k'), true) => self.after.clear(),
            (KeyCode::Char('w'), true) => {
                let start = self.before.trim_end().trim_end_matches(|c: char| !c.is_whitespace());
                self.before.truncate(start.len());
            }
            (KeyCode::Char(c), false) => self.before.push(c),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => drop(self.before.pop()),
            (KeyCode::Delete, _) => drop(self.take_next()),
            (KeyCode::Left, _) => {
                if let Some(c) = self.before.pop() {
                    self.after.insert(0, c);
                }
            }
            (KeyCode::Right, _) => {
                let next = self.take_next();
                self.before.extend(next);
            }
            _ => {}
        }
    }

    fn take_next(&mut self) -> Option<char> {
        (!self.after.is_empty()).then(|| self.after.remove(0))
    }
}
