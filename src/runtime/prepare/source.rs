//! Finds the workflow that a stored run came from.

use std::path::Path;

use anyhow::Result;

use crate::catalog::{self, Workflow};
use crate::project::{Project, layout};
use crate::store::Run;
use crate::usage;

impl Run {
    /// The workflow that it was launched from, as that is now.
    pub fn current_workflow(&self, project: &Project) -> Result<Workflow> {
        match &self.launch.file {
            Some(file) => {
                let (file, old_dir) = (Path::new(file), self.launch.project_dir.as_ref());
                let relative = old_dir.and_then(|dir| file.strip_prefix(dir).ok());
                Workflow::at(project, relative.unwrap_or(file)).map_err(|missing| {
                    let copy = project.display_path(&self.dir.join(layout::SOURCE));
                    usage!("{missing}: put it back, or restore it from {copy}")
                })
            }
            None => catalog::scaffolds::find(&self.workflow)
                .ok_or_else(|| usage!("{} is no longer built in", self.workflow)),
        }
    }

    /// What has become of its workflow since the launch, if anything.
    pub fn source_warning(&self, project: &Project) -> Option<&'static str> {
        match self.current_workflow(project).and_then(|workflow| workflow.source()) {
            Err(_) => Some("The workflow's source is missing or cannot be read."),
            Ok(current) => (current != self.launched_source().ok()?).then_some(
                "The workflow has changed since this run; a resume runs the new source.",
            ),
        }
    }
}
