//! Generated workflows, and a stand-in for the VM that runs them. Items that run at the same time
//! keep to their own files or lines, so every clean run of a workflow ends the same.

use std::cell::RefCell;
use std::collections::HashMap;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use fastrand::Rng;
use futures::future::{join_all, select};
use moonflow::engine::protocol::{Answer, Intent, Reach, ScriptEvent, Turn};
use moonflow::model::files::Look;
use moonflow::model::{Branch, Call, CallKind};
use moonflow_vm::RequestId;
use serde_json::json;

pub const ITEMS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Op {
    Review,
    ShellReview,
    /// Two reviews, of which the first to end counts.
    RacedReview,
    /// Edits two files, if a review has found a bug.
    Fix,
    /// Edits the item's line of a file that all items share.
    FixShared,
    ShellFix,
    ReadFile,
    WriteFile,
    Append,
    /// Has an effect outside the project.
    Publish,
    Summarise,
    Search,
    Test,
    Commit,
}

#[derive(Debug, Clone, Copy)]
pub enum Shape {
    Loop,
    Pipeline,
    /// Its items share their caller's branch.
    PromiseAll,
    Batches,
    /// Two workers take items from one list, in their caller's branch.
    Pool,
}

#[derive(Debug, Clone)]
pub enum Stage {
    Alone(Op),
    Each(Shape, Vec<Op>),
}

/// One call, with all that its key is made of.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Task {
    pub op: Op,
    pub site: u32,
    pub item: usize,
    pub text: String,
}

#[derive(Debug, Clone)]
pub struct Workflow {
    /// Each with a number that stays when another is removed.
    pub stages: Vec<(u32, Stage)>,
    /// Part of the prompts of the last stage.
    pub wording: u32,
}

impl Workflow {
    pub fn generate(rng: &mut Rng) -> Self {
        use Op::*;
        let for_items = [
            Review,
            Review,
            ShellReview,
            RacedReview,
            Fix,
            Fix,
            FixShared,
            ShellFix,
            ReadFile,
            WriteFile,
            Append,
            Publish,
            Summarise,
        ];
        let shapes = [Shape::Loop, Shape::Pipeline, Shape::PromiseAll, Shape::Batches, Shape::Pool];
        let mut stage = |_| {
            if rng.u8(..3) == 0 {
                return Stage::Alone(
                    rng.choice([Search, Test, Commit, Summarise, Publish]).unwrap(),
                );
            }
            let shape = rng.choice(shapes).unwrap();
            let mut ops: Vec<Op> =
                (0..rng.usize(1..4)).map(|_| rng.choice(for_items).unwrap()).collect();
            if matches!(shape, Shape::Loop) && rng.u8(..3) == 0 {
                ops.push(rng.choice([Test, Commit]).unwrap());
            }
            Stage::Each(shape, ops)
        };
        Self { stages: (0..3).map(|number| (number, stage(number))).collect(), wording: 0 }
    }

    pub fn has_site(&self, site: u32) -> bool {
        self.stages.iter().any(|(number, _)| *number == site / 10)
    }

    pub fn has(&self, wanted: Op) -> bool {
        self.stages.iter().any(|(_, stage)| match stage {
            Stage::Alone(op) => *op == wanted,
            Stage::Each(_, ops) => ops.contains(&wanted),
        })
    }
}

#[derive(Default)]
struct Host {
    events: Vec<ScriptEvent>,
    answers: HashMap<RequestId, Answer>,
    tasks: HashMap<RequestId, Task>,
}

pub struct Script {
    host: Rc<RefCell<Host>>,
    main: Pin<Box<dyn Future<Output = String>>>,
}

impl Script {
    pub fn new(workflow: &Workflow) -> Self {
        let host = Rc::<RefCell<Host>>::default();
        Self { main: Box::pin(run(Rc::clone(&host), workflow.clone())), host }
    }

    pub fn turn(&mut self, delivery: Option<(RequestId, Answer)>) -> Turn {
        self.host.borrow_mut().answers.extend(delivery);
        let end = match self.main.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(output) => Some(Ok(Some(output.into()))),
            Poll::Pending => None,
        };
        Turn { events: std::mem::take(&mut self.host.borrow_mut().events), end }
    }

    pub fn task(&self, request: RequestId) -> Task {
        self.host.borrow().tasks[&request].clone()
    }
}

type Shared = Rc<RefCell<Host>>;

async fn run(host: Shared, workflow: Workflow) -> String {
    let mut output = String::new();
    for (number, stage) in &workflow.stages {
        let text = if *number == 2 { format!("{}", workflow.wording) } else { String::new() };
        let (shape, ops) = match stage {
            Stage::Alone(op) => {
                output +=
                    &chain(&host, String::new(), number * 10, &[*op], 0, text + &output).await;
                continue;
            }
            Stage::Each(shape, ops) => (shape, ops),
        };
        let width = match shape {
            Shape::Loop => 1,
            Shape::Batches => 2,
            Shape::Pipeline | Shape::PromiseAll => ITEMS,
            Shape::Pool => {
                let item = |item| chain(&host, String::new(), number * 10, ops, item, text.clone());
                output += &in_pool(item).await.join(",");
                continue;
            }
        };
        for first in (0..ITEMS).step_by(width) {
            let items = (first..first + width).map(|item| {
                let branch = match shape {
                    Shape::Loop | Shape::PromiseAll => String::new(),
                    _ => format!("/{number}{first}.{}", item - first),
                };
                chain(&host, branch, number * 10, ops, item, text.clone())
            });
            output += &join_all(items).await.join(",");
        }
    }
    output
}

