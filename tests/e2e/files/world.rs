//! A project with the model, an issue tracker outside it, and troubles that strike on cue.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use super::machines::{self, Mishap};
use super::model;
use crate::support::mock::{Mock, Reply, Request};
use crate::support::{Finished, Sandbox};

pub const KILLED: i32 = -1;
/// The title that stops the tracker.
const CLOSE: &str = "close";

/// Fails while a bug is left, and writes a report as test runners do.
const TESTS: &str = "grep -r BUG src | wc -l > junit.xml\necho \"$(cat junit.xml) fail\"\n\
    ! grep -rq BUG src\n";
/// Ends once the tracker has the issue.
const OPEN_ISSUE: &str =
    "set -e\nexec 3<>/dev/tcp/127.0.0.1/$TRACKER\necho \"$1\" >&3\nread <&3 || true\n";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trouble {
    Kill,
    Quota,
    Failure,
    /// It strikes the worker whose request is its cue.
    Machine(Mishap),
}

#[derive(Debug, Clone)]
pub enum Cue {
    /// A request for an order that begins so, after this many uses of tools.
    Order(String, usize),
    /// After this many more requests.
    Requests(usize),
}

/// A call that the model answered to the end.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Paid {
    pub order: String,
    pub saw: Vec<String>,
    pub is_remote: bool,
}

#[derive(Default)]
struct Happenings {
    troubles: Vec<(Cue, Trouble)>,
    process: Option<Pid>,
    paid: Vec<Paid>,
    issues: Vec<String>,
    mishaps: Vec<Mishap>,
    /// Each worker that was struck, and its order then. If it comes back, that is no finished call.
    lost: Vec<(String, String)>,
}

pub struct World {
    pub sandbox: Sandbox,
    happenings: Arc<Mutex<Happenings>>,
    model: Mock,
    tracker: u16,
}

impl World {
    /// The files are committed, with the scripts `tests.sh` and `open-issue.sh`.
    pub fn new(files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        let world = Self::without_git(files);
        world.sandbox.commit_all();
        world
    }

    pub fn without_git(
        files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Self {
        let happenings = Arc::new(Mutex::new(Happenings::default()));
        let shared = happenings.clone();
        let model = Mock::start(move |request| shared.lock().unwrap().answer(request));
        let tracker = start_tracker(&happenings);
        let sandbox = Sandbox::bare().with_api(&model).with("TRACKER", &tracker.to_string());
        sandbox.write_home(".gitconfig", "[user]\nname = test\nemail = test@example.com\n");
        sandbox.write("tests.sh", TESTS);
        sandbox.write("open-issue.sh", OPEN_ISSUE);
        sandbox.write(".gitignore", ".pi\n");
        for (name, text) in files {
            sandbox.write(name.as_ref(), text.as_ref());
        }
        Self { sandbox, happenings, model, tracker }
    }

    /// From now on its runs may use `--remote`.
    pub fn hire_workers(&self, seed: u64) {
        let model: u16 = self.model.url().rsplit(':').next().unwrap().parse().unwrap();
        let (home, tracker) = (self.sandbox.outside("home"), self.tracker);
        machines::order(
            &json!({"do": "serve", "home": home, "model": model, "tracker": tracker, "seed": seed}),
        );
    }

    /// Those that have struck.
    pub fn mishaps(&self) -> Vec<Mishap> {
        self.happenings.lock().unwrap().mishaps.clone()
    }

    pub fn expect(&self, cue: Cue, trouble: Trouble) {
        self.happenings.lock().unwrap().troubles.push((cue, trouble));
    }

    /// Strikes once, when the order is first given.
    pub fn at(&self, order: &str, trouble: Trouble) -> &Self {
        self.expect(Cue::Order(order.into(), 0), trouble);
        self
    }

    pub fn run(&self, script: &str) -> Finished {
        self.sandbox.workflow("w", script);
        self.attempt(&["run", "w"], None)
    }

    pub fn resume(&self, flags: &[&str]) -> Finished {
        self.attempt(&[&["resume"], flags].concat(), None)
    }

    pub fn attempt(&self, arguments: &[&str], killed_after: Option<Duration>) -> Finished {
        let mut command = self.sandbox.command(arguments);
        command.args(["--max-agents", "500"]).args([
            "--json",
            "--no-check",
            "--backend",
            "api",
            "--model",
            "openai/m",
            "--concurrency",
            "4",
        ]);
        let mut child = {
            let mut happenings = self.happenings.lock().unwrap();
            let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
            happenings.process = Some(Pid::from_raw(child.id().cast_signed()));
            child
        };
        if let Some(delay) = killed_after {
            std::thread::sleep(delay);
            child.kill().unwrap();
        }
        let finished = child.wait_with_output().unwrap();
        let mut happenings = self.happenings.lock().unwrap();
        happenings.process = None;
        happenings.troubles.clear();
        drop(happenings);
        self.wait_for_guardians();
        finished.into()
    }

    pub fn kill(&self) {
        self.happenings.lock().unwrap().kill();
    }

    /// The calls that were answered since this was last asked.
    pub fn take_paid(&self) -> Vec<Paid> {
        std::mem::take(&mut self.happenings.lock().unwrap().paid)
    }

    /// As [`Self::take_paid`]: their orders, sorted.
    pub fn paid(&self) -> Vec<String> {
        let mut orders: Vec<_> = self.take_paid().into_iter().map(|paid| paid.order).collect();
        orders.sort();
        orders
    }

    pub fn issues(&self) -> Vec<String> {
        let mut issues = self.happenings.lock().unwrap().issues.clone();
        issues.sort();
        issues
    }

    /// All but those in `.git` and `.pi`.
    pub fn files(&self) -> BTreeMap<String, String> {
        let root = self.sandbox.path("");
        let mut walk = ignore::WalkBuilder::new(&root);
        walk.standard_filters(false)
            .filter_entry(|it| it.file_name() != ".git" && it.file_name() != ".pi");
        let files = walk.build().map(|it| it.unwrap().into_path()).filter(|path| path.is_file());
        let named = |path: std::path::PathBuf| {
            (
                path.strip_prefix(&root).unwrap().display().to_string(),
                fs::read_to_string(&path).unwrap(),
            )
        };
        files.map(named).collect()
    }

    /// What the latest run's journal says of the files, for finding out why a test failed.
    pub fn facts(&self) -> String {
        let store = moonflow::store::Store::new(&self.sandbox.project());
        store.find(None).and_then(|run| store.facts(&run)).unwrap_or_default().join("\n")
    }

    pub fn replace(&self, name: &str, old: &str, new: &str) {
        let text = self.sandbox.read(name);
        assert!(text.contains(old), "no {old:?} in {text:?}");
        self.sandbox.write(name, text.replacen(old, new, 1));
    }

    /// A guardian holds its run's lock until it has put things in order.
    fn wait_for_guardians(&self) {
        let mut walk = ignore::WalkBuilder::new(self.sandbox.project().state_dir);
        let entries = walk.standard_filters(false).build().flatten();
        for lock in entries.filter(|entry| entry.file_name() == "run.lock") {
            fs::File::open(lock.path()).and_then(|lock| lock.lock_shared()).ok();
        }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.facts());
        }
        TcpStream::connect(("127.0.0.1", self.tracker))
            .and_then(|mut it| writeln!(it, "{CLOSE}"))
            .ok();
    }
}

