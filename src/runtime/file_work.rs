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
    pub target: Target,
    pub action: FileAction,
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
        // An agent saw the mask, and to write its version back would lose the secret.
        if let FileAction::Write { data: Data::Text(text) } = &self.action
            && let Err(refusal) = secrets.check_write(&self.target.real, text.as_bytes())
        {
            return Ok(Ended::of(Err(refusal)));
        }
        let act = || Ended::of(self.act(&disk.files));
        let path = disk.known.path_of(&self.target.real).filter(|_| !disk.is_dry);
        let Some(path) = path else { return Ok(act()) };
        match self.action {
            FileAction::List { .. } => Ok(Ended { looks: vec![Look::AllNames(path)], ..act() }),
            FileAction::Read { .. } => {
                disk.notice(std::slice::from_ref(&path), false)?;
                Ok(Ended { looks: vec![Look::File(path)], ..act() })
            }
            FileAction::Write { .. } | FileAction::Append { .. } => self.write(disk, call, path),
        }
    }

    fn write(&self, disk: &Disk, call: CallId, path: FilePath) -> Result<Ended> {
        let paths = std::slice::from_ref(&path);
        disk.notice(paths, true)?;
        disk.heard.add(call, &Activity::ToolStarted(vec![Use::Edit(path.clone())]));
        // Not even a power cut may double an append.
        if matches!(self.action, FileAction::Append { .. }) {
            disk.heard.sync();
        }
        let mut ended = Ended::of(self.act(&disk.files));
        disk.heard.add(call, &Activity::ToolEnded);
        ended.edits = disk.known.refresh(paths, true)?.into_iter().map(|it| it.edit).collect();
        // A write that changed nothing is the same only on the same file.
        if ended.edits.is_empty() {
            ended.looks.push(Look::File(path));
        }
        Ok(ended)
    }

    fn act(&self, files: &Files) -> Result<Ended> {
        let target = &self.target;
        match &self.action {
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
