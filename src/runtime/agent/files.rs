//! An agent's files in the run's directory: its transcript, as a page for people, and its raw streams.

use std::fs;
use std::path::{Path, PathBuf};

use crate::agents::LogPaths;
use crate::project::layout;
use crate::project::names::slug;

/// Such as `agents/0007-review-src-main.rs.md`.
pub fn page_path(run_dir: &Path, id: u32, name: &str) -> PathBuf {
    run_dir.join(layout::AGENTS).join(format!("{id:04}-{}.md", slug(name)))
}

pub fn stream_path(page: &Path, stream: &str) -> PathBuf {
    page.with_extension(format!("{stream}.log"))
}

pub fn log_paths(page: &Path) -> LogPaths {
    LogPaths {
        stdout: stream_path(page, "stdout"),
        stderr: stream_path(page, "stderr"),
        transcript: page.into(),
    }
}

/// The `stdout` or `stderr` of all the tries of the call that has this `artifactPath`.
pub fn read_stream(artifact_path: &Path, stream: &str) -> String {
    // A stream on which nothing was written has no file.
    let bytes = fs::read(stream_path(artifact_path, stream)).unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}
