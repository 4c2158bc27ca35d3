//! A stand-in for the folder of an agent that always records its sessions there.

use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::project::private;

pub fn usual() -> PathBuf {
    std::env::home_dir().unwrap_or_else(|| "/".into())
}

/// Links to all that `real` holds, but for the names that start with one of `left_out`. So the
/// agent has the person's settings and login, and leaves their history alone.
pub fn mirror(real: &Path, stand_in: &Path, left_out: &[&str]) -> io::Result<()> {
    private::create_dir(stand_in)?;
    for entry in real.read_dir().into_iter().flatten() {
        let name = entry?.file_name();
        if left_out.iter().any(|start| name.to_string_lossy().starts_with(start)) {
            continue;
        }
        link(&real.join(&name), &stand_in.join(&name))?;
    }
    Ok(())
}

/// Another call may have made it already.
pub fn link(target: &Path, place: &Path) -> io::Result<()> {
    place.parent().map_or(Ok(()), private::create_dir)?;
    match symlink(target, place) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        made => made,
    }
}
