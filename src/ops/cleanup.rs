//! Deleting what is old. A plan comes first, so that it can be shown and confirmed.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;

use super::worktrees;
use crate::catalog::{self, Folder, Scope, Stage};
use crate::model::format::count;
use crate::project::{Project, is_missing};
use crate::store::heartbeats::Liveness;
use crate::store::{Run, Store, heartbeats};

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, clap::ValueEnum, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Target {
    /// Heartbeats of Pi sessions that have ended
    #[value(alias = "session")]
    Sessions,
    /// Runs beyond the newest ones
    #[value(alias = "run")]
    Runs,
    /// Old drafts that no run or workflow names
    #[value(alias = "draft")]
    Drafts,
    /// Old entries in .pi/tmp
    #[value(alias = "temp")]
    Tmp,
    /// Worktrees that hold no work which the project lacks
    #[value(alias = "worktree")]
    Worktrees,
    /// Sessions, runs and worktrees
    #[default]
    Both,
    /// All of these
    All,
}

#[derive(Debug, Clone, clap::Args)]
pub struct Policy {
    /// What to clean up
    #[arg(value_enum, default_value_t, ignore_case = true)]
    pub target: Target,
    /// How many of the newest runs that are not live to keep
    #[arg(long, value_name = "N", default_value_t = Policy::default().keep)]
    pub keep: usize,
    /// How old a draft or temporary file must be, as 30m, 12h or 7d
    #[arg(long, value_name = "AGE", default_value_t = Policy::default().older_than)]
    pub older_than: humantime::Duration,
    /// Also delete heartbeats that are old although their process is alive
    #[arg(long)]
    pub all_stale: bool,
    /// Also delete runs that can be resumed: failed, paused, cancelled and crashed ones
    #[arg(long)]
    pub unfinished: bool,
}

