//! Which files are most worth reading, for a review that cannot read them all.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use regex::RegexSet;

/// How many of the latest commits show where the work is.
const RECENT_COMMITS: &str = "-300";
/// A file of this size has as much to get wrong as any.
const FULL_SIZE: u64 = 40_000;
/// A larger one is data, or made by a program.
const LARGEST_WRITTEN: u64 = 400_000;

/// What a path says of its file, as a factor of its score.
const HINTS: [(&str, f64); 4] = [
    (
        r"(^|/)(vendor|vendored|third[_-]party|generated|__generated__|dist|fixtures?|testdata|snapshots)/|[._-](min|bundle|pb|pb2|gen|generated|d)\.\w+$|[.-]lock(\.\w+)?$",
        0.01,
    ),
    (
        r"(?i)(^|/)(tests?|__tests__|__mocks__|specs?|e2e|bench|benches|benchmarks?|examples?)/|(^|[/._-])(tests?|spec|stories)[._-][^/]*$",
        0.1,
    ),
    (r"(^|/)\.", 0.3),
    (
        r"(?i)auth|login|session|token|passw|secret|crypt|permission|payment|billing|sql|upload|exec|shell|sandbox|pars",
        1.5,
    ),
];

/// Sorts paths from `root`, the most worth reading first.
pub fn rank(root: &Path, files: &mut [String]) {
    let changes = recent_changes(root);
    files.sort_by_cached_key(|file| {
        let size = root.join(file).metadata().map_or(0, |found| found.len());
        let score = score(file, size, changes.get(file).copied().unwrap_or(0));
        std::cmp::Reverse((score * 1000.0) as u64)
    });
}

/// Faults go with the amount of code and with how often it is changed.
fn score(file: &str, size: u64, changes: u32) -> f64 {
    static PATTERNS: LazyLock<RegexSet> =
        LazyLock::new(|| RegexSet::new(HINTS.map(|(pattern, _)| pattern)).unwrap_or_default());
    let substance = if size > LARGEST_WRITTEN { 1 } else { size.min(FULL_SIZE) };
    let hints: f64 = PATTERNS.matches(file).iter().map(|at| HINTS[at].1).product();
    (substance as f64).sqrt() * (1.0 + f64::from(changes).ln_1p()) * hints
}

/// Without a repository, no file has any.
fn recent_changes(root: &Path) -> HashMap<String, u32> {
    let log =
        ["log", RECENT_COMMITS, "--format=", "--name-only", "--no-renames", "--relative", "-z"];
    let listed =
        Command::new("git").args(log).arg("--no-show-signature").current_dir(root).output();
    let listed = listed.map(|output| output.stdout).unwrap_or_default();
    let mut changes = HashMap::new();
    for file in String::from_utf8_lossy(&listed).split('\0') {
        *changes.entry(file.to_owned()).or_default() += 1;
    }
    changes
}
