//! Random workflows go through random histories in the real program, and must end as one clean run
//! does. `MOONFLOW_HISTORIES=500`, or `100..200`, picks the seeds.

mod stages;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

use super::machines::{self, Mishap};
use super::world::{Cue, KILLED, Paid, Trouble, World, source};
use crate::support::Finished;
use stages::Stage;

const FILES: usize = 4;
const CONCURRENCY: usize = 4;
const MISHAPS: [Mishap; 4] =
    [Mishap::KillWorker, Mishap::FreezeWorker, Mishap::CutOffWorker, Mishap::RestartServer];

#[derive(Clone, Copy, PartialEq)]
enum Agents {
    Here,
    OnWorkers,
}

#[test]
fn any_history_ends_as_a_clean_run_does() {
    play_histories(Agents::Here, "12");
}

#[test]
#[ignore = "needs .ci/temporal"]
fn so_does_any_history_on_workers() {
    machines::start();
    let struck = play_histories(Agents::OnWorkers, "4");
    let counts = MISHAPS.map(|mishap| (mishap, struck.iter().filter(|it| **it == mishap).count()));
    eprintln!("the mishaps: {counts:?}");
    assert!(!struck.is_empty());
}

/// Gives the mishaps that have struck.
fn play_histories(agents: Agents, usual_seeds: &str) -> Vec<Mishap> {
    let seeds = std::env::var("MOONFLOW_HISTORIES").unwrap_or(usual_seeds.into());
    let mut mishaps = Vec::new();
    let (first, end) = seeds.split_once("..").unwrap_or(("0", &seeds));
    let (mut wrong, mut paid, mut wasted) = (Vec::new(), 0, 0);
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let mut history = History::new(seed, agents);
        if catch_unwind(AssertUnwindSafe(|| history.play())).is_err() {
            eprintln!("seed {seed}:\n{}\n{}\n", history.story.join("\n"), history.world.facts());
            wrong.push(seed);
        }
        mishaps.extend(history.world.mishaps());
        paid += history.paid.len();
        wasted += history.wasted.len();
        if !history.wasted.is_empty() {
            let story = history.story.join("\n");
            eprintln!("seed {seed} paid twice for {:?}:\n{story}", history.wasted);
        }
    }
    eprintln!("{paid} calls, of which {wasted} had been paid for before");
    assert_eq!(wrong, [0; 0], "these seeds ended wrong");
    // Timing decides how a history goes, and among a few of them one can exceed 2% by itself.
    let one_unlucky_history = if agents == Agents::Here { CONCURRENCY } else { 0 };
    assert!(paid > 0 && wasted <= paid / 50 + one_unlucky_history);
    mishaps
}

struct History {
    random: Rng,
    agents: Agents,
    /// The next attempt's, as a place in [`MISHAPS`].
    next_mishap: usize,
    world: World,
    has_git: bool,
    stages: Vec<Stage>,
    /// The files with the person's edits, and none of the run's.
    persons_files: BTreeMap<String, String>,
    /// The person has kept the result of a command that may have been cut off, or be another.
    has_kept_commands: bool,
    paid: Vec<Paid>,
    wasted: Vec<String>,
    story: Vec<String>,
}

#[derive(Debug, PartialEq)]
struct Ending {
    output: Value,
    files: BTreeMap<String, String>,
    commits: String,
}

impl History {
    fn new(seed: u64, agents: Agents) -> Self {
        let mut random = Rng::with_seed(seed);
        let file = |number| {
            let bugs: Vec<_> = (0..2).filter(|_| random.u8(..3) == 0).collect();
            (format!("src/{number}"), source(&bugs))
        };
        let persons_files: BTreeMap<_, _> = (0..FILES).map(file).collect();
        let stages = (0..random.usize(2..6)).map(|_| Stage::random(&mut random, FILES)).collect();
        let has_git = random.u8(..6) > 0 || agents == Agents::OnWorkers;
        let world = new_world(has_git, &persons_files);
        if agents == Agents::OnWorkers {
            world.hire_workers(seed);
        }
        let (has_kept_commands, paid, wasted, story) = Default::default();
        Self {
            random,
            agents,
            next_mishap: seed as usize,
            world,
            has_git,
            stages,
            persons_files,
            has_kept_commands,
            paid,
            wasted,
            story,
        }
    }