impl Default for Policy {
    fn default() -> Self {
        let older_than = Duration::from_hours(24).into();
        Self { target: Target::Both, keep: 20, older_than, all_stale: false, unfinished: false }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Item {
    pub target: Target,
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    pub delete: bool,
    pub reason: &'static str,
    #[serde(skip)]
    run: Option<Run>,
    #[serde(skip)]
    worktree: Option<worktrees::Left>,
}

fn lossy<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

enum Verdict {
    Delete(&'static str),
    Keep(&'static str),
}
use Verdict::{Delete, Keep};

impl Item {
    fn new(target: Target, path: PathBuf, verdict: Verdict) -> Self {
        let (Delete(reason) | Keep(reason)) = verdict;
        Self {
            target,
            path,
            delete: matches!(verdict, Delete(_)),
            reason,
            run: None,
            worktree: None,
        }
    }
}

/// What would be deleted and kept, and why. `session` is the asker's heartbeat id.
pub fn plan(
    project: &Project,
    store: &Store,
    policy: &Policy,
    session: Option<&str>,
) -> Result<Vec<Item>> {
    let covers = |target| match policy.target {
        Target::All => true,
        Target::Both => matches!(target, Target::Sessions | Target::Runs | Target::Worktrees),
        only => only == target,
    };
    let mut items = Vec::new();
    if covers(Target::Sessions) {
        items.extend(sessions(project, policy, session));
    }
    if covers(Target::Runs) {
        items.extend(runs(store.all()?, policy));
    }
    if covers(Target::Worktrees) {
        items.extend(worktrees::all(project, store)?.into_iter().map(worktree));
    }
    if let Some(pi_dir) = project.pi_dir() {
        if covers(Target::Drafts) {
            items.extend(drafts(project, store, policy)?);
        }
        if covers(Target::Tmp) {
            items.extend(temporary_files(&pi_dir.join("tmp"), policy));
        }
    }
    Ok(items)
}

/// What a plan deletes, in words: `3 runs, 1 draft`. `None` if nothing.
pub fn doomed(items: &[Item]) -> Option<String> {
    let nouns = [
        (Target::Sessions, "heartbeat"),
        (Target::Runs, "run"),
        (Target::Worktrees, "worktree"),
        (Target::Drafts, "draft"),
        (Target::Tmp, "temporary file"),
    ];
    let phrase = |(target, noun): (Target, &str)| {
        let number = items.iter().filter(|item| item.delete && item.target == target).count();
        (number > 0).then(|| count(number, noun))
    };
    nouns.into_iter().filter_map(phrase).reduce(|all, next| format!("{all}, {next}"))
}

#[derive(Debug, Default, Serialize)]
pub struct Cleaned {
    pub removed: usize,
    pub kept: usize,
    /// Why some could not be deleted. They count as kept.
    pub errors: Vec<String>,
}

pub fn apply(store: &Store, items: &[Item]) -> Result<Cleaned> {
    let mut outcome = Cleaned::default();
    for item in items.iter().filter(|item| item.delete) {
        let removed = match (&item.run, &item.worktree) {
            (Some(run), _) => remove_run(store, run),
            (_, Some(worktree)) => worktree.remove(store),
            _ => remove(&item.path),
        };
        match removed {
            Ok(()) => outcome.removed += 1,
            Err(error) => outcome.errors.push(format!("{error:#}")),
        }
    }
    Ok(Cleaned { kept: items.len() - outcome.removed, ..outcome })
}

fn remove_run(store: &Store, run: &Run) -> Result<()> {
    // A person can take long enough to confirm for a run to be resumed, and even to finish.
    let Some(now) = store.get(&run.id)? else { return Ok(()) };
    anyhow::ensure!(now.attempt == run.attempt, "run {} has been resumed meanwhile", run.id);
    store.delete(run)
}

fn remove(path: &Path) -> Result<()> {
    let is_dir = path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
    match if is_dir { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if is_missing(&error) => Ok(()),
        other => other.with_context(|| format!("cannot remove {}", path.display())),
    }
}

fn sessions(project: &Project, policy: &Policy, current: Option<&str>) -> Vec<Item> {
    let verdict = |file: &Path| match heartbeats::read(file) {
        None => Keep("not a heartbeat that can be read"),
        Some(heartbeat) if current == Some(&heartbeat.id) => Keep("the current session"),
        Some(heartbeat) => match heartbeat.liveness() {
            Liveness::Live => Keep("live"),
            Liveness::Exited => Delete("pid exited"),
            Liveness::Silent if policy.all_stale => Delete("heartbeat stale"),
            Liveness::Silent => Keep("heartbeat stale, but its process is alive"),
        },
    };
    let files = heartbeats::files(project).into_iter();
    files.map(|file| Item::new(Target::Sessions, file.clone(), verdict(&file))).collect()
}

fn runs(newest_first: Vec<Run>, policy: &Policy) -> impl Iterator<Item = Item> {
    let mut ended = 0;
    newest_first.into_iter().map(move |run| {
        ended += usize::from(!run.is_live());
        let verdict = if run.is_live() {
            Keep("running")
        } else if ended <= policy.keep {
            Keep("among the newest")
        } else if run.is_resumable() && !policy.unfinished {
            Keep("unfinished; --unfinished deletes it")
        } else {
            Delete("beyond the newest")
        };
        let item = Item::new(Target::Runs, run.dir.clone(), verdict);
        Item { run: Some(run), ..item }
    })
}

fn worktree(left: worktrees::Left) -> Item {
    let verdict = if left.can_go() { Delete("empty or merged") } else { Keep("unmerged work") };
    let item = Item::new(Target::Worktrees, left.worktree.path.clone(), verdict);
    Item { worktree: Some(left), ..item }
}

fn drafts(project: &Project, store: &Store, policy: &Policy) -> Result<Vec<Item>> {
    let runs = store.all()?;
    let root = Folder::new(project, Scope::Project, Stage::Draft)?.path;
    let used: HashSet<&str> = runs.iter().map(|run| run.workflow.as_str()).collect();
    let verdict = |entry: &ignore::DirEntry| {
        let relative = entry.path().strip_prefix(&root).unwrap_or(entry.path()).to_string_lossy();
        if entry.path_is_symlink() {
            Keep("a link")
        } else if relative == crate::views::index::FILE {
            Keep("the index")
        } else if !catalog::is_script(&relative) {
            Keep("not a script")
        } else if used.contains(catalog::without_extension(&relative)) {
            Keep("named by a run")
        } else {
            by_age(entry.path(), policy, "old and unused")
        }
    };
    let walk =
        ignore::WalkBuilder::new(&root).standard_filters(false).sort_by_file_name(Ord::cmp).build();
    let files = walk
        .flatten()
        .filter(|entry| entry.depth() > 0 && entry.file_type().is_some_and(|t| !t.is_dir()));
    let item = |entry: ignore::DirEntry| {
        Item::new(Target::Drafts, entry.path().to_owned(), verdict(&entry))
    };
    let mut items: Vec<Item> = files.map(item).collect();
    if items.iter().any(|item| item.delete) {
        let callers = callers(project, store, &runs, &items)?;
        keep_called_drafts(&mut items, &root, callers);
    }
    Ok(items)
}

/// The texts that may name a draft: the workflows that stay, and what unfinished runs call.
fn callers(project: &Project, store: &Store, runs: &[Run], drafts: &[Item]) -> Result<Vec<String>> {
    let goes = |path: &Path| drafts.iter().any(|item| item.delete && item.path == path);
    let mut texts = Vec::new();
    for workflow in catalog::list(project, Scope::Auto)? {
        if workflow.path().is_some_and(|path| !goes(path)) {
            texts.extend(workflow.source());
        }
    }
    for run in runs.iter().filter(|run| !run.is_ok()) {
        texts.extend(run.launched_source());
        texts.push(store.input(run)?.to_string());
        // The script may have computed the name.
        let calls = store.calls_where(run, "kind = 'workflow'")?;
        texts.extend(calls.iter().map(|call| format!("'{}'", call.label)));
    }
    Ok(texts)
}

/// Any string that ends in a draft's name counts, since a script can pass a name around.
fn keep_called_drafts(drafts: &mut [Item], root: &Path, mut callers: Vec<String>) {
    const QUOTES: [char; 3] = ['"', '\'', '`'];
    while let Some(text) = callers.pop() {
        let strings: Vec<&str> = text.split(QUOTES).map(catalog::without_extension).collect();
        for draft in drafts.iter_mut().filter(|item| item.delete) {
            let relative = draft.path.strip_prefix(root).unwrap_or(&draft.path).to_string_lossy();
            let name = catalog::without_extension(&relative);
            if strings.iter().any(|string| Path::new(string).ends_with(name)) {
                (draft.delete, draft.reason) = (false, "another workflow or a run calls it");
                callers.extend(crate::project::read_text(&draft.path));
            }
        }
    }
}

fn temporary_files(dir: &Path, policy: &Policy) -> Vec<Item> {
    // What a link there points at is not the project's to delete.
    if dir.is_symlink() {
        return vec![Item::new(Target::Tmp, dir.to_owned(), Keep("a link"))];
    }
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut items: Vec<_> = entries
        .map(|entry| {
            let is_ordinary =
                entry.file_type().is_ok_and(|t| t.is_file() || t.is_dir() || t.is_symlink());
            let verdict = if is_ordinary {
                by_age(&entry.path(), policy, "old")
            } else {
                Keep("a special file")
            };
            Item::new(Target::Tmp, entry.path(), verdict)
        })
        .collect();
    items.sort_by(|a, b| a.path.cmp(&b.path));
    items
}

/// A folder is as recent as the most recent thing in it.
fn by_age(path: &Path, policy: &Policy, reason: &'static str) -> Verdict {
    let is_old = |path: &Path| {
        let modified = path.symlink_metadata().and_then(|metadata| metadata.modified());
        let age = modified.ok().and_then(|time| time.elapsed().ok());
        age.is_some_and(|age| age >= *policy.older_than)
    };
    if !is_old(path) {
        return Keep("recent");
    }
    let mut inside = ignore::WalkBuilder::new(path).standard_filters(false).build();
    if path.is_symlink() || inside.all(|entry| entry.is_ok_and(|entry| is_old(entry.path()))) {
        Delete(reason)
    } else {
        Keep("holds something recent")
    }
}
