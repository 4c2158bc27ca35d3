//! Writes that a crash or a full disk cannot turn into lost or doubled data.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

/// A script could not hold a larger file.
const LARGEST_READ: u64 = 256 << 20;

/// Gives `path` the content `bytes`. An existing file keeps its old content if this fails.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let is_new = !path.exists();
    let mut file = open(path)?;
    let metadata = file.metadata()?;
    let (Some(parent), false) = (path.parent(), is_new) else {
        return write_durably(&mut file, bytes);
    };
    if metadata.len() == bytes.len() as u64 && fs::read(path)? == bytes {
        return Ok(());
    }
    let mut staged = tempfile::NamedTempFile::with_prefix_in(super::staging::prefix(), parent)?;
    staged.as_file().set_permissions(metadata.permissions())?;
    write_durably(staged.as_file_mut(), bytes)?;
    staged.persist(path)?;
    Ok(())
}

pub fn append(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write_durably(&mut open(path)?, bytes)
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    if regular_length(path)? > LARGEST_READ {
        return Err(io::Error::other(format!("it is over {} MiB", LARGEST_READ >> 20)));
    }
    fs::read(path)
}

fn length(path: &Path) -> io::Result<u64> {
    match regular_length(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(0),
        length => length,
    }
}

/// A pipe or a device could block for ever, and a call on a file cannot be stopped.
fn regular_length(path: &Path) -> io::Result<u64> {
    match fs::metadata(path)? {
        found if found.is_file() => Ok(found.len()),
        found if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        _ => Err(io::Error::other("it is not a regular file")),
    }
}

fn open(path: &Path) -> io::Result<File> {
    if let (0, Some(parent)) = (length(path)?, path.parent()) {
        fs::create_dir_all(parent)?;
    }
    File::options().read(true).append(true).create(true).open(path)
}

/// The journal is about to say that this write happened, or did not, and a resume will believe it.
fn write_durably(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    let length = file.metadata()?.len();
    let written = file.write_all(bytes).and_then(|()| file.sync_data());
    written.or_else(|error| file.set_len(length).and(Err(error)))
}
