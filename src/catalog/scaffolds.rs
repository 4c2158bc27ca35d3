//! The built-in workflows.

use std::path::PathBuf;

use include_dir::{Dir, File, include_dir};

use super::name::{is_script, without_extension};
use super::{Origin, Scope, Workflow};

static SCAFFOLDS: Dir = include_dir!("$CARGO_MANIFEST_DIR/scaffolds");
const EXAMPLES: &str = "examples";

/// What `new` starts from.
pub const DEFAULT: &str = "fan-out-and-synthesize";

/// The catalog's scaffolds by name, then the examples.
pub fn all() -> Vec<Workflow> {
    let files = SCAFFOLDS.files().chain(SCAFFOLDS.dirs().flat_map(Dir::files));
    let mut all: Vec<_> = files.filter_map(workflow).collect();
    all.sort_by(|a, b| (is_example(a), &a.name).cmp(&(is_example(b), &b.name)));
    all
}

/// A built-in, whatever shadows it. Case, an extension and an `adaptive-` prefix are ignored.
pub fn find(key: &str) -> Option<Workflow> {
    let key = key.trim().to_lowercase();
    let key = without_extension(&key);
    let key = key.strip_prefix("adaptive-").unwrap_or(key);
    all().into_iter().find(|workflow| workflow.name == key)
}

/// Examples run like any built-in, but are not patterns.
pub fn is_example(workflow: &Workflow) -> bool {
    workflow.relative_path.starts_with(EXAMPLES)
}

fn workflow(file: &'static File) -> Option<Workflow> {
    let file_name = file.path().file_name()?.to_str().filter(|name| is_script(name))?;
    Some(Workflow {
        name: without_extension(file_name).to_owned(),
        scope: Scope::Global,
        relative_path: PathBuf::from(file.path()),
        draft: false,
        origin: Origin::BuiltIn(file.contents_utf8()?),
    })
}
