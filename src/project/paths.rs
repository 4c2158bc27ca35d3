//! Where a path really leads, for keeping scripts and agents inside their directories.

use std::io;
use std::path::{Component, Path, PathBuf};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// `path` against `base`, with `.` and `..` worked out as text.
pub fn absolute(base: &Path, path: impl AsRef<Path>) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in base.join(path).components() {
        match component {
            Component::ParentDir => {
                resolved.pop();
            }
            other => resolved.push(other),
        }
    }
    resolved
}

/// Where a write to the absolute `path` would land. Unlike `canonicalize`, it takes paths that do
/// not exist yet, and follows links to such paths.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|_| follow(PathBuf::new(), path, &mut Vec::new()))
}

/// As [`real_path`], with the links on the way. It is quicker for what lies in `real_dir`, whose
/// path is known to be real.
pub fn real_path_near(real_dir: &Path, path: &Path) -> (io::Result<PathBuf>, Vec<PathBuf>) {
    let mut links = Vec::new();
    let real = match path.strip_prefix(real_dir) {
        Ok(inside) => follow(real_dir.into(), inside, &mut links),
        Err(_) => follow(PathBuf::new(), path, &mut links),
    };
    (real, links)
}

fn follow(mut real: PathBuf, path: &Path, links: &mut Vec<PathBuf>) -> io::Result<PathBuf> {
    for component in path.components() {
        if component == Component::ParentDir {
            real.pop();
            continue;
        }
        real.push(component);
        if let Ok(destination) = real.read_link() {
            if links.len() == MOST_LINKS {
                return Err(nix::errno::Errno::ELOOP.into());
            }
            links.push(real.clone());
            real.pop();
            real = follow(real, &destination, links)?;
        } else if cfg!(target_os = "macos") {
            // Names ignore case there, so `.GIT/hooks/new` has to become `.git/hooks/new`.
            real = real.canonicalize().unwrap_or(real);
        }
    }
    Ok(real)
}
