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
    let mut links_left = MOST_LINKS;
    path.canonicalize().or_else(|_| follow(PathBuf::new(), path, &mut links_left))
}

/// As [`real_path`], and quicker for what lies in a folder whose path is known to be real.
pub fn real_path_near(real_dir: &Path, path: &Path) -> io::Result<PathBuf> {
    let mut links_left = MOST_LINKS;
    match path.strip_prefix(real_dir) {
        Ok(inside) => follow(real_dir.into(), inside, &mut links_left),
        Err(_) => real_path(path),
    }
}

fn follow(mut real: PathBuf, path: &Path, links_left: &mut usize) -> io::Result<PathBuf> {
    for component in path.components() {
        if component == Component::ParentDir {
            real.pop();
            continue;
        }
        real.push(component);
        if let Ok(destination) = real.read_link() {
            *links_left = links_left.checked_sub(1).ok_or(nix::errno::Errno::ELOOP)?;
            real.pop();
            real = follow(real, &destination, links_left)?;
        } else if cfg!(target_os = "macos") {
            // Names ignore case there, so `.GIT/hooks/new` has to become `.git/hooks/new`.
            real = real.canonicalize().unwrap_or(real);
        }
    }
    Ok(real)
}
