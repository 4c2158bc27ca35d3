//! A child's output, cut into lines and logged.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::process::Secrets;
use crate::project::private;

/// The longest line that is held.
pub const LINE_LIMIT: usize = 64 << 20;
/// The most that one try adds to one log, so that a flood cannot fill the disk.
const LOG_LIMIT: usize = 256 << 20;

/// Holds the start of a line until its end arrives.
#[derive(Default)]
pub struct Lines {
    unfinished: Vec<u8>,
}

impl Lines {
    /// The lines that `bytes` complete, as one block.
    pub fn complete(&mut self, bytes: &[u8]) -> Vec<u8> {
        let end = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
        let mut block = if end == 0 { Vec::new() } else { self.rest() };
        block.extend(&bytes[..end]);
        self.unfinished.extend(&bytes[end..]);
        block
    }

    pub fn rest(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.unfinished)
    }

    pub fn overflowed(&self) -> bool {
        self.unfinished.len() > LINE_LIMIT
    }
}

pub struct Log<'a> {
    path: Option<&'a Path>,
    file: Option<File>,
    secrets: &'a Secrets,
    written: usize,
    trouble: Option<String>,
}

impl<'a> Log<'a> {
    pub fn new(path: Option<&'a Path>, secrets: &'a Secrets) -> Self {
        Self { path, file: None, secrets, written: 0, trouble: None }
    }

    /// Takes whole lines, since a secret cut in two would not be masked.
    pub fn append(&mut self, lines: &[u8]) {
        if !lines.is_empty()
            && let Some(path) = self.path
            && let Err(error) = self.write(path, lines)
        {
            self.trouble = Some(format!("{} is incomplete: {error}", path.display()));
            self.path = None;
        }
    }

    fn write(&mut self, path: &Path, lines: &[u8]) -> io::Result<()> {
        self.written += lines.len();
        if self.written > LOG_LIMIT {
            return Err(io::Error::other(format!("the stream passed {} MB", LOG_LIMIT >> 20)));
        }
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(private::append(path)?),
        };
        file.write_all(&self.secrets.mask_bytes(lines))
    }

    /// Says why the log is incomplete, if it is. That is no reason to lose a paid answer.
    pub fn close(self) -> Option<String> {
        let (Some(path), Some(file)) = (self.path, self.file) else { return self.trouble };
        let error = restore_if_deleted(file, path).err()?;
        Some(format!("{} was deleted: {error}", path.display()))
    }
}

/// `git clean` may delete a log before the store has given it a second name.
fn restore_if_deleted(mut file: File, path: &Path) -> io::Result<()> {
    if file.metadata()?.nlink() == 0 {
        file.rewind()?;
        io::copy(&mut file, &mut private::append(path)?)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_split_between_reads_is_masked() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        let secrets = Secrets::default();
        secrets.add("hunter2");
        let (mut lines, mut log) = (Lines::default(), Log::new(Some(&path), &secrets));
        for read in ["one\nkey hun", "te", "r2\nlast"] {
            log.append(&lines.complete(read.as_bytes()));
        }
        log.append(&lines.rest());
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "one\nkey [secret]\nlast");
    }
}
