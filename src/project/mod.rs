//! The directory that moonflow works in, its settings, and the text that passes to and from people.

pub mod agent_settings;
pub mod console;
pub mod input;
pub mod layout;
pub mod names;
pub mod paths;
pub mod private;
pub mod program;
pub mod remote_settings;
pub mod repository;
mod root;
pub mod sandbox_settings;
pub mod settings;
pub mod task_thread;
pub mod terminal;
pub mod trust;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, fs, io};

use anyhow::{Context, Result};
use sha1::{Digest, Sha1};

pub use self::trust::Trust;
use crate::usage;

#[derive(Debug, Clone)]
pub struct Project {
    /// The project's root, where its scripts, commands and agents work.
    pub cwd: PathBuf,
    /// Where the person is, and so where a path that they type starts.
    pub start_dir: PathBuf,
    pub trust: Trust,
    /// The file of the workflow that is run or checked, whose plugin's agents are found too.
    pub script: Option<PathBuf>,
    /// Pi's directory for the user, `~/.pi/agent`.
    pub agent_dir: PathBuf,
    /// Where moonflow keeps what must outlive a working tree, `~/.local/state/moonflow`.
    pub state_dir: PathBuf,
}

impl Project {
    /// The project around the current directory.
    pub fn current(trust: Trust) -> Result<Self> {
        let start_dir = env::current_dir().context("cannot read the current directory")?;
        let home = home_dir().ok().and_then(|home| home.canonicalize().ok());
        let cwd = root::find(&start_dir, home.as_deref());
        Ok(Self {
            agent_dir: agent_dir(&start_dir)?,
            state_dir: state_dir()?,
            script: None,
            cwd,
            start_dir,
            trust,
        })
    }

    /// `<cwd>/.pi`, unless the project is ignored.
    pub fn pi_dir(&self) -> Option<PathBuf> {
        self.is_used().then(|| self.cwd.join(".pi"))
    }

    pub fn running(&self, script: Option<&Path>) -> Self {
        Self { script: script.map(Path::to_owned), ..self.clone() }
    }

    /// Where new runs go.
    pub fn runs_dir(&self) -> PathBuf {
        self.data_dir("workflows/runs")
    }

    /// Every place that may hold this project's runs, [`Self::runs_dir`] first.
    pub fn runs_dirs(&self) -> Vec<PathBuf> {
        self.data_dirs("workflows/runs")
    }

    /// Every place that may hold this project's heartbeats. New ones go in the first.
    pub fn heartbeat_dirs(&self) -> Vec<PathBuf> {
        self.data_dirs("live-sessions")
    }

    /// A path as people want to read it: relative if it is inside the project.
    pub fn display_path(&self, path: &Path) -> String {
        path.strip_prefix(&self.cwd).unwrap_or(path).display().to_string()
    }

    fn data_dir(&self, name: &str) -> PathBuf {
        self.pi_dir().map_or_else(|| self.untrusted_dir(name), |dir| dir.join(name))
    }

    fn data_dirs(&self, name: &str) -> Vec<PathBuf> {
        let trusted = self.pi_dir().map(|dir| dir.join(name));
        trusted.into_iter().chain([self.untrusted_dir(name)]).collect()
    }

    fn untrusted_dir(&self, name: &str) -> PathBuf {
        let hash = Sha1::digest(self.cwd.as_os_str().as_encoded_bytes());
        self.agent_dir.join(name).join(hex::encode(&hash[..6]))
    }
}

/// Pi's directory for the user, as a Pi started in `cwd` would find it.
pub fn agent_dir(cwd: &Path) -> Result<PathBuf> {
    let dir = env_path("PI_CODING_AGENT_DIR").unwrap_or_else(|| "~/.pi/agent".into());
    match dir.strip_prefix("~") {
        Ok(rest) => Ok(home_dir()?.join(rest)),
        Err(_) => Ok(cwd.join(dir)),
    }
}

pub fn state_dir() -> Result<PathBuf> {
    let dir = match env_path("XDG_STATE_HOME").filter(|dir| dir.is_absolute()) {
        Some(dir) => dir,
        None => home_dir()?.join(".local/state"),
    };
    Ok(dir.join("moonflow"))
}

pub fn home_dir() -> Result<PathBuf> {
    env::home_dir().ok_or_else(|| usage!("there is no home directory: set HOME"))
}

/// An environment variable that names a path. Empty counts as unset.
pub fn env_path(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Milliseconds since 1970.
pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// Reads a file that a person saved: a workflow, a persona, an input or settings.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    decode_text(&bytes, &path.display().to_string())
}

/// As [`read_text`], for a file that need not exist.
pub fn read_optional_text(path: &Path) -> Result<Option<String>> {
    match read_text(path) {
        Err(error) if error.downcast_ref().is_some_and(is_missing) => Ok(None),
        other => other.map(Some),
    }
}

pub fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// UTF-8, or what a byte order mark says. `origin` names the source in an error.
pub fn decode_text(bytes: &[u8], origin: &str) -> Result<String> {
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        let line = text.split('\u{FFFD}').next().unwrap_or_default().matches('\n').count() + 1;
        return Err(usage!("{origin}:{line}: not valid {}; save it as UTF-8", encoding.name()));
    }
    Ok(text.into_owned())
}

/// Replaces a file in one step, so that neither a reader nor a crash sees half of it. A link is
/// followed, permissions are kept, and missing directories are made.
pub fn write_atomically(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    use std::io::Write;
    use std::os::unix::fs::PermissionsExt;

    let write = || -> io::Result<()> {
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let dir = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
        fs::create_dir_all(dir)?;
        let permissions = fs::metadata(&path)
            .map_or_else(|_| fs::Permissions::from_mode(0o666), |old| old.permissions());
        let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(dir)?;
        file.write_all(content.as_ref())?;
        file.persist(&path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Nothing in this program is left half changed under a lock, so a poisoned one is still good.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A variable of this process, unless it is empty.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
