//! Another attempt at a run, in its own place or in a fork.

use anyhow::Result;

use super::{Inheritance, Order, Origin, Prepared, ResumeOptions};
use crate::model::Totals;
use crate::project::Project;
use crate::project::input::Input;
use crate::store::lock::RunLock;
use crate::store::{Run, Store};
use crate::usage;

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
    next_attempt(project, run, lock, order)
}

/// The attempt that follows at once if a change by the person has only now found its place.
pub fn replay_again(ended: Prepared, lock: RunLock) -> Result<Prepared> {
    let run = Store::new(&ended.project).find(Some(&ended.run_id))?;
    let ResumeOptions { keep_failures, keep_stale, .. } = ended.order.resume;
    let resume = ResumeOptions { keep_failures, keep_stale, ..ResumeOptions::default() };
    let order = Order { resume, is_incremental: false, ..ended.order };
    next_attempt(ended.project, run, Some(lock), order)
}

fn next_attempt(
    project: Project,
    run: Run,
    lock: Option<RunLock>,
    order: Order,
) -> Result<Prepared> {
    let mut prepared = following(&run, project, None, order)?;
    prepared.launch.worktrees_dir = super::worktrees_dir(&prepared.project, &run.id);
    if run.launch.dirs() != prepared.launch.dirs() {
        prepared.launch.earlier_dirs.extend(run.launch.dirs().map(|dirs| (run.attempt, dirs)));
    }
    let Totals { elapsed_ms, agent_count, peak_parallel_agents, spend, .. } = run.totals;
    Ok(Prepared {
        run_id: run.id.clone(),
        run_dir: run.dir.clone(),
        started_at: run.started_at,
        totals: Totals {
            elapsed_ms,
            agent_count,
            peak_parallel_agents,
            spend,
            ..Totals::default()
        },
        origin: Origin::Resume { run: run.into(), lock },
        ..prepared
    })
}

pub fn fork(
    project: Project,
    reference: &str,
    before: Option<&str>,
    input: Option<Input>,
    order: Order,
) -> Result<Prepared> {
    let store = Store::new(&project);
    let run = store.find(Some(reference))?;
    let mut prepared = following(&run, project, input, order)?;
    prepared.launch.forked_from = Some(run.id.clone());
    prepared.launch.earlier_dirs.clear();
    prepared.notices.push(format!("Forked from {}.", run.id));
    prepared.origin = Origin::Inherited(Inheritance::fork(&store, run, before)?.into());
    Ok(prepared)
}

fn following(run: &Run, project: Project, input: Option<Input>, order: Order) -> Result<Prepared> {
    if order.is_incremental {
        return Err(usage!("--incremental starts a new run: use it with `run` or `start`"));
    }
    let workflow = run.current_workflow(&project)?;
    let input = input.map(|input| input.args(workflow.dialect()));
    let input = input.map_or_else(|| Store::new(&project).input(run), Ok)?;
    let mut prepared = Prepared::new(project, workflow, input, order, Some(&run.launch))?;
    prepared.attempt = run.attempt + 1;
    if run.launch.code_hash != prepared.launch.code_hash {
        let notice = "The workflow has changed. Calls that are still the same are reused.";
        prepared.notices.push(notice.into());
    }
    Ok(prepared)
}
