//! The file in which Pi itself keeps a call's session.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::Value;

use crate::agents::AgentError;
use crate::agents::job::Job;
use crate::agents::program::parse;
use crate::agents::recorder::Recorder;
use crate::project::private;

pub struct SessionFile {
    pub path: PathBuf,
    /// Before this try.
    length: u64,
}

impl SessionFile {
    pub fn open(job: &mut Job<'_>) -> Result<Option<Self>, AgentError> {
        let Some(folder) = job.open_session()? else { return Ok(None) };
        let path = folder.join("pi.jsonl");
        if !path.exists() {
            return Ok(Some(Self { path, length: 0 }));
        }
        // Pi would work in the directory that the file names, and the project may have moved.
        rewrite(&path, |entry| {
            if entry["type"] == "session" {
                entry["cwd"] = job.request.cwd.to_string_lossy().into();
            }
        })?;
        Ok(Some(Self { length: path.metadata()?.len(), path }))
    }

    /// Takes out a prompt that was never answered, since it will be sent again, and any secrets.
    pub fn close(self, recorder: &mut Recorder<'_>) {
        let tidy = || match (recorder.reply.is_in_session, self.length) {
            _ if !self.path.exists() => Ok(()),
            (false, 0) => fs::remove_file(&self.path),
            (false, length) => fs::File::options().write(true).open(&self.path)?.set_len(length),
            (true, _) => {
                fs::set_permissions(&self.path, PermissionsExt::from_mode(private::FILE_MODE))?;
                let written = fs::read(&self.path)?;
                if recorder.masked(&written) == written {
                    return Ok(());
                }
                rewrite(&self.path, |entry| recorder.mask_strings(entry))
            }
        };
        if let Err(error) = tidy() {
            recorder.session_lost(&error);
        }
    }
}

fn rewrite(path: &Path, change: impl Fn(&mut Value)) -> io::Result<()> {
    let old = fs::read(path)?;
    let mut new = String::new();
    for mut entry in String::from_utf8_lossy(&old).lines().filter_map(parse) {
        change(&mut entry);
        new += &format!("{entry}\n");
    }
    private::write(path, new).map_err(io::Error::other)
}
