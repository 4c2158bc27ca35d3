//! A script's call on a file or an artifact.

use anyhow::Result;
use moonflow_vm::{Data, Options};
use serde::Serialize;
use serde_json::json;

use super::disk::Disk;
use crate::engine::protocol::{Activity, Ended, Use};
use crate::files::{Files, Target, to_bytes};
use crate::model::CallId;
use crate::model::files::{FilePath, Look};
use crate::process::Secrets;

pub struct FileWork {
    pub name: FileName,
    pub action: FileAction,
    /// The worktree that the file is in, with a view that has that for its project.
    pub worktree: Option<(String, Box<Files>)>,
}

/// Where it leads is worked out only in its turn, since a resume may yet rewind a link on the way.
pub enum FileName {
    Path(String),
    Artifact(String),
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum FileAction {
    Read { as_text: bool },
    List { options: Options },
    Write { data: Data },
    Append { data: Data },
}

impl FileWork {
    /// It blocks. An error means that the files can no longer be followed.
    pub fn perform(&self, disk: &Disk, call: CallId, secrets: &Secrets) -> Result<Ended> {
        let files = self.worktree.as_ref().map_or(&*disk.files, |(_, own)| own);
        let target = match &self.name {
            FileName::Path(path) => files.file(path),
            FileName::Artifact(name) => files.artifact(name),
        };
        let target = match target {
            Ok(target) => target,
            Err(refusal) => return Ok(Ended::of(Err(refusal))),
        };
        let worktree = self.worktree.as_ref().map(|(name, _)| FilePath::worktree(name));
        FileCall { disk, call, files, target, action: &self.action }.make(worktree, secrets)
    }
}

struct FileCall<'a> {
    disk: &'a Disk,
    call: CallId,
    files: &'a Files,
    target: Target,
    action: &'a FileAction,
}

impl FileCall<'_> {
    fn make(&self, worktree: Option<FilePath>, secrets: &Secrets) -> Result<Ended> {
        let disk = self.disk;
        // An agent saw the mask, and to write its version back would lose the secret.
        if let FileAction::Write { data: Data::Text(text) } = self.action
            && let Err(refusal) = secrets.check_write(&self.target.real, text.as_bytes())
        {
            return Ok(Ended::of(Err(refusal)));
        }
        if disk.is_dry {
            return Ok(Ended::of(self.act()));
        }
        let original = disk.known.worktree_of(&self.target.path).map(|(_, path)| path);
        let (path, links) =
            disk.known.path_and_links(original.as_ref().unwrap_or(&self.target.path));
        if !links.is_empty() {
            disk.notice(&links, false)?;
        }
        let mut ended = match worktree {
            Some(worktree) => self.in_worktree(worktree)?,
            None => self.in_project(path)?,
        };
        ended.looks.extend(links.into_iter().map(Look::File));
        Ok(ended)
    }

    fn in_project(&self, path: Option<FilePath>) -> Result<Ended> {
        let (disk, act) = (self.disk, || Ended::of(self.act()));
        let Some(path) = path else { return Ok(act()) };
        match self.action {
            FileAction::List { .. } => Ok(Ended { looks: vec![Look::AllNames(path)], ..act() }),
            FileAction::Read { .. } => {
                let paths: Vec<_> =
                    disk.known.missing_folder(&path).into_iter().chain([path]).collect();
                disk.notice(&paths, false)?;
                Ok(Ended { looks: paths.into_iter().map(Look::File).collect(), ..act() })
            }
            FileAction::Write { .. } | FileAction::Append { .. } => self.write(path),
        }
    }

    /// What is read in a worktree counts as read in the project, of which it is a copy.
    fn in_worktree(&self, worktree: FilePath) -> Result<Ended> {
        let disk = self.disk;
        let look = match self.action {
            FileAction::Read { .. } => Look::File,
            FileAction::List { .. } => Look::AllNames,
            FileAction::Write { .. } | FileAction::Append { .. } => {
                let ended = self.write(worktree.clone())?;
                return Ok(Ended { looks: vec![Look::File(worktree)], ..ended });
            }
        };
        let original = disk.known.worktree_of(&self.target.real);
        let original = original.and_then(|(_, path)| disk.known.path_of(&path));
        disk.notice(std::slice::from_ref(&worktree), false)?;
        let looks = original.map(look).into_iter().chain([Look::File(worktree)]).collect();
        Ok(Ended { looks, ..Ended::of(self.act()) })
    }

    fn write(&self, path: FilePath) -> Result<Ended> {
        let Self { disk, call, .. } = *self;
        let paths = std::slice::from_ref(&path);
        disk.notice(paths, true)?;
        disk.heard.add(call, &Activity::ToolStarted(vec![Use::Edit(path.clone())]));
        // Not even a power cut may double an append.
        if matches!(self.action, FileAction::Append { .. }) {
            disk.heard.sync();
        }
        let mut ended = Ended::of(self.act());
        disk.heard.add(call, &Activity::ToolEnded);
        ended.edits = disk.known.refresh(paths, true)?.into_iter().map(|it| it.edit).collect();
        // A write that changed nothing is the same only on the same file.
        if ended.edits.is_empty() {
            ended.looks.push(Look::File(path));
        }
        Ok(ended)
    }

    fn act(&self) -> Result<Ended> {
        let Self { target, files, .. } = self;
        match self.action {
            FileAction::Read { as_text } => {
                return Ok(Ended::value(json!(files.read(target, *as_text)?)));
            }
            FileAction::List { options } => {
                let listing = files.list(&target.path.to_string_lossy(), options)?;
                return Ok(Ended { warning: listing.notice, ..Ended::value(listing.files.into()) });
            }
            FileAction::Write { data } => files.write(target, &to_bytes(data)?)?,
            FileAction::Append { data } => files.append(target, &to_bytes(data)?)?,
        }
        Ok(Ended::value(json!({"path": target.path.to_string_lossy()})))
    }
}
