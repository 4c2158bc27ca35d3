//! Files and folders that only their owner can read. Missing parents are made in the same way.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use anyhow::{Context, Result};

pub const FILE_MODE: u32 = 0o600;
pub const DIR_MODE: u32 = 0o700;

pub fn create_dir(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(DIR_MODE).create(dir)
}

/// Replaces a file in one step, so that neither a reader nor a crash sees half of it.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let write = || -> io::Result<()> {
        let dir = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
        let mut file = within(dir, || tempfile::NamedTempFile::new_in(dir))?;
        file.write_all(content.as_ref())?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Opens a file for reading and for adding to its end, making it if need be.
pub fn append(path: &Path) -> io::Result<File> {
    let dir = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    within(dir, || File::options().read(true).append(true).create(true).mode(FILE_MODE).open(path))
}

/// The folder is nearly always there, so it is made only once it has been missed.
fn within<T>(dir: &Path, create: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match create() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            create_dir(dir).and_then(|()| create())
        }
        created => created,
    }
}
