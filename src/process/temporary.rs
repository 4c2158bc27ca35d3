//! A run's temporary folders, named so that the guardian can find them after a crash.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::{fs, io};

use tempfile::TempDir;

use crate::project::private::DIR_MODE;

/// Sockets are made in them, and a socket's whole path may have about a hundred bytes.
const LONGEST_PARENT: usize = 55;

pub fn create(run_mark: &str) -> io::Result<TempDir> {
    let owner_only = PermissionsExt::from_mode(DIR_MODE);
    tempfile::Builder::new().prefix(&prefix(run_mark)).permissions(owner_only).tempdir_in(parent())
}

pub fn remove_all(run_mark: &str) {
    let prefix = prefix(run_mark);
    for entry in parent().read_dir().into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(&prefix) {
            // What is left goes when the system next clears its temporary files.
            fs::remove_dir_all(entry.path()).ok();
        }
    }
}

fn prefix(run_mark: &str) -> String {
    let random = run_mark.trim_end_matches('/').rsplit('-').next().unwrap_or_default();
    format!("moonflow-{random:.10}-")
}

fn parent() -> PathBuf {
    let usual = std::env::temp_dir();
    if usual.as_os_str().len() <= LONGEST_PARENT { usual } else { "/tmp".into() }
}
