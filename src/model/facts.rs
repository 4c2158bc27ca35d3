//! What the journal knows of the files. Facts are only ever added.

use serde::{Deserialize, Serialize};

use super::CallId;
use super::files::{Edit, Look, Snapshot, Staging};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Fact {
    /// The files before the first change.
    Snapshot(Snapshot),
    /// An attempt began, with the script and the input that have this hash.
    Began { attempt: u32, script: String },
    /// Something was new in this attempt, so it no longer retraces the one before.
    Diverged { attempt: u32 },
    /// The run starts from the files as they are here. What came before is another run's.
    Rebased,
    /// The disk changed.
    Changed { edit: Edit, by: Author },
    /// More is known of who made a change, or of what to do with it.
    Reassigned { change: Version, by: Author },
    /// As it was last seen, without the files that calls have written.
    Staging(Staging),
    /// The person changed git's branch, index or commits after this call had asked about them.
    GitChanged { last_asker: CallId },
    /// A call has taken over the edits of an earlier one.
    Continued { call: CallId, from: CallId },
    /// These are about to be written. After a crash they tell our writes from the person's.
    Planned(Vec<Rewrite>),
    /// The attempt has stopped, and the disk is as it was meant to be left.
    Settled,
}

/// A state of the disk: how many changes came before it. It also names the change that follows.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Version(pub usize);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Author {
    /// One of these, of which there are several if their shells ran at the same time.
    Calls {
        ids: Vec<CallId>,
        /// A shell made it, to a file that git does not track.
        is_output: bool,
    },
    /// moonflow, taking edits off or putting them back. `of` is the last call whose edit the file
    /// then held.
    Replay { of: Option<CallId> },
    /// No call can have made it. The next resume takes it for the person's.
    Unknown,
    /// It is merged in after that call, or else from the start.
    Person { after: Option<CallId>, conflicts: bool },
    /// The person's, but they chose the run's version over it.
    Overruled,
    /// The person's, and they chose to start from it: the calls that had written the file run again.
    Restart,
}

/// A write that brings a file to where the replay is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rewrite {
    pub edit: Edit,
    pub of: Option<CallId>,
}

/// What a call read, and when.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seen(pub Look, pub Version);
