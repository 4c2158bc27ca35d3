//! Another attempt at a run.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Order, Origin, Prepared};
use crate::engine::replay::Replay;
use crate::model::format::count;
use crate::model::{CallKind, CallState, Totals};
use crate::project::Project;
use crate::store::lock::RunLock;
use crate::store::{Run, Store};
use crate::usage;

const MOST_COMMANDS_NAMED: usize = 5;

pub fn resume(
    project: Project,
    reference: Option<&str>,
    force: bool,
    order: Order,
) -> Result<Prepared> {
    let store = Store::new(&project);
    let found = store.find(reference)?;
    store.wait_for_release(&found)?;
    let lock = (!order.is_dry).then(|| RunLock::acquire(&project, &found.dir)).transpose()?;
    // Another process may have finished it before the lock was ours.
    let run = store.refresh(&found)?;
    if !run.is_resumable() && !run.is_live() && !force && !order.is_dry {
        return Err(usage!("run {} completed with nothing failed; --force runs it again", run.id));
    }
    let workflow = run.current_workflow(&project)?;
    let prepared = Prepared::new(project, workflow, store.input(&run)?, order, Some(&run.launch))?;
    let records = store.records(&run)?;
    let replay = Replay::new(records, prepared.circumstances(&run));
    let Totals { elapsed_ms, agent_count, peak_parallel_agents, spend, .. } = run.totals;
    Ok(Prepared {
        notices: notices(&run, &prepared, &replay),
        run_id: run.id,
        run_dir: run.dir,
        started_at: run.started_at,
        attempt: run.attempt + 1,
        totals: Totals {
            elapsed_ms,
            agent_count,
            peak_parallel_agents,
            spend,
            ..Totals::default()
        },
        replay,
        origin: Origin::Resume(lock),
        ..prepared
    })
}

/// What is reused, what is not and why, and which finished commands may run again.
pub(super) fn notices(run: &Run, prepared: &Prepared, replay: &Replay) -> Vec<String> {
    let mut notices = Vec::new();
    if run.launch.code_hash != prepared.launch.code_hash {
        notices.push("The workflow has changed. Calls that are still the same are reused.".into());
    }
    let mut agents = BTreeMap::<_, u32>::new();
    let mut commands = Vec::new();
    for call in replay.unclaimed() {
        match call.kind {
            CallKind::Agent => {
                *agents.entry(replay.flaw(call).map(|it| it.to_string())).or_default() += 1
            }
            CallKind::Bash if call.state == CallState::Completed => {
                commands.push(call.label.as_str())
            }
            _ => {}
        }
    }
    notices.extend(agents.into_iter().map(|(flaw, number)| match flaw {
        None => format!("{} can be reused.", count(number, "agent result")),
        Some(flaw) => format!("Not reused, as {flaw}: {}.", count(number, "agent call")),
    }));
    if !commands.is_empty() {
        let total = count(commands.len(), "finished command");
        commands.sort_unstable();
        commands.dedup();
        let more = if commands.len() > MOST_COMMANDS_NAMED { "; …" } else { "" };
        commands.truncate(MOST_COMMANDS_NAMED);
        let names = commands.join("; ");
        notices.push(format!(
            "{total} may run again, but only after a new result in the same branch: {names}{more}"
        ));
    }
    notices
}
