//! Finds workflows by name: the project's, the user's, Claude Code's, then the built-in ones.

pub mod agent_options;
mod claude_code;
pub mod describe;
pub mod edit;
mod name;
pub mod persona;
pub mod preflight;
pub mod rights;
pub mod scaffolds;

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use moonflow_graphs::plan::Dialect;
use moonflow_graphs::spelling::nearest;
pub use name::{Name, is_script, without_extension};
use serde::{Deserialize, Serialize};

use self::claude_code::workflows::{Place, own_places, plugins_places};
use crate::project::paths::absolute;
use crate::project::{Project, read_text};
use crate::usage;

/// Before a name, it skips the workflows that shadow the built-in one.
const BUILT_IN: &str = "builtin:";

/// A checkout or a copy writes a draft and its saved file within this time of each other.
const SAME_MOMENT: Duration = Duration::from_millis(500);

/// Folders beside the workflows that hold something else.
const RESERVED_FOLDERS: [&str; 4] = ["drafts", "runs", "graphs", "sessions"];

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Scope {
    // Both of the others; a workflow's own scope is never this. A doc comment would go into `--help`.
    #[default]
    Auto,
    Project,
    Global,
}

impl Scope {
    fn includes(self, other: Self) -> bool {
        self == Self::Auto || self == other
    }
}

#[derive(Debug, Clone)]
pub struct Workflow {
    pub name: String,
    pub scope: Scope,
    /// From the folder that it was found in.
    pub relative_path: PathBuf,
    pub draft: bool,
    pub origin: Origin,
}

#[derive(Debug, Clone)]
pub enum Origin {
    /// An absolute path.
    File(PathBuf),
    /// The source.
    BuiltIn(&'static str),
}

impl Workflow {
    /// The script in any file. The path is taken from the project's directory.
    pub fn at(project: &Project, path: &Path) -> Result<Self> {
        let full: PathBuf = project.cwd.join(path).components().collect();
        let (Some(file), true) = (full.file_name(), full.is_file()) else {
            return Err(usage!("there is no file {}", path.display()));
        };
        // A file in a workflow folder is the same workflow by either spelling.
        let in_folder =
            |folder: &Folder| Some(folder.workflow(full.strip_prefix(&folder.path).ok()?));
        let in_place = || {
            let project = project.running(Some(&full));
            let mut places = own_places(&project).into_iter().chain(plugins_places(&project));
            places.find_map(|place| place.at(&full))
        };
        let known = folders(project, Scope::Auto)?.iter().find_map(in_folder).or_else(in_place);
        Ok(known.unwrap_or_else(|| Self {
            name: name::without_extension(&file.to_string_lossy()).to_owned(),
            scope: Scope::Project,
            relative_path: path.to_owned(),
            draft: false,
            origin: Origin::File(full.clone()),
        }))
    }

    /// The same, for a path that a person typed.
    pub fn typed(project: &Project, path: &Path) -> Result<Self> {
        match project.start_dir.strip_prefix(&project.cwd) {
            Ok(below) if below != "" => Self::at(project, &absolute(&project.start_dir, path)),
            _ => Self::at(project, path),
        }
    }

    /// `None` for a built-in.
    pub fn path(&self) -> Option<&Path> {
        match &self.origin {
            Origin::File(path) => Some(path),
            Origin::BuiltIn(_) => None,
        }
    }

    pub fn dialect(&self) -> Dialect {
        self.path().map(claude_code::dialect).unwrap_or_default()
    }

    /// The saved file of a draft, or the draft of a saved file.
    pub fn twin(&self, project: &Project) -> Option<Self> {
        let stages =
            if self.draft { [Stage::Draft, Stage::Stable] } else { [Stage::Stable, Stage::Draft] };
        let [own, other] = stages.map(|stage| Folder::new(project, self.scope, stage).ok());
        if self.path()? != own?.path.join(&self.relative_path) {
            return None;
        }
        other?.find(&Name::parse(&self.name).ok()?)
    }

    pub fn modified(&self) -> Option<SystemTime> {
        self.path()?.metadata().ok()?.modified().ok()
    }

    /// A draft stands in for a saved file only until that is changed again.
    fn newer_twin(&self, project: &Project) -> Option<Self> {
        if !self.draft {
            return None;
        }
        let drafted = self.modified()?;
        self.twin(project).filter(|saved| saved.modified() > Some(drafted + SAME_MOMENT))
    }

