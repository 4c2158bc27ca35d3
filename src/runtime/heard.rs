//! What calls set out to do, written down the moment that it is heard.
//!
//! The journal has it a little later. After a crash in between, this file is what tells a call's
//! changes from the person's.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::engine::crash::Heard;
use crate::engine::protocol::{Activity, Use};
use crate::model::CallId;
use crate::project::{now_ms, private};

const FILE: &str = "heard.jsonl";

/// The default keeps nothing.
#[derive(Default)]
pub struct HeardLog {
    path: Option<PathBuf>,
    file: OnceLock<Option<File>>,
}

impl HeardLog {
    /// Drops what the attempt before had heard.
    pub fn start(private_dir: &Path) -> Self {
        let path = private_dir.join(FILE);
        fs::remove_file(&path).ok();
        Self { path: Some(path), file: OnceLock::new() }
    }

    /// If the disk is full, the journal says so.
    pub fn add(&self, call: CallId, activity: &Activity) {
        let open = || private::append(self.path.as_ref()?).ok();
        let Some(mut file) = self.file.get_or_init(open).as_ref() else { return };
        if let Ok(line) = serde_json::to_string(&Heard(call, now_ms(), without_words(activity))) {
            file.write_all((line + "\n").as_bytes()).ok();
        }
    }

    /// Makes it outlive a power cut too.
    pub fn sync(&self) {
        self.file.get().into_iter().flatten().for_each(|file| drop(file.sync_data()));
    }
}

/// Prompts and commands may be long, and may hold secrets.
fn without_words(activity: &Activity) -> Activity {
    let bare = |used: &Use| if used.is_shell() { Use::Shell(String::new()) } else { used.clone() };
    match activity {
        Activity::Started { may_write } => {
            Activity::Started { may_write: may_write.as_ref().map(|_| String::new()) }
        }
        Activity::ToolStarted(uses) => Activity::ToolStarted(uses.iter().map(bare).collect()),
        other => other.clone(),
    }
}

/// A crash may have cut the last line short.
pub fn read(private_dir: &Path) -> Vec<Heard> {
    let text = fs::read(private_dir.join(FILE)).unwrap_or_default();
    serde_json::Deserializer::from_slice(&text).into_iter().map_while(Result::ok).collect()
}