async fn in_pool<Said: Future<Output = String>>(
    work_on: impl Fn(usize) -> Said,
) -> [String; ITEMS] {
    let (left, said) = (RefCell::new(0..ITEMS), RefCell::<[String; ITEMS]>::default());
    let next = || left.borrow_mut().next();
    let worker = async || {
        while let Some(item) = next() {
            let text = work_on(item).await;
            said.borrow_mut()[item] = text;
        }
    };
    join_all([worker(), worker()]).await;
    said.into_inner()
}

/// Each call is told what the one before it said.
async fn chain(
    host: &Shared,
    branch: String,
    first: u32,
    ops: &[Op],
    item: usize,
    mut text: String,
) -> String {
    let mut said = Vec::new();
    for (site, &op) in (first..).zip(ops) {
        if op == Op::Fix && !said.is_empty() && !text.contains("bug") {
            continue;
        }
        let told =
            matches!(op, Op::Fix | Op::Summarise | Op::WriteFile | Op::Publish) || said.is_empty();
        let told = told && !matches!(op, Op::Test | Op::Commit);
        let task = Task { op, site, item, text: if told { text.clone() } else { String::new() } };
        let answer = if op == Op::RacedReview {
            let branches = [0, 1].map(|runner| format!("{branch}/9{site}{item}.{runner}"));
            let [one, other] = branches.clone().map(|branch| Asked::new(host, &task, branch));
            let (answer, winner) = match select(one, other).await {
                futures::future::Either::Left((answer, _)) => (answer, &branches[0]),
                futures::future::Either::Right((answer, _)) => (answer, &branches[1]),
            };
            if answer.is_ok() {
                host.borrow_mut().events.push(ScriptEvent::RaceWon(Branch(winner.clone())));
            }
            answer
        } else {
            Asked::new(host, &task, branch.clone()).await
        };
        text = match (op, answer) {
            (Op::Publish, _) => "published".into(),
            (_, Ok(value)) => value.as_str().unwrap().into(),
            (_, Err(_)) => "null".into(),
        };
        said.push(text.clone());
    }
    said.join(";")
}

/// A request, which is withdrawn if it is dropped unanswered.
struct Asked {
    host: Shared,
    request: Option<RequestId>,
}

impl Asked {
    fn new(shared: &Shared, task: &Task, branch: String) -> Self {
        let mut host = shared.borrow_mut();
        let request = RequestId(host.tasks.len() as u32);
        host.tasks.insert(request, task.clone());
        host.events.push(ScriptEvent::Asked(request, intent(task, Branch(branch)).into()));
        Self { host: Rc::clone(shared), request: Some(request) }
    }
}

impl Future for Asked {
    type Output = Answer;

    fn poll(mut self: Pin<&mut Self>, _: &mut Context) -> Poll<Answer> {
        let answer = self.host.borrow_mut().answers.remove(&self.request.unwrap());
        answer.map_or(Poll::Pending, |answer| {
            self.request = None;
            Poll::Ready(answer)
        })
    }
}

impl Drop for Asked {
    fn drop(&mut self) {
        self.host.borrow_mut().events.extend(self.request.map(ScriptEvent::Withdrawn));
    }
}

impl Task {
    pub fn kind(&self) -> (CallKind, Reach) {
        match self.op {
            Op::Review | Op::RacedReview | Op::Summarise | Op::Search => {
                (CallKind::Agent, Reach::Reads)
            }
            Op::ShellReview | Op::Fix | Op::FixShared => (CallKind::Agent, Reach::Tools),
            Op::ShellFix | Op::Publish | Op::Test | Op::Commit => (CallKind::Bash, Reach::Shell),
            Op::ReadFile => (CallKind::ReadFile, Reach::Reads),
            Op::WriteFile => (CallKind::WriteFile, Reach::NamedFiles),
            Op::Append => (CallKind::AppendFile, Reach::NamedFiles),
        }
    }
}

fn intent(task: &Task, branch: Branch) -> Intent {
    let (kind, reach) = task.kind();
    let label = format!("{:?} {} {}", task.op, task.site, task.item);
    let mut call = Call { kind, label, node: Some(task.site), ..Call::default() };
    call.agent = (kind == CallKind::Agent).then(Box::default);
    // The same command may be asked for again and again, and must keep its own results.
    call.journal.key = match task.op {
        Op::Test | Op::Commit => format!("{:?}", task.op),
        _ => format!("{task:?}"),
    };
    call.journal.branch = branch;
    let fields = json!({"command": call.label});
    Intent { call, fields, reach, everything: vec![Look::Everything], ..Intent::default() }
}