    /// The path of a workflow that is about to be changed or deleted.
    pub fn writable_path(&self) -> Result<&Path> {
        let name = &self.name;
        self.path().ok_or_else(|| {
            usage!("{name} is built in and read-only; copy it with: new <name> --pattern {name}")
        })
    }

    /// Whether both are one file, by whatever names or links.
    pub fn is_same(&self, other: &Self) -> bool {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        match (self.path(), other.path()) {
            (None, None) => self.name == other.name,
            (one, other) => one.map(real) == other.map(real),
        }
    }

    /// What names exactly this workflow on the command line, whatever shadows it.
    pub fn reference(&self) -> String {
        match self.path() {
            Some(path) => path.to_string_lossy().into_owned(),
            None => format!("{BUILT_IN}{}", self.name),
        }
    }

    /// What diagnostics and stacks call its file.
    pub fn file_label(&self, project: &Project) -> String {
        match self.path() {
            Some(path) => project.display_path(path),
            None => format!("built-in/{}.js", self.name),
        }
    }

    /// With LF line ends, so that saving a file another way changes neither prompts nor its hash.
    pub fn source(&self) -> Result<String> {
        match &self.origin {
            Origin::File(path) => Ok(read_text(path)?.replace("\r\n", "\n")),
            Origin::BuiltIn(source) => Ok((*source).to_owned()),
        }
    }
}

/// A workflow from the command line: a path to a file, or a name.
pub fn resolve(project: &Project, reference: &str) -> Result<Workflow> {
    let is_file = project.start_dir.join(reference).is_file();
    let is_explicit = ["/", "./", "../"].iter().any(|start| reference.starts_with(start));
    let is_no_name = Name::parse(reference).is_err();
    if is_explicit || (is_script(reference) && (is_file || is_no_name)) {
        return Workflow::typed(project, Path::new(reference));
    }
    match find(project, reference, Scope::Auto) {
        Err(_) if is_file => Workflow::typed(project, Path::new(reference)),
        found => found,
    }
}

/// The first workflow of that name, in the order of [`list`].
pub fn find(project: &Project, name: &str, scope: Scope) -> Result<Workflow> {
    if let Some(key) = name.strip_prefix(BUILT_IN) {
        return describe::scaffold(key);
    }
    let parsed = Name::parse(name);
    let name = parsed.as_ref().map_or(name, Name::stem);
    let folders = folders(project, scope)?;
    let saved = parsed.iter().find_map(|name| folders.iter().find_map(|it| it.find(name)));
    let saved = saved.map(|found| found.newer_twin(project).unwrap_or(found));
    let of_claude_code = || {
        let places = if name.contains(':') { plugins_places(project) } else { own_places(project) };
        places.iter().filter_map(|place| place.find(name)).find(|it| scope.includes(it.scope))
    };
    match saved.or_else(of_claude_code) {
        Some(found) if scope == Scope::Auto => return rights::check_name(project, name, found),
        Some(found) => return Ok(found),
        None => {}
    }
    if !name.contains(':') {
        Name::parse(name)?;
    }
    if scope != Scope::Project
        && let Some(built_in) = scaffolds::find(name)
    {
        return Ok(built_in);
    }
    let known = list(project, scope)?;
    let hint = match nearest(name, known.iter().map(|known| known.name.as_str())) {
        Some(other) => format!("did you mean {other}?"),
        None if !project.is_used() => "an untrusted project's own are ignored".to_owned(),
        None => format!("`list` shows those of the project in {}", project.cwd.display()),
    };
    Err(usage!("there is no workflow named {name}; {hint}"))
}

/// What `workflow(name)` loads. Built-ins call built-ins, whatever shadows them. A file beside the
/// caller comes first for a script of Claude Code's, whose folder holds only workflows, and
/// otherwise last.
pub fn find_called(project: &Project, caller: Option<&Workflow>, name: &str) -> Result<Workflow> {
    let Some(caller) = caller else { return find(project, name, Scope::Auto) };
    let sibling = || Place::new(caller.path()?.parent()?.into(), caller.scope).find(name);
    match (&caller.origin, scaffolds::find(without_extension(name))) {
        (Origin::BuiltIn(_), Some(built_in)) => Ok(built_in),
        _ if caller.dialect() == Dialect::ClaudeCode => match sibling() {
            Some(found) => rights::check_name(project, name, found),
            None => find(project, name, Scope::Auto),
        },
        (_, Some(_)) => find(project, name, Scope::Auto),
        (_, None) => find(project, name, Scope::Auto).or_else(|error| sibling().ok_or(error)),
    }
}

/// What `workflow({scriptPath})` loads: the path is taken from the project, or else from the caller.
pub fn called_at(project: &Project, caller: Option<&Workflow>, path: &str) -> Result<Workflow> {
    Workflow::at(project, Path::new(path)).or_else(|error| {
        let beside = caller.and_then(|caller| Some(absolute(caller.path()?.parent()?, path)));
        beside.and_then(|path| Workflow::at(project, &path).ok()).ok_or(error)
    })
}

/// Every workflow in lookup order, shadowed ones included.
pub fn list(project: &Project, scope: Scope) -> Result<Vec<Workflow>> {
    let mut workflows: Vec<_> = folders(project, scope)?.iter().flat_map(Folder::list).collect();
    let is_outdated = |it: &Workflow| it.draft && it.newer_twin(project).is_some();
    workflows.sort_by_cached_key(is_outdated);
    let places = own_places(project).into_iter().chain(plugins_places(project));
    workflows.extend(places.flat_map(|place| place.list()).filter(|it| scope.includes(it.scope)));
    if scope != Scope::Project {
        workflows.extend(scaffolds::all());
    }
    Ok(workflows)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Draft,
    Stable,
}

/// The workflow that saving under this name would make or replace: the project's, unless the
/// scope is global.
pub fn destination(project: &Project, name: &str, scope: Scope, stage: Stage) -> Result<Workflow> {
    let file = Name::parse(name)?.file();
    if let Some((top, _)) = file.split_once('/').filter(|(top, _)| RESERVED_FOLDERS.contains(top)) {
        return Err(usage!("the folder {top}/ is reserved; choose another name"));
    }
    Ok(Folder::new(project, scope, stage)?.workflow(Path::new(&file)))
}

/// One of the four places where workflows are kept.
pub struct Folder {
    pub path: PathBuf,
    scope: Scope,
    stage: Stage,
}

impl Folder {
    /// The project's, unless the scope is global.
    pub fn new(project: &Project, scope: Scope, stage: Stage) -> Result<Self> {
        let (root, scope) = match (scope, project.pi_dir()) {
            (Scope::Global, _) => (project.agent_dir.clone(), Scope::Global),
            (_, Some(dir)) => (dir, Scope::Project),
            (_, None) => return Err(usage!("the project is not trusted; use the global scope")),
        };
        let path = root.join(if stage == Stage::Draft { "workflows/drafts" } else { "workflows" });
        Ok(Self { path, scope, stage })
    }

