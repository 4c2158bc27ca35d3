//! One attempt: the real engine, and in place of the runtime a list of things that may happen next,
//! of which chance picks one.

use std::collections::{BTreeMap, VecDeque};

use fastrand::Rng;
use moonflow::engine::crash::Heard;
use moonflow::engine::protocol::{
    Activity, Answer, Check, Command, CommitId, Conclusion, Ended, Entry, Event, Start, Use,
};
use moonflow::engine::{Engine, Setup};
use moonflow::model::files::{Edit, Look};
use moonflow::model::{CallId, CallKind, Totals};
use moonflow_vm::RequestId;
use serde_json::Value;

use crate::files::{Texts, Tree, content, first_snapshot, path};
use crate::jobs::{Step, item_file, mark, steps};
use crate::project::{Faults, Past, Project};
use crate::script::{Op, Script, Task};
use crate::trace;

struct Job {
    task: Task,
    call: CallId,
    steps: VecDeque<Step>,
    /// What is left of an agent that fails.
    steps_before_failing: Option<usize>,
    answer: String,
    /// The files that it has edited, as it found them.
    saw: String,
    is_confined: bool,
    is_blocked: bool,
    is_cancelled: bool,
}

enum DiskWork {
    Check(Check),
    /// What is left to write, and what has been written.
    Write(VecDeque<Edit>, Vec<Edit>),
    File(RequestId, CallId, Task),
}

pub struct Attempt<'a> {
    project: &'a mut Project,
    rng: &'a mut Rng,
    faults: Faults,
    known: Tree,
    script: Script,
    next_turn: Option<Option<(RequestId, Answer)>>,
    inbox: VecDeque<Event>,
    jobs: BTreeMap<RequestId, Job>,
    disk_work: VecDeque<DiskWork>,
    uncommitted: Vec<Entry>,
    commits: VecDeque<(CommitId, Vec<Entry>)>,
}

/// `None` if it crashed.
pub fn run(
    project: &mut Project,
    rng: &mut Rng,
    setup: Setup,
    past: Past,
    faults: Faults,
) -> Option<(Conclusion, Totals)> {
    let lookups = project.journal.lookups();
    let mut engine =
        Engine::new(setup, Totals::default(), past.records, past.history, &lookups, &Texts);
    let mut attempt = Attempt {
        script: Script::new(&project.workflow),
        known: past.known,
        next_turn: Some(None),
        inbox: VecDeque::new(),
        jobs: BTreeMap::new(),
        disk_work: VecDeque::new(),
        uncommitted: Vec::new(),
        commits: VecDeque::new(),
        project,
        rng,
        faults,
    };
    for step in 0.. {
        attempt.project.steps = step;
        if Some(step) == faults.crash_at {
            return None;
        }
        if Some(step) == faults.cancel_at {
            attempt.inbox.push_back(Event::Stop(Conclusion::Cancelled));
        }
        let Some(event) = attempt.next_event() else { continue };
        for command in engine.step(event, attempt.project.now) {
            if let Some(conclusion) = attempt.carry_out(command) {
                let committed = attempt.commits.into_iter().flat_map(|(_, entries)| entries);
                committed.chain(attempt.uncommitted).for_each(|it| attempt.project.journal.add(it));
                return Some((conclusion, engine.totals));
            }
        }
    }
    unreachable!()
}

