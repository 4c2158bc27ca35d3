//! The dashboard, driven by keys and drawn into memory.

use std::time::Duration;

use crossterm::event::{Event, KeyCode, KeyEvent};
use moonflow::dashboard::{App, Options};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use unicode_width::UnicodeWidthStr;

use super::fixture::{NOW, Stage};

pub struct Screen {
    pub app: App,
    terminal: Terminal<TestBackend>,
}

impl Screen {
    pub fn open(stage: &Stage, options: Options) -> Self {
        let app = App::new(stage.project(), options, NOW).unwrap();
        let mut screen = Self { app, terminal: Terminal::new(TestBackend::new(80, 24)).unwrap() };
        screen.settle();
        screen
    }

    pub fn of(stage: &Stage) -> Self {
        Self::open(stage, Options::default())
    }

    pub fn resize(&mut self, width: u16, height: u16) -> &mut Self {
        self.terminal.backend_mut().resize(width, height);
        self.settle()
    }

    pub fn refresh(&mut self) -> &mut Self {
        self.app.refresh(NOW);
        self.settle()
    }

    pub fn send(&mut self, event: Event) -> &mut Self {
        self.app.handle(event);
        self.settle()
    }

    /// Names of keys, or text to type, between spaces.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        use KeyCode::*;
        let named = [
            Enter, Esc, Tab, BackTab, Up, Down, Left, Right, Home, End, PageUp, PageDown, Backspace,
        ];
        for word in keys.split_whitespace() {
            let key = named.iter().find(|key| format!("{key:?}") == word);
            for code in key.map_or_else(|| word.chars().map(Char).collect(), |key| vec![*key]) {
                self.send(Event::Key(KeyEvent::from(code)));
            }
        }
        self
    }

    fn settle(&mut self) -> &mut Self {
        loop {
            // Unlike a terminal, the buffer keeps what a wide character has covered.
            self.terminal.clear().unwrap();
            self.terminal.draw(|frame| self.app.draw(frame)).unwrap();
            if !self.app.catch_up(Duration::from_millis(5)) && !self.app.is_waiting() {
                return self;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    pub fn text(&self) -> String {
        let buffer = self.terminal.backend().buffer();
        let row = |cells: &[ratatui::buffer::Cell]| {
            let (mut text, mut column) = (String::new(), 0);
            while let Some(cell) = cells.get(column) {
                text += cell.symbol();
                column += cell.symbol().width().max(1);
            }
            text.trim_end().to_owned() + "\n"
        };
        buffer.content.chunks(usize::from(buffer.area.width).max(1)).map(row).collect()
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        assert!(self.text().contains(text), "no {text:?} on:\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn lacks(&mut self, text: &str) -> &mut Self {
        assert!(!self.text().contains(text), "{text:?} on:\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn selects(&mut self, text: &str) -> &mut Self {
        let screen = self.text();
        assert!(
            screen.lines().any(|line| line.contains('▌') && line.contains(text)),
            "{text:?} is not selected on:\n{screen}"
        );
        self
    }
}