    fn play(&mut self) {
        self.save_script();
        self.plan_trouble();
        let is_remote = self.agents == Agents::OnWorkers;
        let run: &[_] = if is_remote { &["run", "w", "--remote"] } else { &["run", "w"] };
        let mut last = self.attempt(run, None);
        for _ in 0..self.random.usize(..4) {
            let has_reverted = self.person_acts();
            let kills = !has_reverted && self.random.u8(..4) == 0;
            let killed_after = kills.then(|| Duration::from_millis(self.random.u64(10..400)));
            let killed_after = killed_after.map(|time| if is_remote { 10 * time } else { time });
            let forks = !has_reverted && !kills && self.random.u8(..8) == 0;
            // A fork does not collect the calls that its original had sent.
            let forks = forks && !(is_remote && last.code == KILLED);
            let command = if forks { self.fork() } else { vec!["resume", "--force"] };
            self.plan_trouble();
            last = self.go_on(&command, &last, killed_after);
        }
        self.person_acts();
        for _ in 0..20 {
            last = self.go_on(&["resume", "--force"], &last, None);
            // A racer that had failed is reported once, though the race no longer needs it.
            if last.code != 4 && !last.stderr.contains("did not ask for it again") {
                break;
            }
        }
        self.compare_with_a_clean_run(last);
    }