impl Attempt<'_> {
    fn next_event(&mut self) -> Option<Event> {
        self.project.now += self.project.step_ms;
        let waiting = [
            !self.inbox.is_empty(),
            self.next_turn.is_some(),
            !self.commits.is_empty(),
            !self.disk_work.is_empty(),
            !self.jobs.is_empty(),
        ];
        let possible: Vec<usize> = (0..waiting.len()).filter(|&kind| waiting[kind]).collect();
        match self.rng.choice(possible).expect("the engine waits for nothing") {
            0 => return self.inbox.pop_front(),
            1 => self.inbox.push_back(Event::Turn(self.script.turn(self.next_turn.take()?))),
            2 => {
                let (id, entries) = self.commits.pop_front()?;
                entries.into_iter().for_each(|entry| self.project.journal.add(entry));
                self.inbox.push_back(Event::Committed(id));
            }
            3 => self.work_on_disk(),
            _ => {
                let request = *self.rng.choice(Vec::from_iter(self.jobs.keys()))?;
                self.work_on_job(request);
            }
        }
        None
    }

    fn carry_out(&mut self, command: Command) -> Option<Conclusion> {
        match command {
            Command::Deliver(delivery) => {
                self.next_turn = Some(Some((delivery.request, delivery.answer)));
            }
            Command::Start(start) => self.start(start),
            Command::Cancel(request) => {
                self.jobs.entry(request).and_modify(|job| job.is_cancelled = true);
            }
            Command::Check(check) => self.disk_work.push_back(DiskWork::Check(check)),
            Command::Write(edits) => {
                self.disk_work.push_back(DiskWork::Write(edits.into(), Vec::new()))
            }
            Command::Journal(entry) => self.uncommitted.push(entry),
            Command::Commit { id, .. } => {
                self.commits.push_back((id, std::mem::take(&mut self.uncommitted)));
            }
            Command::Finish(conclusion) => return Some(conclusion),
            _ => {}
        }
        None
    }

    fn start(&mut self, Start { request, call, repeat, continues, .. }: Start) {
        let task = self.script.task(request);
        trace(format_args!(
            "  call {call} is {:?} {} {}, going on from {continues:?}",
            task.op, task.site, task.item
        ));
        if matches!(task.op, Op::ReadFile | Op::WriteFile | Op::Append) {
            return self.disk_work.push_back(DiskWork::File(request, call, task));
        }
        let continued = continues.and_then(|call| self.project.journal.sessions.get(&call));
        let steps = continued.cloned().unwrap_or_else(|| steps(&task));
        let fails = task.kind().0 == CallKind::Agent && self.rng.f32() < self.faults.failure_rate;
        let job = Job {
            steps_before_failing: fails.then(|| self.rng.usize(..=steps.len())),
            answer: format!("{:?} of {} characters", task.op, task.text.len()),
            saw: String::new(),
            is_confined: repeat.is_some(),
            is_blocked: false,
            is_cancelled: false,
            steps,
            task,
            call,
        };
        self.jobs.insert(request, job);
        self.tell(request, call, Activity::Started { may_write: None });
    }

    fn tell(&mut self, request: RequestId, call: CallId, activity: Activity) {
        let at_ms = self.project.now;
        self.project.heard.push(Heard(call, at_ms, activity.clone()));
        self.inbox.push_back(Event::Activity { request, activity, at_ms });
    }

    fn work_on_job(&mut self, request: RequestId) {
        let mut job = self.jobs.remove(&request).unwrap();
        let ended = if job.is_cancelled {
            Ended::cancelled()
        } else if job.steps_before_failing == Some(0) && self.faults.failures_pause {
            Ended::paused("the quota is spent".to_owned())
        } else if job.steps_before_failing == Some(0) {
            Ended::thrown("it failed".into())
        } else if let Some(step) = job.steps.pop_front() {
            job.steps_before_failing = job.steps_before_failing.map(|left| left - 1);
            self.take_step(request, &mut job, step);
            self.jobs.insert(request, job);
            return;
        } else {
            self.project.note_finished(&job.task, job.call, job.saw + &job.answer);
            let blocked = job.is_blocked.then(|| "the network".into());
            Ended { blocked, ..Ended::value(job.answer.into()) }
        };
        self.inbox.push_back(Event::Ended(request, ended.into()));
    }

    fn take_step(&mut self, request: RequestId, job: &mut Job, step: Step) {
        let Project { disk, now, published, journal, .. } = &mut *self.project;
        match step {
            Step::Tell(activity) => self.tell(request, job.call, activity),
            Step::Read(file) => job.answer = disk.read(&file),
            Step::Mark(file, line) => {
                job.saw += &disk.read(&file);
                disk.change_line(&file, line, &mark(job.task.site), *now);
                // A session knows of every edit that was made.
                journal.sessions.insert(job.call, job.steps.iter().skip(1).cloned().collect());
                self.project.add_notes_after(&job.task, &file);
            }
            Step::SaveSession => drop(journal.sessions.insert(job.call, job.steps.clone())),
            Step::Search => {
                let sources = disk.sources().into_iter();
                let found = sources.filter(|(_, text)| text.contains("bug"));
                job.answer = format!("{:?}", Vec::from_iter(found));
            }
            Step::Test => {
                job.answer = format!("{:?}", disk.sources().values());
                disk.write(&path("junit.xml"), Some(job.answer.clone()), *now);
            }
            Step::Commit => disk.commit(*now),
            Step::Publish if job.is_confined => job.is_blocked = true,
            Step::Publish => published.push((job.task.site, job.task.item)),
        }
    }

    fn work_on_disk(&mut self) {
        let Project { disk, now, .. } = &mut *self.project;
        let event = match self.disk_work.pop_front().unwrap() {
            DiskWork::Check(Check { snapshot, scan, read, written }) => {
                let only = (!scan).then(|| read.into_iter().chain(written).collect());
                let sightings = disk.look(&mut self.known, only);
                Event::Checked { snapshot: snapshot.then(first_snapshot), sightings }
            }
            DiskWork::Write(mut left, mut made) => {
                let paths = left.iter().map(|edit| edit.path.clone()).collect();
                let sightings = disk.look(&mut self.known, Some(paths));
                let is_as_expected =
                    |edit: &Edit| edit.before == disk.files.get(&edit.path).map(|it| content(it));
                let may_write = sightings.is_empty() && left.iter().all(is_as_expected);
                match left.pop_front().filter(|_| may_write) {
                    Some(edit) => {
                        disk.write(
                            &edit.path,
                            edit.after.as_ref().map(|it| it.0.to_string()),
                            *now,
                        );
                        disk.look(&mut self.known, Some(vec![edit.path.clone()]));
                        made.push(edit);
                        return self.disk_work.push_front(DiskWork::Write(left, made));
                    }
                    None => Event::Written { made, sightings },
                }
            }
            DiskWork::File(request, call, task) => {
                Event::Ended(request, self.work_on_file(call, &task).into())
            }
        };
        self.inbox.push_back(event);
    }

    fn work_on_file(&mut self, call: CallId, task: &Task) -> Ended {
        let Project { disk, now, heard, .. } = &mut *self.project;
        let file = match task.op {
            Op::ReadFile => item_file(task.item),
            Op::WriteFile => path(&format!("out/{}", task.item)),
            _ => path("out/log"),
        };
        let sightings = disk.look(&mut self.known, Some(vec![file.clone()]));
        self.inbox.push_back(Event::Noticed { paths: vec![file.clone()], sightings });
        let text = match task.op {
            Op::ReadFile => {
                return Ended {
                    looks: vec![Look::File(file.clone())],
                    ..Ended::value(disk.read(&file).into())
                };
            }
            Op::WriteFile => task.text.clone(),
            _ => format!("{}{} {}\n", disk.read(&file), task.site, task.item),
        };
        heard.push(Heard(call, *now, Activity::ToolStarted(vec![Use::Edit(file.clone())])));
        disk.write(&file, Some(text), *now);
        heard.push(Heard(call, *now, Activity::ToolEnded));
        let sightings = disk.look(&mut self.known, Some(vec![file.clone()]));
        let looks = Vec::from_iter(sightings.is_empty().then_some(Look::File(file)));
        let edits = sightings.into_iter().map(|it| it.found.edit).collect();
        Ended { edits, looks, ..Ended::value(Value::from("written")) }
    }
}
