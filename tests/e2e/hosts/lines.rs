//! A program that is spoken to in lines of JSON.
#![allow(dead_code)]

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::Value;

pub struct Lines {
    child: Child,
    incoming: Receiver<Value>,
    /// All that has been read so far.
    pub heard: Vec<Value>,
}

impl Lines {
    pub fn start(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (sender, incoming) = mpsc::channel();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
        std::thread::spawn(move || {
            lines.for_each(|line| drop(sender.send(serde_json::from_str(&line).expect(&line))));
        });
        Self { child, incoming, heard: Vec::new() }
    }

    pub fn send(&mut self, value: Value) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{value}").unwrap();
    }

    /// Reads on until a line fits. The deadline only keeps a fault from hanging.
    #[track_caller]
    pub fn until(&mut self, fits: impl Fn(&Value) -> bool) -> Value {
        let deadline = std::time::Instant::now() + Duration::from_secs(90);
        loop {
            let patience = deadline.saturating_duration_since(std::time::Instant::now());
            let Ok(line) = self.incoming.recv_timeout(patience) else {
                panic!("no line fitted, of {:#}", Value::from(self.heard.clone()));
            };
            self.heard.push(line.clone());
            if fits(&line) {
                return line;
            }
        }
    }

    #[track_caller]
    pub fn next_of(&mut self, kind: &str) -> Value {
        self.until(|line| line["type"] == kind)
    }

    pub fn terminate(&self) {
        let pid = nix::unistd::Pid::from_raw(self.child.id() as i32);
        nix::sys::signal::kill(pid, nix::sys::signal::SIGTERM).unwrap();
    }

    /// Closes its stdin, waits for its end, and gives all that it said.
    pub fn hang_up(&mut self) -> &[Value] {
        self.child.wait().unwrap();
        self.heard.extend(self.incoming.iter());
        &self.heard
    }
}

impl Drop for Lines {
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}
