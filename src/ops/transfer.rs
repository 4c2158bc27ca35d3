//! Carries a run to another checkout or machine in one file.

use std::fs::File;
use std::path::{Component, Path};

use anyhow::{Context, Result, ensure};

use crate::catalog::{self, Scope};
use crate::files::KnownFiles;
use crate::model::facts::Fact;
use crate::model::files::{Content, FilePath, Place};
use crate::model::{Launch, Limits};
use crate::project::Project;
use crate::project::names::slug;
use crate::project::settings::LimitSettings;
use crate::runtime::past;
use crate::runtime::prepare::limits;
use crate::store::archive::{self, Unpacked};
use crate::store::lock::RunLock;
use crate::store::{Run, Store};
use crate::usage;

pub fn export(project: &Project, store: &Store, run: &Run, out: &Path) -> Result<()> {
    store.wait_for_release(run)?;
    if store.refresh(run)?.is_live() {
        return Err(usage!("run {} is live; pause it first, or wait for its end", run.id));
    }
    let lock = RunLock::reserve(project, &run.dir)?;
    let (_, known) = past::history(project, store, run)?;
    known.make_portable().context("cannot copy what the run needs of the repository")?;
    archive::write(&lock, out).with_context(|| format!("cannot write {}", out.display()))
}

pub enum Imported {
    Added(Run),
    /// The project has this run, and at least as far on.
    WasHere(Run),
}

/// Changes none of the project's files, and runs nothing.
pub fn import(project: &Project, store: &Store, file: &Path) -> Result<Imported> {
    let refuse = |error: anyhow::Error| usage!("cannot import {}: {error:#}", file.display());
    let archive = File::open(file).map_err(|error| refuse(error.into()))?;
    let unpacked = Unpacked::from(project, archive).map_err(refuse)?;
    let run = unpacked.run.clone();
    check_facts(project, &run, &unpacked.facts).map_err(refuse)?;
    if let Some(here) = store.get(&run.id)? {
        if here.attempt >= run.attempt {
            return Ok(Imported::WasHere(here));
        }
        return Err(refuse(usage!(
            "an earlier state of run {} is here; delete it first with `{}`",
            run.id,
            here.command("delete-run")
        )));
    }
    unpacked.install(launch_here(project, &run).map_err(refuse)?)?;
    Ok(Imported::Added(store.refresh(&run)?))
}

/// An archive must not choose the code that a resume runs, lift its sandbox or raise its limits.
fn launch_here(project: &Project, run: &Run) -> Result<Launch> {
    let own = project.settings()?.limits;
    let limits = LimitSettings::from(run.launch.limits).at_most(own).or(own);
    let limits = limits::over(limits, Limits::default())?;
    let is_the_projects = |file: &str| {
        let relative =
            run.launch.project_dir.as_ref().and_then(|dir| Path::new(file).strip_prefix(dir).ok());
        let is_artifact = |it: &Path| it.iter().any(|part| part.eq_ignore_ascii_case(&run.id));
        relative.is_some_and(|it| is_plain(it) && !is_artifact(it))
    };
    let by_name = || {
        let found = catalog::find(project, &run.workflow, Scope::Auto).ok();
        let path = found.as_ref().and_then(|workflow| workflow.path());
        path.map_or_else(
            || format!(".pi/workflows/{}.js", slug(&run.workflow)),
            |it| it.display().to_string(),
        )
    };
    let file =
        run.launch.file.clone().map(|file| if is_the_projects(&file) { file } else { by_name() });
    Ok(Launch { file, limits, sandbox: None, ..run.launch.clone() })
}

/// A resume writes the files that the facts name, and hands their commits to git.
fn check_facts(project: &Project, run: &Run, facts: &[String]) -> Result<()> {
    let known = KnownFiles::open(&project.cwd, &run.dir, &run.private_dir, None, [].iter())?;
    let check = |path: &FilePath, contents: [&Option<Content>; 2]| {
        let inside = |top: FilePath| {
            known.absolute(path).strip_prefix(known.absolute(&top)).is_ok_and(is_plain)
        };
        let is_safe = match path.place() {
            Place::Project(_) => inside(FilePath::project("")),
            Place::Artifact(_) => inside(FilePath::artifact("")),
            Place::Worktree(name) => is_plain(Path::new(name)),
            Place::Head => true,
        };
        ensure!(is_safe, "it names a file outside the project: {:?}", path.to_string());
        let is_name = |it: &&Content| !it.0.starts_with('-') && !it.0.contains(['/', '\n']);
        ensure!(
            contents.into_iter().flatten().all(|it| is_name(&it)),
            "its record of {path} is malformed"
        );
        Ok(())
    };
    for fact in facts {
        match serde_json::from_str(fact).context("its journal is damaged")? {
            Fact::Snapshot(snapshot) => {
                check(&FilePath::head(), [&snapshot.head, &None])?;
                snapshot
                    .files
                    .iter()
                    .try_for_each(|(path, content)| check(path, [content, &None]))?;
            }
            Fact::Changed { edit, .. } => check(&edit.path, [&edit.before, &edit.after])?,
            Fact::Planned(writes) => {
                let mut edits = writes.iter().map(|write| &write.edit);
                edits.try_for_each(|edit| check(&edit.path, [&edit.before, &edit.after]))?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// It stays below where it starts, and out of git's own files.
fn is_plain(path: &Path) -> bool {
    path.components()
        .all(|part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git")))
}
