//! `isolation: "worktree"`: a checkout and a branch for one agent.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, MutexGuard, OnceCell};
use tokio_util::sync::CancellationToken;

use crate::process::{Launch, Supervisor, TimeLimits};
use crate::project::Project;

const WORKTREES_DIR: &str = ".pi/worktrees";
const GIT_TIMEOUT: Duration = Duration::from_secs(600);

/// A worktree in which the agent changed something.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("branch {branch} in {path}")]
pub struct KeptWorktree {
    pub branch: String,
    pub path: String,
}

pub struct Worktrees {
    /// Not in the run's directory, so that deleting a run never deletes an agent's work.
    home: PathBuf,
    /// Begins the names of this run's worktrees.
    prefix: String,
    supervisor: Supervisor,
    turn: Mutex<()>,
    swept: OnceCell<()>,
}

pub struct Worktree {
    /// Where the call's own directory is in the worktree.
    pub cwd: PathBuf,
    origin: PathBuf,
    base: String,
    place: KeptWorktree,
}

impl Worktrees {
    pub fn new(project: &Project, run_dir: &Path, supervisor: Supervisor) -> Self {
        let home = match project.is_used() {
            true => project.cwd.join(WORKTREES_DIR),
            false => project.agent_dir.join("worktrees"),
        };
        let run_id = run_dir.to_string_lossy();
        let prefix = format!("{}-", run_id.rsplit(['-', '/']).next().unwrap_or_default());
        Self { home, prefix, supervisor, turn: Mutex::new(()), swept: OnceCell::new() }
    }

    /// Before the first worktree is made, removes the untouched ones that a crash of this run left,
    /// and reports the others.
    pub async fn sweep(&self, origin: &Path, report: impl Fn(KeptWorktree)) {
        let sweep = || async {
            let entries = fs::read_dir(&self.home).into_iter().flatten().flatten();
            let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
            let names: Vec<_> = names.filter(|name| name.starts_with(&self.prefix)).collect();
            for name in names {
                let place = self.place(&name);
                let reflog = self.git(origin, &["log", "-g", "--format=%H", &place.branch]).await;
                let base = reflog.unwrap_or_default().lines().last().unwrap_or_default().into();
                let left = Worktree { cwd: PathBuf::new(), origin: origin.into(), base, place };
                self.close(left).await.into_iter().for_each(&report);
            }
        };
        self.swept.get_or_init(sweep).await;
    }

    /// Checks out the current commit of the repository that holds `origin`.
    pub async fn create(&self, origin: &Path, name: &str) -> Result<Worktree> {
        let found = self.git(origin, &["rev-parse", "HEAD", "--show-prefix"]).await;
        let found = found.context("isolation needs a git repository with a commit")?;
        let (base, prefix) = found.split_once('\n').unwrap_or((&found, ""));
        // Git refuses some uses of dots in a branch's name. And a call that a crash kept out of the
        // journal gives its number to the next, so that alone is not unique.
        let (name, unique) = (name.replace('.', "-"), fastrand::u16(..));
        let place = self.place(&format!("{}{name}-{unique:04x}", self.prefix));
        {
            let _alone = self.lock().await?;
            let add = ["worktree", "add", "--quiet", "-b", &place.branch, &place.path, base];
            self.git(origin, &add).await?;
        }
        let cwd = Path::new(&place.path).join(prefix);
        fs::create_dir_all(&cwd)?;
        Ok(Worktree { cwd, origin: origin.into(), base: base.into(), place })
    }

    /// Removes the worktree if it is untouched. In any doubt it stays.
    pub async fn close(&self, worktree: Worktree) -> Option<KeptWorktree> {
        self.remove_untouched(&worktree).await.is_err().then_some(worktree.place)
    }

    fn place(&self, name: &str) -> KeptWorktree {
        KeptWorktree {
            branch: format!("moonflow/{name}"),
            path: self.home.join(name).display().to_string(),
        }
    }

    async fn remove_untouched(&self, worktree: &Worktree) -> Result<()> {
        let KeptWorktree { branch, path } = &worktree.place;
        let changes = ["status", "--porcelain", "--untracked-files=normal"];
        ensure!(self.git(path.as_ref(), &changes).await?.is_empty());
        let commits = self.git(path.as_ref(), &["rev-parse", "HEAD", branch]).await?;
        ensure!(commits.lines().all(|commit| commit == worktree.base));
        let _alone = self.lock().await?;
        self.git(&worktree.origin, &["worktree", "remove", path]).await?;
        // With the checkout gone there is nothing to report, even if its empty branch stays.
        self.git(&worktree.origin, &["branch", "-D", branch]).await.ok();
        Ok(())
    }

    /// Git fails when it lists worktrees while another is half made, by this run or any other.
    async fn lock(&self) -> Result<(MutexGuard<'_, ()>, File)> {
        let turn = self.turn.lock().await;
        let home = self.home.clone();
        let file = tokio::task::spawn_blocking(move || {
            fs::create_dir_all(&home)?;
            fs::write(home.join(".gitignore"), "*\n")?;
            let file = File::create(home.join(".lock"))?;
            file.lock().map(|()| file)
        });
        Ok((turn, file.await?.with_context(|| format!("cannot use {}", self.home.display()))?))
    }

    /// Never cancelled: git stopped halfway leaves a repository in a mess.
    async fn git(&self, cwd: &Path, arguments: &[&str]) -> Result<String> {
        let launch = Launch {
            program: "git".into(),
            arguments: arguments.iter().map(OsString::from).collect(),
            cwd: cwd.into(),
            ..Launch::default()
        };
        let limits = TimeLimits { total: Some(GIT_TIMEOUT), idle: None };
        let ran = self.supervisor.capture(&launch, limits, &CancellationToken::new()).await?;
        let complaint = String::from_utf8_lossy(&ran.stderr);
        ensure!(ran.ended.code == 0, "git {}: {}", arguments[0], complaint.trim());
        Ok(String::from_utf8_lossy(&ran.stdout).trim_end_matches('\n').to_owned())
    }
}
