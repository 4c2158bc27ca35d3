//! Drives the engine alone through generated workflows and histories, and compares each ending with
//! that of one clean run.
//!
//! `MOONFLOW_HISTORIES=20000` runs more of them, and `MOONFLOW_HISTORY=<seed>` shows one.

// Helpers of tests fail as tests do.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod attempt;
mod files;
mod jobs;
mod project;
mod script;

use std::collections::HashSet;

use fastrand::Rng;
use moonflow::engine::person::Choice;
use moonflow::engine::protocol::Conclusion;
use moonflow::model::Standing;
use moonflow::model::files::FilePath;

use self::files::{Disk, Tree, path};
use self::jobs::{MARKS, NOTE, STATE, item_file, mark};
use self::project::{Faults, Project, first_files};
use self::script::{ITEMS, Op, Workflow};

fn new_project(rng: &mut Rng) -> Project {
    Project::new(Workflow::generate(rng), first_files(rng), rng.choice([1, 30, 3000]).unwrap())
}

/// Resumes, with nothing going wrong, until the run has ended well.
fn finish(project: &mut Project, rng: &mut Rng) -> (String, Tree) {
    for _ in 0..40 {
        match project.attempt(rng, Faults::default(), Choice::Reapply).0.unwrap() {
            (Conclusion::Completed(output), totals) if totals.integrity.is_whole() => {
                return (output.unwrap().to_string(), comparable(&project.disk));
            }
            (Conclusion::Paused(cause), _) => {
                assert!(cause.to_string().contains("--commands"), "{cause}")
            }
            (Conclusion::ReplayAgain | Conclusion::Completed(_), _) => {}
            (other, _) => panic!("{other:?}"),
        }
    }
    panic!("the run never ends");
}

/// Items append in any order.
fn comparable(disk: &Disk) -> Tree {
    let mut files = disk.files.clone();
    if let Some(log) = files.get_mut(&path("out/log")) {
        let mut lines: Vec<&str> = log.lines().collect();
        lines.sort_unstable();
        *log = lines.join("\n");
    }
    files
}

fn assert_nothing_happened_twice(project: &Project, clean: &Project) {
    let once: HashSet<_> = project.published.iter().collect();
    assert_eq!(once.len(), project.published.len(), "{:?}", project.published);
    let is_missing = |effect| !once.contains(effect);
    assert!(project.has_kept_a_command || !clean.published.iter().any(is_missing));
}

#[test]
fn a_crash_at_any_step_loses_nothing_and_repeats_nothing() {
    for seed in 0..8 {
        let fresh = new_project(&mut Rng::with_seed(seed));
        let mut clean = fresh.clone();
        let expected = finish(&mut clean, &mut Rng::with_seed(seed));
        for crash_at in 0..clean.steps {
            let (mut project, mut rng) = (fresh.clone(), Rng::with_seed(seed));
            let is_power_cut = crash_at % 3 == 0;
            let faults = Faults { crash_at: Some(crash_at), is_power_cut, ..Faults::default() };
            project.attempt(&mut rng, faults, Choice::Reapply);
            assert_eq!(finish(&mut project, &mut rng), expected, "seed {seed}, step {crash_at}");
            assert_nothing_happened_twice(&project, &clean);
            // Where agents write one file at one moment, nobody can tell whose edit was cut off.
            if !project.workflow.has(Op::FixShared) {
                assert_eq!(project.paid_needlessly, 0, "seed {seed}, step {crash_at}");
            }
        }
    }
}

/// A run with its mishaps, and what a clean run needs in order to end the same.
struct Story {
    project: Project,
    rng: Rng,
    first: Tree,
    /// The person's notes, each after the site that had last written its file, if one had.
    notes: Vec<(FilePath, Option<u32>)>,
    /// Nothing was asked to run again, so no answer need be paid for twice.
    is_thrifty: bool,
}

impl Story {
    fn go_wrong(&mut self, choice: Choice) {
        let rng = &mut self.rng;
        let step = Some(rng.usize(..400));
        let faults = match rng.u8(..8) {
            0..3 => Faults { crash_at: step, ..Faults::default() },
            3 => Faults {
                crash_at: step,
                is_power_cut: true,
                failure_rate: 0.1,
                ..Faults::default()
            },
            4 => Faults { cancel_at: step, ..Faults::default() },
            5 => Faults { failure_rate: 0.2, failures_pause: true, ..Faults::default() },
            _ => Faults { failure_rate: 0.2, ..Faults::default() },
        };
        trace(format_args!("attempt with {faults:?}, {choice:?}"));
        let (ended, undone) = self.project.attempt(rng, faults, choice);
        trace(format_args!(
            "  {:?}\n  {:?}",
            ended.as_ref().map(|it| &it.0),
            self.project.disk.sources()
        ));
        if choice == Choice::Redo && !undone.is_empty() {
            self.is_thrifty = false;
            self.notes
                .iter_mut()
                .filter(|(file, _)| undone.contains(file))
                .for_each(|it| it.1 = None);
        }
        for (file, _) in self.notes.iter().filter(|_| ended.is_some() || !faults.is_power_cut) {
            assert!(self.project.disk.read(file).contains("mine"), "the note in {file} is gone");
        }
    }

