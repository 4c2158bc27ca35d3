//! An agent's files in the run's directory: a page for people, and its raw streams.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::call::AgentCall;
use super::result::Judged;
use crate::agents::LogPaths;
use crate::model::format::{cost, tokens};
use crate::process::Secrets;
use crate::project::names::slug;
use crate::project::{layout, private};

pub struct Transcript {
    pub path: PathBuf,
    page: String,
    tries: u32,
}

/// `0007-review-src-main.rs`
fn file_stem(id: u32, name: &str) -> String {
    format!("{id:04}-{}", slug(name))
}

pub fn page_path(run_dir: &Path, id: u32, name: &str) -> PathBuf {
    run_dir.join(layout::AGENTS).join(file_stem(id, name) + ".md")
}

/// The `stdout`, `stderr` or `transcript` of all the tries of the call that has this `artifactPath`.
pub fn read_stream(artifact_path: &Path, stream: &str) -> String {
    // A stream on which nothing was written has no file.
    let bytes = fs::read(stream_path(artifact_path, stream)).unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}

pub fn stream_path(page: &Path, stream: &str) -> PathBuf {
    page.with_extension(format!("{stream}.log"))
}

impl Transcript {
    pub fn new(run_dir: &Path, id: u32, name: &str) -> Self {
        Self { path: page_path(run_dir, id, name), page: String::new(), tries: 0 }
    }

    pub fn logs(&self) -> LogPaths {
        LogPaths {
            stdout: stream_path(&self.path, "stdout"),
            stderr: stream_path(&self.path, "stderr"),
            transcript: stream_path(&self.path, "transcript"),
        }
    }

    pub fn add(&mut self, judged: &Judged) {
        self.tries += 1;
        let reply = &judged.reply;
        self.page += &format!(
            "\n## Attempt {}\n\nModel {}, {} tokens, cost {}.\n",
            self.tries,
            reply.model.as_deref().unwrap_or("unknown"),
            tokens(reply.usage.tokens()),
            cost(reply.usage.cost),
        );
        self.page += &section("### Error", &judged.error().unwrap_or_default());
        self.page += &section("### Answer", &reply.text);
    }

    /// Writes the page, if any try was made.
    pub fn save(&self, name: &str, call: &AgentCall, secrets: &Secrets) -> io::Result<()> {
        if self.tries == 0 {
            return Ok(());
        }
        let request = &call.request;
        let configuration = serde_json::to_string_pretty(&call.configuration)?;
        let page = [
            &format!("# {}\n", name.replace('\n', " ")),
            &section("## Configuration", &configuration),
            &section("## System prompt", request.system_prompt.as_deref().unwrap_or_default()),
            &section(
                "## Instructions",
                request.append_system_prompt.as_deref().unwrap_or_default(),
            ),
            &section("## Prompt", call.prompt()),
            &self.page,
        ];
        // To empty a file, even a new one, makes ext4 write it out when it is closed.
        fs::remove_file(&self.path).ok();
        let mut file = private::append(&self.path)?;
        file.write_all(secrets.mask(&page.map(String::as_str).concat()).as_bytes())
    }
}

/// `text` under a heading, in a block that nothing in it can close. No text gives no section.
fn section(heading: &str, text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let longest_run = text.as_bytes().split(|byte| *byte != b'`').map(<[u8]>::len).max();
    let fence = "`".repeat(longest_run.unwrap_or(0).max(2) + 1);
    format!("\n{heading}\n\n{fence}\n{text}\n{fence}\n")
}
