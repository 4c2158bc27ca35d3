//! What the stand-in agent was asked, and how to steer it. Its directives are listed in
//! `tests/stand_in/main.rs`.

use std::fs;
use std::path::PathBuf;

use super::Sandbox;

#[derive(Debug, serde::Deserialize)]
pub struct Launch {
    pub pid: i32,
    pub prompt: String,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    pub depth: Option<String>,
}

impl Launch {
    /// The value after the first `name`.
    pub fn option(&self, name: &str) -> Option<&str> {
        self.args.iter().skip_while(|argument| *argument != name).nth(1).map(String::as_str)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.args.iter().any(|argument| argument == flag)
    }
}

impl Sandbox {
    /// Every launch of the stand-in so far, oldest first.
    pub fn launches(&self) -> Vec<Launch> {
        let log = fs::read(self.outside("home/stand-in.jsonl")).unwrap_or_default();
        // The last line may be only half written.
        serde_json::Deserializer::from_slice(&log).into_iter().map_while(Result::ok).collect()
    }

    pub fn prompts(&self) -> Vec<String> {
        self.launches().into_iter().map(|launch| launch.prompt).collect()
    }

    /// Gives directives to the prompts that hold some text, in place of any earlier rules.
    pub fn steer(&self, rules: &[(&str, &str)]) {
        let lines: String =
            rules.iter().map(|(text, given)| format!("{text} => {given}\n")).collect();
        fs::write(self.outside("home/stand-in.rules"), lines).unwrap();
    }
}

/// A zombie has stopped, though a container may never reap it.
pub fn is_running(pid: i32) -> bool {
    let zombie =
        fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|it| it.contains(") Z "));
    !zombie && nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), None).is_ok()
}
