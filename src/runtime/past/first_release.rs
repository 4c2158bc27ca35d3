//! Brings up to date the records of version 0.1.0, which knew nothing of the files. They count as
//! having read and written nothing.

use super::Stored;
use crate::engine::protocol::Lookups;
use crate::model::{Call, CallKind};
use crate::process::Secrets;

/// Gives the calls, all of which may have changed.
pub fn upgrade(calls: &mut [Call], stored: &Stored) -> Vec<Call> {
    for call in calls.iter_mut() {
        // Its keys held the project's path and a sub-workflow's input. A request is stored masked,
        // so where it had a secret, the old key is the better guess.
        if let Some(mut request) = stored.request(call.id)
            && !request.to_string().contains(Secrets::MASK)
        {
            call.journal.key = stored.keys.of(call.kind, call.workflow.as_deref(), &mut request);
        }
        let is_read = matches!(call.label.split(' ').next(), Some("GET" | "HEAD"));
        call.journal.reached_outside =
            call.kind == CallKind::Bash || (call.kind == CallKind::Fetch && !is_read);
    }
    calls.to_vec()
}
