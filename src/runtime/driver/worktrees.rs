//! Starts the calls that need a worktree's folder but no agent or command.

use std::sync::Arc;

use moonflow_vm::WorktreeAction;
use tokio_util::sync::CancellationToken;

use super::Driver;
use super::commands::Stopper;
use crate::engine::protocol::{Ended, Event};
use crate::runtime::executor::Reporter;
use crate::runtime::file_work::FileWork;
use crate::runtime::worktrees::{Workplaces, WorktreeWork};

impl Driver<'_> {
    pub(super) fn start_on_worktree(&mut self, work: WorktreeWork, mut reporter: Reporter) {
        let Reporter { request, call, .. } = reporter;
        self.executor.expect_changes();
        if self.disk.is_dry || !matches!(work.action, WorktreeAction::Open { .. }) {
            return self
                .disk
                .queue(move |disk| Ok(Event::Ended(request, work.perform(disk, call)?.into())));
        }
        reporter.worktrees = Workplaces::only(&work.name);
        let cancel = CancellationToken::new();
        self.stoppers.insert(request, Stopper::Job(cancel.clone()));
        let preparing = self.executor.prepare_worktrees(reporter.clone(), cancel);
        let disk = Arc::clone(&self.disk);
        reporter.end_with(tokio::spawn(async move {
            let name = work.name.clone();
            let opened = disk.ask(move |disk| work.perform(disk, call)).await;
            let Some(opened) = opened else { return Ended::cancelled() };
            if opened.error.is_some() {
                return opened;
            }
            let Err(failed) = preparing.await else { return opened };
            let discard = WorktreeWork { name, action: WorktreeAction::Discard, handle: ().into() };
            let discarded = disk.ask(move |disk| discard.perform(disk, call)).await;
            let edits = [opened.edits, discarded.unwrap_or_default().edits].concat();
            Ended { edits, ..*failed }
        }));
    }

    pub(super) fn start_on_file(&mut self, file: FileWork, mut reporter: Reporter) {
        let Reporter { request, call, .. } = reporter;
        let (secrets, disk) = (self.ledger.secrets.clone(), Arc::clone(&self.disk));
        let worktree = file.worktree.as_ref().map(|(name, _)| name.clone());
        let perform = move || {
            disk.queue(move |disk| {
                Ok(Event::Ended(request, file.perform(disk, call, &secrets)?.into()))
            });
        };
        if self.disk.is_dry {
            return perform();
        }
        let Some(name) = worktree else { return perform() };
        reporter.worktrees = Workplaces::only(&name);
        let preparing = self.executor.prepare_worktrees(reporter.clone(), CancellationToken::new());
        tokio::spawn(async move {
            match preparing.await {
                Ok(()) => perform(),
                Err(failed) => reporter.end(*failed),
            }
        });
    }
}
