//! A run's sessions: a folder for each call, which starts as a copy of an earlier call's. So any
//! call can be made again from the state before it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::agents::Session;
use crate::model::CallId;
use crate::project::private;

/// Where a call's conversation starts, by the ids of calls.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Lineage {
    pub call: CallId,
    /// A call that was cut off, whose work this one may take up.
    pub continues: Option<CallId>,
    /// The call before this one in its named session.
    pub follows: Option<CallId>,
}

pub struct Sessions(PathBuf);

impl Sessions {
    pub fn of_run(private_dir: &Path) -> Self {
        Self(private_dir.join("sessions"))
    }

    pub fn of_call(&self, call: CallId) -> Session {
        Session::at(self.0.join(call.to_string()))
    }

    /// A new call's session.
    pub fn start(&self, lineage: Lineage) -> io::Result<Session> {
        let session = self.of_call(lineage.call);
        let cut_off = lineage.continues.map(|call| self.of_call(call));
        if let Some(cut_off) = cut_off.filter(Session::is_under_way) {
            if cut_off != session {
                copy(&cut_off, &session)?;
            }
        } else if let Some(previous) = lineage.follows {
            copy(&self.of_call(previous), &session)?;
            session.expect_new_prompt()?;
        } else {
            remove(session.folder())?;
        }
        Ok(session)
    }

    /// Gives one of these sessions to another run, such as a fork.
    pub fn lend(&self, call: CallId, other: &Self) -> io::Result<()> {
        let session = self.of_call(call);
        if session.folder().exists() { copy(&session, &other.of_call(call)) } else { Ok(()) }
    }
}

/// A crash leaves the whole copy, or none of it.
fn copy(from: &Session, to: &Session) -> io::Result<()> {
    let unfinished = to.folder().with_extension("new");
    remove(&unfinished)?;
    private::create_dir(&unfinished)?;
    for file in fs::read_dir(from.folder())? {
        let file = file?;
        fs::copy(file.path(), unfinished.join(file.file_name()))?;
    }
    remove(to.folder())?;
    fs::rename(unfinished, to.folder())
}

fn remove(folder: &Path) -> io::Result<()> {
    if folder.exists() { fs::remove_dir_all(folder) } else { Ok(()) }
}