    fn fork(&mut self) -> Vec<&'static str> {
        if self.paid.len() < 2 || self.random.bool() {
            return vec!["fork", "latest"];
        }
        self.paid.iter_mut().for_each(|paid| paid.saw.push("barred".into()));
        vec!["fork", "latest", "--before", self.random.choice(["1", "2"]).unwrap()]
    }

    /// Gives the answers that a resume asks for.
    fn go_on(
        &mut self,
        command: &[&str],
        last: &Finished,
        killed_after: Option<Duration>,
    ) -> Finished {
        let mut arguments = command.to_vec();
        if last.code == 4 && last.stderr.contains("--commands keep") {
            assert!(last.stderr.contains("open-issue.sh"), "consent was asked for a harmless call");
            arguments.extend(["--commands", "keep"]);
            self.has_kept_commands = true;
        }
        let finished = self.attempt(&arguments, killed_after);
        if finished.code != 2 {
            return finished;
        }
        finished.says("--reapply");
        assert!(self.story.iter().any(|line| line.starts_with("revert")), "nothing was undone");
        if self.random.bool() {
            arguments.push("--reapply");
        } else {
            arguments.push("--redo");
            self.paid.iter_mut().for_each(|paid| paid.saw.push("redone".into()));
        }
        self.attempt(&arguments, None)
    }

    fn attempt(&mut self, arguments: &[&str], killed_after: Option<Duration>) -> Finished {
        if self.agents == Agents::OnWorkers {
            machines::order(&json!({"do": "waitForServer"}));
        }
        let finished = self.world.attempt(arguments, killed_after);
        let mut paid = self.world.take_paid();
        let orders: Vec<_> =
            paid.iter().map(|paid| paid.order.chars().take(30).collect::<String>()).collect();
        self.story.push(format!(
            "{arguments:?}, killed after {killed_after:?}: exit {}, paid {orders:?}\n{}",
            finished.code, finished.stderr
        ));
        assert!([0, 2, 3, 4, KILLED].contains(&finished.code));
        // What a command or a search has read is not known from its result, and a race has a loser.
        let is_exact =
            |order: &str| !["shell", "search", "racer"].iter().any(|it| order.contains(it));
        for (index, call) in paid.iter().enumerate().filter(|(_, call)| is_exact(&call.order)) {
            // No script gives an order with a tag twice, but a second worker might be given it.
            let is_doubled = call.order.contains(" #") && paid[..index].contains(call);
            if is_doubled || self.paid.contains(call) {
                self.wasted.push(call.order.clone());
            }
        }
        if finished.code == KILLED {
            // The last answers may not have reached the journal, but those of workers are collected.
            let last = paid.split_off(paid.len().saturating_sub(CONCURRENCY));
            paid.extend(last.into_iter().filter(|call| call.is_remote));
        }
        self.paid.extend(paid);
        finished
    }

    fn plan_trouble(&mut self) {
        if self.agents == Agents::OnWorkers {
            let (mishap, requests) = (MISHAPS[self.next_mishap % 4], self.random.usize(..4));
            self.next_mishap += 1;
            self.story.push(format!("{mishap:?} after {requests} requests"));
            self.world.expect(Cue::Requests(requests), Trouble::Machine(mishap));
        }
        for _ in 0..self.random.usize(1..3) {
            let troubles = [Trouble::Kill, Trouble::Quota, Trouble::Failure, Trouble::Failure];
            let trouble = self.random.choice(troubles).unwrap();
            let requests = self.random.usize(..30).min(self.random.usize(..30));
            self.story.push(format!("{trouble:?} after {requests} requests"));
            self.world.expect(Cue::Requests(requests), trouble);
        }
    }

    /// Only in ways that leave one right outcome. Says whether a file was reverted.
    fn person_acts(&mut self) -> bool {
        let name = format!("src/{}", self.random.usize(..FILES));
        let slot = self.random.usize(..3);
        let is_committed =
            self.has_git && self.world.sandbox.git(&["log", "--format=%s", &name]) != "test\n";
        // A file that a checkpoint has restored was written, although it is as it was.
        let is_untouched = self.world.sandbox.read(&name) == self.persons_files[&name]
            && !self.story.iter().any(|line| line.contains("mark.restore"));
        match self.random.u8(..9) {
            // No answer depends on a note, so it is all the same when it was written.
            0 | 1 => self.edit(&name, &format!("note{slot}="), &format!("note{slot}=mine")),
            2 | 3 if is_untouched && !is_committed => {
                self.edit(&name, &format!("slot{slot}=fine"), &format!("slot{slot}=BUG"));
            }
            2 | 4 if !is_committed => {
                self.story.push(format!("revert {name}"));
                self.world.sandbox.write(&name, &self.persons_files[&name]);
                return true;
            }
            5 => {
                let (stage, place) = (
                    Stage::random(&mut self.random, FILES),
                    self.random.usize(..self.stages.len()),
                );
                let replaced = usize::from(self.random.bool());
                self.stages.splice(place..place + replaced, [stage]);
                self.save_script();
            }
            6 => {
                self.story.push("remove the runs' folders".into());
                std::fs::remove_dir_all(self.world.sandbox.path(".pi/workflows/runs")).ok();
            }
            7 => return self.undo(),
            _ => {}
        }
        false
    }

    /// Says whether the edits were left off.
    fn undo(&mut self) -> bool {
        let (before, sandbox) = (self.world.files(), &self.world.sandbox);
        let undone = sandbox.moonflow(&["undo", "--yes"]);
        self.story.push(format!("revert with undo: {undone:?}"));
        undone.exits(0);
        let mut files = self.world.files();
        files.retain(|name, _| ![".gitignore", "tests.sh", "open-issue.sh"].contains(&&**name));
        assert_eq!(files, self.persons_files);
        if self.random.bool() {
            return true;
        }
        self.story.push("undo --reapply".into());
        sandbox.moonflow(&["undo", "--yes", "--reapply"]).exits(0);
        assert_eq!(self.world.files(), before);
        false
    }

    fn edit(&mut self, name: &str, old: &str, new: &str) {
        let text = self.persons_files.get_mut(name).unwrap();
        if text.contains(old) {
            *text = text.replacen(old, new, 1);
            self.story.push(format!("edit {name}: {new}"));
            self.world.replace(name, old, new);
        }
    }

    fn save_script(&mut self) {
        let script = stages::script(&self.stages);
        self.world.sandbox.workflow("w", &script);
        self.story.push(script.split_once("\n};\n").unwrap().1.into());
    }

    fn compare_with_a_clean_run(&self, last: Finished) {
        if self.agents == Agents::OnWorkers && last.code == 0 {
            let report = machines::order(&json!({"do": "report"}));
            assert_eq!(report["refs"], 0, "parcels are left: {report}");
        }
        let clean = new_world(self.has_git, &self.persons_files);
        let expected = self.ending(&clean, clean.run(&stages::script(&self.stages)));
        assert_eq!(self.ending(&self.world, last), expected);
        let issues = self.world.issues();
        assert!(issues.windows(2).all(|pair| pair[0] != pair[1]), "opened twice: {issues:?}");
        assert!(self.has_kept_commands || clean.issues().iter().all(|it| issues.contains(it)));
    }

    fn ending(&self, world: &World, finished: Finished) -> Ending {
        let mut files = world.files();
        // Branches append in the order in which they end.
        if let Some(log) = files.get_mut("log") {
            let mut lines: Vec<_> = log.lines().collect();
            lines.sort_unstable();
            *log = lines.join("\n");
        }
        let commits = self.has_git.then(|| world.sandbox.git(&["log", "--format=%s"]));
        Ending {
            output: super::world::output(finished),
            files,
            commits: commits.unwrap_or_default(),
        }
    }
}

fn new_world(has_git: bool, files: &BTreeMap<String, String>) -> World {
    let world = if has_git { World::new(files) } else { World::without_git(files) };
    world.sandbox.workflow("part", stages::SUB_WORKFLOW);
    world
}
