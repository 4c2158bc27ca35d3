//! Claude Code knows a workflow by the `name` in its `meta`. Its file's name works here too.

use std::fs;
use std::path::{Path, PathBuf};

use super::plugins;
use crate::catalog::{Origin, Scope, Workflow, is_script, without_extension};
use crate::project::Project;

/// A folder of workflows, or one file of a plugin.
pub struct Place {
    path: PathBuf,
    scope: Scope,
    /// Such as `my-plugin:`.
    prefix: String,
}

/// The project's, then the person's.
pub fn own_places(project: &Project) -> Vec<Place> {
    let dirs = super::project_dirs(project).into_iter().map(|dir| (dir, Scope::Project));
    let dirs = dirs.chain(super::user_dir().map(|dir| (dir, Scope::Global)));
    dirs.map(|(dir, scope)| Place::new(dir.join("workflows"), scope)).collect()
}

pub fn plugins_places(project: &Project) -> Vec<Place> {
    let places = |plugin: plugins::Plugin| {
        plugin.places("workflows").into_iter().map(move |path| Place {
            scope: if path.starts_with(&project.cwd) { Scope::Project } else { Scope::Global },
            path,
            prefix: format!("{}:", plugin.name),
        })
    };
    plugins::all(project).into_iter().flat_map(places).collect()
}

impl Place {
    pub fn new(path: PathBuf, scope: Scope) -> Self {
        Self { path, scope, prefix: String::new() }
    }

    pub fn list(&self) -> Vec<Workflow> {
        self.files().iter().map(|file| self.workflow(file)).collect()
    }

    pub fn find(&self, name: &str) -> Option<Workflow> {
        let (own_name, files) = (name.strip_prefix(&self.prefix)?, self.files());
        // Only the files that mention the name are worth parsing.
        let mentions = |file: &&PathBuf| {
            self.by_file_name(file).source().is_ok_and(|text| text.contains(own_name))
        };
        let mut declared = files.iter().filter(mentions).map(|file| self.workflow(file));
        let has_stem = |file: &&PathBuf| self.by_file_name(file).name == without_extension(name);
        let by_stem = || files.iter().find(has_stem).map(|file| self.workflow(file));
        declared.find(|workflow| workflow.name == name).or_else(by_stem)
    }

    /// The workflow in this file, if the file is one of these.
    pub fn at(&self, file: &Path) -> Option<Workflow> {
        (file == self.path || file.parent() == Some(&self.path)).then(|| self.workflow(file))
    }

    fn files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.map(|it| it.path()).chain([self.path.clone()]).collect();
        files.retain(|file| is_script(&file.to_string_lossy()) && file.is_file());
        files.sort();
        files
    }

    fn workflow(&self, file: &Path) -> Workflow {
        let workflow = self.by_file_name(file);
        match workflow.meta()["name"].as_str().filter(|name| !name.trim().is_empty()) {
            Some(name) => Workflow { name: format!("{}{name}", self.prefix), ..workflow },
            None => workflow,
        }
    }

    fn by_file_name(&self, file: &Path) -> Workflow {
        let file_name = file.file_name().unwrap_or_default();
        Workflow {
            name: format!("{}{}", self.prefix, without_extension(&file_name.to_string_lossy())),
            scope: self.scope,
            relative_path: file_name.into(),
            draft: false,
            origin: Origin::File(file.to_owned()),
        }
    }
}
