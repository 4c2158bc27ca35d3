//! Keeps the file tools inside the agent's directory.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::ensure;
use tokio_util::sync::CancellationToken;

use super::long_output::OutputFiles;
use crate::agents::AgentError;
use crate::agents::confinement::ToolGuard;
use crate::project::layout;
use crate::project::paths::real_path;

#[derive(Clone)]
pub struct Root {
    path: PathBuf,
    stop: CancellationToken,
    pub outputs: OutputFiles,
    guard: Option<Arc<ToolGuard>>,
}

impl Root {
    pub fn new(cwd: &Path, outputs: OutputFiles) -> Result<Self, AgentError> {
        let path = cwd.canonicalize().ok().filter(|path| path.is_dir());
        let missing =
            || AgentError::not_started(format!("there is no directory {}", cwd.display()));
        Ok(Self {
            path: path.ok_or_else(missing)?,
            stop: CancellationToken::new(),
            outputs,
            guard: None,
        })
    }

    /// Opens the further folders that the sandbox gives an agent.
    pub fn guarded_by(self, guard: Arc<ToolGuard>) -> Self {
        Self { guard: Some(guard), ..self }
    }

    pub fn until(self, stop: &CancellationToken) -> Self {
        Self { stop: stop.clone(), ..self }
    }

    /// Whether a long search should give up.
    pub fn is_stopped(&self) -> bool {
        self.stop.is_cancelled()
    }

    /// The real path, with links followed, of something that may not exist yet.
    pub fn resolve(&self, given: &str) -> anyhow::Result<PathBuf> {
        let real = real_path(&self.path.join(given))?;
        let is_extra = || self.guard.as_ref().is_some_and(|guard| guard.has_extra(&real));
        ensure!(
            real.starts_with(&self.path) || is_extra(),
            "{given} is outside your working directory"
        );
        ensure!(!layout::is_journal(&real), "{given} is moonflow's own store");
        Ok(real)
    }

    /// As `resolve`, but a file that holds a long output may be read wherever it is.
    pub fn resolve_to_read(&self, given: &str) -> anyhow::Result<PathBuf> {
        let real = real_path(&self.path.join(given))?;
        if self.outputs.has(&real) { Ok(real) } else { self.resolve(given) }
    }

    /// A file's text, masked before any cut can part a secret.
    pub fn text_of(&self, bytes: &[u8]) -> String {
        self.outputs.secrets.mask(&encoding_rs::UTF_8.decode(bytes).0).into()
    }

    pub fn show(&self, path: &Path) -> String {
        path.strip_prefix(&self.path).unwrap_or(path).to_string_lossy().into()
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn no_path_leads_outside() {
        let folder = tempfile::tempdir().unwrap();
        let inside = folder.path().canonicalize().unwrap().join("inside");
        std::fs::create_dir_all(inside.join("sub")).unwrap();
        symlink(folder.path(), inside.join("up")).unwrap();
        symlink(folder.path().join("new"), inside.join("dangling")).unwrap();
        let root = Root::new(&inside, OutputFiles::beside(None, Default::default())).unwrap();
        let sibling = format!("{}-too/x", inside.display());
        for path in
            ["../x", "up/x", "dangling", "dangling/x", "missing/../../x", "sub/../..", &sibling]
        {
            assert!(root.resolve(path).is_err(), "{path}");
        }
        for path in ["a/b", "sub/../a/b", "up/inside/a/b", inside.join("a/b").to_str().unwrap()] {
            assert_eq!(root.resolve(path).unwrap(), inside.join("a/b"));
        }
    }
}