    fn workflow(&self, relative: &Path) -> Workflow {
        Workflow {
            name: name::without_extension(&relative.to_string_lossy()).to_owned(),
            scope: self.scope,
            relative_path: relative.to_owned(),
            draft: self.stage == Stage::Draft,
            origin: Origin::File(self.path.join(relative)),
        }
    }

    fn find(&self, name: &Name) -> Option<Workflow> {
        let file = name.candidates().into_iter().find(|file| self.path.join(file).is_file())?;
        Some(self.workflow(Path::new(&file)))
    }

    pub fn list(&self) -> Vec<Workflow> {
        let walk = ignore::WalkBuilder::new(&self.path)
            .standard_filters(false)
            .follow_links(true)
            .sort_by_file_name(Ord::cmp)
            .filter_entry(|entry| {
                let name = entry.file_name().to_string_lossy();
                let is_reserved = entry.depth() == 1 && RESERVED_FOLDERS.contains(&&*name);
                !is_reserved && name != "node_modules"
            })
            .build();
        let files = walk.flatten().filter(|entry| entry.file_type().is_some_and(|t| t.is_file()));
        files
            .filter(|entry| is_script(&entry.file_name().to_string_lossy()))
            .filter_map(|entry| Some(self.workflow(entry.path().strip_prefix(&self.path).ok()?)))
            .collect()
    }
}

fn folders(project: &Project, scope: Scope) -> Result<Vec<Folder>> {
    let scopes = match scope {
        Scope::Auto if project.is_used() => vec![Scope::Project, Scope::Global],
        Scope::Auto => vec![Scope::Global],
        one => vec![one],
    };
    let stages = |scope| [Stage::Draft, Stage::Stable].map(|at| Folder::new(project, scope, at));
    scopes.into_iter().flat_map(stages).collect()
}