    /// Gives the person's choice for the next resume.
    fn meddle(&mut self) -> Choice {
        let project = &mut self.project;
        let file = item_file(self.rng.usize(..ITEMS));
        let (text, has_note) = (project.disk.read(&file), self.notes.iter().any(|it| it.0 == file));
        let writer = project.last_finished_writer(&file);
        match self.rng.u8(..9) {
            // Nothing could then tell the person's change from the call's.
            0..=3 if project.has_unrecorded_change(&file) => {}
            0 | 1 if !has_note && writer.is_none_or(|site| project.workflow.has_site(site)) => {
                trace(format_args!("the person adds a note to {file}, after {writer:?}"));
                project.disk.change_line(&file, NOTE, " mine", project.now);
                self.notes.push((file, writer));
            }
            2 if writer.is_none() && !text.contains("bug") => {
                trace(format_args!("the person adds a bug to {file}"));
                project.disk.change_line(&file, STATE, " bug", project.now);
                self.first.insert(file.clone(), self.first[&file].replace("fine", "fine bug"));
            }
            3 if writer.is_some_and(|site| text.contains(&mark(site)))
                && !project.workflow.has(Op::Commit) =>
            {
                trace(format_args!("the person undoes the edits to {file}"));
                let mut lines: Vec<&str> = text.split('\n').collect();
                lines[MARKS] = "f";
                project.disk.write(&file, Some(lines.join("\n")), project.now);
                return if self.rng.bool() { Choice::Redo } else { Choice::Reapply };
            }
            4 => {
                trace(format_args!("the script is reworded"));
                project.workflow.wording += 1;
            }
            5 if project.workflow.stages.len() > 1 && self.notes.is_empty() => {
                let dropped = project.workflow.stages.remove(self.rng.usize(..2));
                trace(format_args!("the script drops {dropped:?}"));
            }
            6 => {
                let from = self.rng.u32(..30);
                trace(format_args!("a fork starts before site {from}"));
                let later = project.journal.calls.values_mut().filter(|it| it.node >= Some(from));
                later.for_each(|call| call.journal.standing = Standing::Barred);
                self.is_thrifty = false;
            }
            _ => {}
        }
        Choice::Reapply
    }

    fn clean_project(&self) -> Project {
        let mut clean = Project::new(self.project.workflow.clone(), self.first.clone(), 30);
        for (file, after) in &self.notes {
            match after {
                Some(site) => clean.notes_to_add.push((file.clone(), *site)),
                None => clean.disk.change_line(file, NOTE, " mine", 0),
            }
        }
        clean
    }
}

fn trace(line: std::fmt::Arguments) {
    if std::env::var_os("MOONFLOW_HISTORY").is_some() {
        println!("{line}");
    }
}

/// Gives how many agents were paid, and how many needlessly, where that can be told.
fn live_through(seed: u64) -> (usize, usize) {
    let mut rng = Rng::with_seed(seed);
    let project = new_project(&mut rng);
    trace(format_args!("{:?}", project.workflow));
    let first = project.first.clone();
    let mut story = Story { project, rng, first, notes: Vec::new(), is_thrifty: true };
    story.go_wrong(Choice::Reapply);
    for _ in 0..story.rng.usize(1..4) {
        let choice = story.meddle();
        story.go_wrong(choice);
    }
    trace(format_args!("to the end"));
    let ending = finish(&mut story.project, &mut story.rng);
    trace(format_args!("the clean run"));
    let mut clean = story.clean_project();
    assert_eq!(ending, finish(&mut clean, &mut story.rng));
    let Story { project, is_thrifty, .. } = story;
    assert_nothing_happened_twice(&project, &clean);
    let are_reads_known = !project.workflow.has(Op::ShellReview);
    if is_thrifty && are_reads_known { (project.paid, project.paid_needlessly) } else { (0, 0) }
}

#[test]
fn a_resumed_run_ends_as_a_clean_one_does() {
    let number = |name| std::env::var(name).ok().map(|it| it.parse::<u64>().unwrap());
    let seeds = match number("MOONFLOW_HISTORY") {
        Some(seed) => seed..seed + 1,
        None => 0..number("MOONFLOW_HISTORIES").unwrap_or(1000),
    };
    let (mut paid, mut needless, mut wrong) = (0, 0, Vec::new());
    for seed in seeds {
        match std::panic::catch_unwind(|| live_through(seed)) {
            Ok(counts) => (paid, needless) = (paid + counts.0, needless + counts.1),
            Err(_) => wrong.push(seed),
        }
    }
    println!("{needless} of {paid} agents saw just what a stored answer had seen");
    assert!(wrong.is_empty(), "{} histories went wrong: {wrong:?}", wrong.len());
    assert!(paid > 0 && needless * 50 <= paid);
}
