//! A program in a real terminal, and the screen that a user would see.
#![allow(dead_code)]

use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use nix::sys::termios::LocalFlags;
use portable_pty::{Child, CommandBuilder, ExitStatus, MasterPty, PtySize, native_pty_system};

use crate::support::wait_until;

struct Output {
    parser: vt100::Parser,
    bytes: Vec<u8>,
}

pub struct Pty {
    master: Box<dyn MasterPty + Send>,
    child: Box<dyn Child + Send + Sync>,
    input: Box<dyn Write + Send>,
    output: Arc<(Mutex<Output>, Condvar)>,
}

impl Pty {
    pub fn start(command: &Command, (cols, rows): (u16, u16)) -> Self {
        let pair =
            native_pty_system().openpty(PtySize { cols, rows, ..PtySize::default() }).unwrap();
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(command.get_current_dir().unwrap());
        builder.env_clear();
        builder.env("TERM", "xterm-256color");
        command.get_envs().for_each(|(name, value)| builder.env(name, value.unwrap()));
        let child = pair.slave.spawn_command(builder).unwrap();
        let output = Output { parser: vt100::Parser::new(rows, cols, 0), bytes: Vec::new() };
        let output = Arc::new((Mutex::new(output), Condvar::new()));
        let (mut reader, shared) = (pair.master.try_clone_reader().unwrap(), output.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                let mut output = shared.0.lock().unwrap();
                output.parser.process(&buffer[..length]);
                output.bytes.extend(&buffer[..length]);
                shared.1.notify_all();
            }
        });
        Self { input: pair.master.take_writer().unwrap(), master: pair.master, child, output }
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.input.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// The deadline only keeps a fault from hanging.
    #[track_caller]
    fn wait_for(&mut self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) -> &mut Self {
        let (output, changed) = &*self.output;
        let is_waiting = |output: &mut Output| !holds(output.parser.screen());
        let timed_out = changed
            .wait_timeout_while(output.lock().unwrap(), Duration::from_secs(90), is_waiting)
            .unwrap()
            .1
            .timed_out();
        assert!(!timed_out, "gave up waiting for {what} on:\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        self.wait_for(text, |screen| screen.contents().contains(text))
    }

    pub fn text(&self) -> String {
        self.output.0.lock().unwrap().parser.screen().contents()
    }

    /// All that the program has written.
    pub fn written(&self) -> String {
        String::from_utf8_lossy(&self.output.0.lock().unwrap().bytes).into_owned()
    }

    pub fn ends(&mut self) -> ExitStatus {
        wait_until("the program ends", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }

    #[track_caller]
    pub fn is_restored(&mut self) {
        self.wait_for("a restored terminal", |screen| {
            let has_mouse = screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
            !(screen.alternate_screen()
                || screen.hide_cursor()
                || screen.bracketed_paste()
                || has_mouse)
        });
        let flags = self.master.get_termios().unwrap().local_flags.bits();
        assert!(
            LocalFlags::from_bits_truncate(flags).contains(LocalFlags::ICANON | LocalFlags::ECHO)
        );
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = self.child.kill();
        }
    }
}
