//! A call on a file or an artifact.

use anyhow::Result;
use moonflow_vm::{Data, Options};
use serde::Serialize;
use serde_json::json;

use super::ended::Ended;
use crate::files::{Files, Target, to_bytes};

pub struct FileWork {
    pub target: Target,
    pub action: FileAction,
    /// Where an earlier try at this append began. It may have been written in whole or in part.
    pub offset: Option<u64>,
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
    pub fn replaces_file(&self) -> bool {
        matches!(self.action, FileAction::Write { .. })
    }

    pub fn is_new_append(&self) -> bool {
        matches!(self.action, FileAction::Append { .. }) && self.offset.is_none()
    }

    /// It blocks.
    pub fn perform(&self, files: &Files) -> Result<Ended> {
        let Self { target, action, offset } = self;
        let written = |is_changed: bool| Ended {
            edited: is_changed.into(),
            ..Ended::value(json!({"path": target.path.to_string_lossy()}))
        };
        Ok(match action {
            FileAction::Read { as_text } => Ended::value(json!(files.read(target, *as_text)?)),
            FileAction::List { options } => {
                let listing = files.list(&target.path.to_string_lossy(), options)?;
                Ended { warning: listing.cap_notice, ..Ended::value(listing.files.into()) }
            }
            FileAction::Write { data } => written(files.write(target, &to_bytes(data)?)?),
            FileAction::Append { data } => {
                match offset {
                    Some(offset) => files.append_at(target, *offset, &to_bytes(data)?)?,
                    None => files.append(target, &to_bytes(data)?)?,
                }
                written(true)
            }
        })
    }
}
