//! Finds the project's root from any folder inside it.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// The nearest folder with `.pi` up to git's root, else git's root, else `start`.
///
/// The search ends below the home directory, whose `.pi` is Pi's own, and below a folder such as
/// `/tmp`, where anyone could have put one.
pub fn find(start: &Path, home: Option<&Path>) -> PathBuf {
    const STICKY: u32 = 0o1000;
    let is_shared =
        |dir: &Path| dir.metadata().is_ok_and(|it| it.permissions().mode() & STICKY != 0);
    let mut candidates = start.ancestors().take_while(|dir| Some(*dir) != home && !is_shared(dir));
    let is_root = |dir: &&Path| dir.join(".pi").is_dir() || dir.join(".git").exists();
    candidates.find(is_root).unwrap_or(start).into()
}
