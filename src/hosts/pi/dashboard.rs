//! The dashboard, opened by Pi's extension. It has the terminal for its input and output, so the
//! request comes in a file, and the reply takes its place there.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::ending;
use crate::project::{read_text, write_atomically};

#[derive(Deserialize)]
pub struct Request {
    /// The session's heartbeat id.
    pub session: String,
    /// As [`super::Performed::Dashboard`] gave them.
    pub options: serde_json::Value,
}

/// What was chosen in the dashboard that only Pi can do. The adapter hands it back in a request.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Choice {
    Switch { file: String },
    Draft { name: String, pattern: String },
}

pub fn serve(file: &Path, show: impl FnOnce(Request) -> Result<Option<Choice>>) -> Result<()> {
    let chosen = show(serde_json::from_str(&read_text(file)?)?);
    write_atomically(file, json!(ending(chosen.map(|choice| json!(choice)))).to_string())
}
