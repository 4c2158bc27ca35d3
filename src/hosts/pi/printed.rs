//! Collects what a command prints, since this process has no terminal of its own.

use std::fs::File;
use std::io::{self, Seek};
use std::os::fd::AsFd;

use nix::unistd::{dup2_stderr, dup2_stdout};

pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Printed {
    pub fn by<T>(command: impl FnOnce() -> T) -> io::Result<(T, Self)> {
        let old_stdout = io::stdout().as_fd().try_clone_to_owned()?;
        let old_stderr = io::stderr().as_fd().try_clone_to_owned()?;
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        dup2_stdout(&stdout)?;
        dup2_stderr(&stderr)?;
        let result = command();
        dup2_stdout(old_stdout)?;
        dup2_stderr(old_stderr)?;
        Ok((result, Self { stdout: read(stdout)?, stderr: read(stderr)? }))
    }

    pub fn text(&self) -> String {
        format!("{}\n{}", self.stderr.trim(), self.stdout.trim_end()).trim_start().to_owned()
    }
}

fn read(mut file: File) -> io::Result<String> {
    file.rewind()?;
    io::read_to_string(file)
}
