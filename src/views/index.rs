//! `INDEX.md`: which drafts are used, and how they fare.

use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;

use super::markdown::table;
use crate::catalog::Workflow;
use crate::model::RunState;
use crate::model::format::iso_time;
use crate::store::{Run, Store};

pub const FILE: &str = "INDEX.md";

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DraftUse {
    draft: String,
    runs: usize,
    ok: usize,
    failed: usize,
    last_run: Option<String>,
    last_state: Option<String>,
}

/// Latest use first.
pub fn draft_uses(store: &Store, drafts: &[Workflow]) -> Result<Vec<DraftUse>> {
    let mut by_name = HashMap::<String, Vec<Run>>::new();
    for run in store.all()? {
        by_name.entry(run.workflow.clone()).or_default().push(run);
    }
    let describe = |draft: &Workflow| {
        let runs = by_name.get(&draft.name).map_or(&[][..], Vec::as_slice);
        let has_failed =
            |run: &&Run| run.state == RunState::Failed || run.is_partial() || run.is_rejected();
        DraftUse {
            draft: draft.name.clone(),
            runs: runs.len(),
            ok: runs.iter().filter(|run| run.is_ok()).count(),
            failed: runs.iter().filter(has_failed).count(),
            last_run: runs.first().map(|run| iso_time(run.started_at)),
            last_state: runs.first().map(Run::status),
        }
    };
    let mut uses: Vec<_> = drafts.iter().map(describe).collect();
    uses.sort_by_key(|used| Reverse(used.last_run.clone()));
    Ok(uses)
}

pub fn markdown(uses: &[DraftUse]) -> String {
    let rows = uses.iter().map(|used| {
        let or_dash = |text: &Option<String>| text.as_deref().unwrap_or("-").to_owned();
        let [runs, ok, failed] = [used.runs, used.ok, used.failed].map(|number| number.to_string());
        [used.draft.clone(), runs, ok, failed, or_dash(&used.last_run), or_dash(&used.last_state)]
    });
    let header = ["Draft", "Runs", "OK", "Failed", "Last run", "Last state"];
    format!("# Drafts\n\n`moonflow index` writes this file.\n\n{}", table(header, rows))
}
