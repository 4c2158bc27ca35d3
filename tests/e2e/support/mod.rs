//! A scratch project in which to run the program, cut off from the machine's own agents and keys.
#![allow(dead_code)]

mod git;
pub mod launches;
pub mod mock;
pub mod real;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const MOONFLOW: &str = env!("CARGO_BIN_EXE_moonflow");

/// The only programs on a sandbox's PATH.
const TOOLS: &str = "bash sh git env cat echo sleep head tail grep sed rm mv mkdir touch ls wc tr yes true false id dirname setsid";

pub struct Sandbox {
    root: TempDir,
    variables: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Finished {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// The stand-in agent program, which `cargo test` builds as an example.
pub fn stand_in() -> PathBuf {
    let path = Path::new(MOONFLOW).with_file_name("examples/stand-in");
    assert!(path.exists(), "build the stand-in first: cargo build --examples");
    path
}

impl Sandbox {
    /// A project with no agent program at all.
    pub fn bare() -> Self {
        let root = tempfile::Builder::new().prefix("moonflow-test-").tempdir().unwrap();
        let sandbox = Self { root, variables: Vec::new() };
        for folder in ["project", "home", "bin", "tmp"] {
            fs::create_dir(sandbox.outside(folder)).unwrap();
        }
        for tool in TOOLS.split(' ') {
            if let Ok(program) = which::which(tool) {
                std::os::unix::fs::symlink(program, sandbox.outside("bin").join(tool)).unwrap();
            }
        }
        sandbox
    }

    /// A project whose agents are the stand-in.
    pub fn new() -> Self {
        Self::bare().with("PI_DYNAMIC_WORKFLOWS_PI_COMMAND", stand_in().to_str().unwrap())
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// A path beside the project: `home`, `bin`, `tmp`, or a new one.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.root.path().canonicalize().unwrap().join(name)
    }

    pub fn project(&self) -> moonflow::project::Project {
        moonflow::project::Project {
            script: None,
            cwd: self.outside("project"),
            start_dir: self.outside("project"),
            trust: moonflow::project::Trust::AsRecorded,
            agent_dir: self.outside("home/.pi/agent"),
            state_dir: self.outside("home/.local/state/moonflow"),
        }
    }

    /// The file of a run's journal.
    pub fn journal(&self, run_id: &str) -> PathBuf {
        let run_dir = self.path(".pi/workflows/runs").join(run_id);
        moonflow::store::private_dir(&self.project(), &run_dir).join("journal.db")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.outside("project").join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn workflow(&self, name: &str, source: &str) {
        self.write(&format!(".pi/workflows/{name}.js"), source);
    }

    /// Any program, in the project and with the sandbox's environment alone.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .current_dir(self.outside("project"))
            .stdin(Stdio::null())
            .env_clear()
            .env("HOME", self.outside("home"))
            .env("PATH", self.outside("bin"))
            .env("TMPDIR", self.outside("tmp"))
            .env("TZ", "UTC")
            .envs(self.variables.iter().cloned());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(MOONFLOW);
        command.args(arguments);
        command
    }

    pub fn moonflow(&self, arguments: &[&str]) -> Finished {
        self.command(arguments).output().unwrap().into()
    }
}

impl From<std::process::Output> for Finished {
    fn from(output: std::process::Output) -> Self {
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Finished {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in stderr:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// Waits for something that another process does. The deadline only keeps a fault from hanging.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