impl Happenings {
    fn kill(&mut self) {
        if let Some(process) = self.process.take() {
            kill(process, Signal::SIGKILL).ok();
        }
    }

    fn answer(&mut self, request: &Request) -> Reply {
        let (order, saw) = (model::order(request), request.tool_results());
        let due = self.troubles.iter_mut().position(|(cue, _)| match cue {
            Cue::Order(start, tools) => order.starts_with(&**start) && saw.len() == *tools,
            Cue::Requests(left) => std::mem::replace(left, left.saturating_sub(1)) == 0,
        });
        let worker = machines::worker_of(request);
        match due.map(|index| self.troubles.remove(index).1) {
            Some(Trouble::Kill) => {
                self.kill();
                if worker.is_some() { self.obey(request) } else { Reply::Hang }
            }
            Some(Trouble::Machine(mishap)) => {
                if let Some(worker) = worker {
                    machines::strike(mishap, worker);
                    self.mishaps.push(mishap);
                    if mishap != Mishap::RestartServer {
                        self.lost.push((worker.into(), order));
                    }
                }
                self.obey(request)
            }
            Some(Trouble::Quota) => {
                let error = json!({ "code": "insufficient_quota", "message": "no credit is left" });
                Reply::Raw(429, json!({ "error": error }).to_string())
            }
            Some(Trouble::Failure) => Reply::error(400, "the request is not valid"),
            None => self.obey(request),
        }
    }

    fn obey(&mut self, request: &Request) -> Reply {
        let (reply, order) = (model::reply(request), model::order(request));
        let worker = machines::worker_of(request);
        let is_lost = worker.is_some_and(|it| self.lost.contains(&(it.into(), order.clone())));
        if matches!(reply, Reply::Text(_)) && !is_lost {
            self.paid.push(Paid {
                order,
                saw: request.tool_results(),
                is_remote: worker.is_some(),
            });
        }
        reply
    }
}

/// Takes a line from each connection as an issue's title, and gives its port.
fn start_tracker(happenings: &Arc<Mutex<Happenings>>) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, happenings) = (listener.local_addr().unwrap().port(), happenings.clone());
    std::thread::spawn(move || {
        for connection in listener.incoming().flatten() {
            let title = BufReader::new(&connection).lines().next().and_then(Result::ok);
            if title.as_deref() == Some(CLOSE) {
                return;
            }
            happenings.lock().unwrap().issues.extend(title);
        }
    });
    port
}

#[track_caller]
pub fn output(finished: Finished) -> Value {
    finished.exits(0).json()["output"].take()
}

/// A source file whose bugs and notes are far enough apart for edits of them to merge.
pub fn source(bugs: &[usize]) -> String {
    let slot = |slot| {
        let state = if bugs.contains(&slot) { "BUG" } else { "fine" };
        format!("a{slot}\nb{slot}\nslot{slot}={state}\nc{slot}\nd{slot}\nnote{slot}=\n")
    };
    format!("version=1;\n{}", (0..3).map(slot).collect::<String>())
}
