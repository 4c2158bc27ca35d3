//! The names in a run's directory.

use std::path::{Path, PathBuf};

pub const SOURCE: &str = "workflow-source.js";
pub const INPUT: &str = "input.json";
pub const RESULT: &str = "result.json";
pub const SUMMARY: &str = "summary.md";
pub const METRICS_JSON: &str = "metrics.json";
pub const METRICS_MARKDOWN: &str = "metrics.md";
pub const REPORT: &str = "report.html";
pub const AGENTS: &str = "agents";
/// What a background run's process printed.
pub const PROCESS_LOG: &str = "process.log";
pub const PID: &str = "run.pid";
pub const JOURNAL: &str = "journal.db";
pub const LOCK: &str = "run.lock";
/// Carries secret answers, which must never reach the disk.
pub const ANSWERS_PIPE: &str = "answers.pipe";
/// A git directory, from which the scaffolds that edit files roll their changes back.
const SNAPSHOTS: &str = ".snapshots";

/// What a live run, and the runs that its agents start, have launched and spent.
pub const TALLY: &str = ".tally";

const FOR_PEOPLE: [&str; 9] =
    [SOURCE, INPUT, RESULT, SUMMARY, METRICS_JSON, METRICS_MARKDOWN, REPORT, AGENTS, PROCESS_LOG];
const PLUMBING: [&str; 5] = [TALLY, PID, LOCK, ANSWERS_PIPE, SNAPSHOTS];

/// Holds the artifacts whose names the run uses for files of its own.
const SCRIPT_ARTIFACTS: &str = "script-artifacts";

/// Where an artifact of this name goes, from the run's directory.
pub fn artifact_path(name: &Path) -> PathBuf {
    let top = name.iter().find(|part| *part != ".").unwrap_or_default();
    match is_reserved(&top.to_string_lossy()) {
        true => Path::new(SCRIPT_ARTIFACTS).join(name),
        false => name.to_owned(),
    }
}

/// Whether the run keeps a file or folder of this name. Some file systems ignore case.
pub fn is_reserved(top_level_name: &str) -> bool {
    reserved().any(|name| name.eq_ignore_ascii_case(top_level_name))
}

/// Whether this is a journal's file. Even to read one would drop this process's locks on it.
pub fn is_journal(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()?.strip_prefix(JOURNAL));
    matches!(name, Some("" | "-wal" | "-shm")) && path.with_file_name(PID).exists()
}

/// The names of moonflow's own files.
pub fn reserved() -> impl Iterator<Item = &'static str> {
    FOR_PEOPLE.into_iter().chain(PLUMBING)
}

#[derive(Debug, Clone, serde::Serialize)]
pub struct RunFile {
    /// From the run's directory.
    pub path: PathBuf,
    pub bytes: u64,
    /// The script wrote it.
    pub artifact: bool,
}

/// The files worth opening: artifacts first, then moonflow's own, each by name.
pub fn files(run_dir: &Path) -> Vec<RunFile> {
    let walk = ignore::WalkBuilder::new(run_dir)
        .standard_filters(false)
        .filter_entry(|entry| {
            let name = entry.file_name();
            entry.depth() != 1 || !PLUMBING.iter().any(|own| name == *own)
        })
        .build();
    let describe = |entry: ignore::DirEntry| {
        let bytes = entry.metadata().ok().filter(|metadata| metadata.is_file())?.len();
        let path = entry.path().strip_prefix(run_dir).ok()?.to_owned();
        let artifact = !is_reserved(&path.iter().next()?.to_string_lossy());
        Some(RunFile { path, bytes, artifact })
    };
    let mut files: Vec<_> = walk.flatten().filter_map(describe).collect();
    files.sort_by_cached_key(|file| {
        (!file.artifact, file.path.starts_with(AGENTS), file.path.clone())
    });
    files
}
