//! Writes that a crash or a full disk cannot turn into lost or doubled data.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

/// Gives `path` the content `bytes`, and says whether that changed it. An existing file keeps its
/// old content if this fails.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<bool> {
    let is_new = !path.exists();
    let mut file = open(path)?;
    let metadata = file.metadata()?;
    let Some(parent) = path.parent().filter(|_| !is_new) else {
        return write_durably(&mut file, bytes).map(|()| true);
    };
    if metadata.len() == bytes.len() as u64 && fs::read(path)? == bytes {
        return Ok(false);
    }
    let mut staged = tempfile::NamedTempFile::new_in(parent)?;
    staged.as_file().set_permissions(metadata.permissions())?;
    write_durably(staged.as_file_mut(), bytes)?;
    staged.persist(path)?;
    Ok(true)
}

pub fn append(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write_durably(&mut open(path)?, bytes)
}

/// Appends whatever part of `bytes` an append begun at `offset` has not yet written.
pub fn finish_append(path: &Path, offset: u64, bytes: &[u8]) -> io::Result<()> {
    let mut file = open(path)?;
    let mut since = Vec::new();
    file.seek(SeekFrom::Start(offset))?;
    file.read_to_end(&mut since)?;
    write_durably(&mut file, unwritten(&since, bytes))
}

/// What of `bytes` is missing from `since`, in which others may have written too.
pub fn unwritten<'a>(since: &[u8], bytes: &'a [u8]) -> &'a [u8] {
    match bytes.strip_prefix(since) {
        Some(rest) => rest,
        None if memchr::memmem::find(since, bytes).is_some() => &[],
        None => bytes,
    }
}

pub fn length(path: &Path) -> io::Result<u64> {
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(0),
        metadata => Ok(metadata?.len()),
    }
}

fn open(path: &Path) -> io::Result<File> {
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    File::options().read(true).append(true).create(true).open(path)
}

/// The journal is about to say that this write happened, and a resume will believe it.
fn write_durably(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    file.write_all(bytes)?;
    file.sync_data()
}
