//! Kills runs at random moments and resumes them. `MOONFLOW_KILLS=10000` makes it the long form.

use std::collections::HashSet;
use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::Connection;
use serde_json::{Value, json};

use super::{finish, project};
use crate::support::Sandbox;
use crate::support::launches::is_running;

const CHILD: &str = "await appendArtifact('children', `${args.n}\\n`); return agent(`child ${args.n} after ${args.after}`)";

#[test]
fn runs_killed_at_random_never_repeat_committed_work() {
    let wanted: usize = std::env::var("MOONFLOW_KILLS").map_or(20, |kills| kills.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(7);
    let start = Instant::now();
    check_output(&new_project().run(&[]).exits(0).json());
    // The moments spread over a run however quick this machine is, and follow it as its load changes.
    let mut longest = start.elapsed() / 2;
    let mut kills = 0;
    while kills < wanted {
        let survived = survive(|| longest.mul_f64(random.f64()));
        longest = longest.mul_f64(if survived < 6 { 0.6 } else { 1.2 });
        kills += survived;
        println!("{kills} kills");
    }
}

fn new_project() -> Sandbox {
    let sandbox = project(include_str!("crashes.js"));
    sandbox.workflow("child", CHILD);
    sandbox
}

/// Takes one run to its end, and gives the number of kills on the way.
fn survive(mut moment: impl FnMut() -> Duration) -> usize {
    let sandbox = new_project();
    for kills in 0.. {
        let journal = sandbox.latest()["runId"].as_str().map(|id| sandbox.journal(id));
        // A resume waits for this lock, which the guardian holds until it has ended the agents.
        if let Some(journal) = &journal {
            File::open(journal.with_file_name("run.lock")).unwrap().lock().unwrap();
        }
        assert!(!sandbox.launches().iter().any(|launch| is_running(launch.pid)));
        let exists = journal.is_some();
        let committed = journal.as_deref().map(committed).unwrap_or_default();
        let (launched, started) = (sandbox.launches().len(), commands(&sandbox).len());
        let arguments =
            if exists { ["resume", "--force", "--json"] } else { ["run", "w", "--json"] };
        let mut child = sandbox.spawn(&arguments);
        if kills < 12 {
            std::thread::sleep(moment());
            child.kill().unwrap();
        }
        let ended = finish(child);
        for call in [&sandbox.prompts()[launched..], &commands(&sandbox)[started..]].concat() {
            assert!(!committed.contains(&call), "{call} was repeated");
        }
        if ended.code != -1 {
            check_output(&ended.exits(0).json());
            // A kill may leave this file rewound, so only its end shows that each command counts once.
            let items = Vec::from_iter((0..6).map(|i| format!("item{i}")));
            assert_eq!(sorted_lines(&sandbox.read("steps")), items);
            assert!(commands(&sandbox).len() >= items.len());
            return kills;
        }
    }
    unreachable!()
}

fn commands(sandbox: &Sandbox) -> Vec<String> {
    let starts = std::fs::read_to_string(sandbox.outside("home/starts")).unwrap_or_default();
    starts.lines().map(|item| format!("echo {item} >> ~/starts")).collect()
}

/// The prompts and commands whose results are in the store, which must be sound.
fn committed(journal: &Path) -> HashSet<String> {
    let store = Connection::open(journal).unwrap();
    let verdict: String = store.query_row("PRAGMA integrity_check", [], |row| row.get(0)).unwrap();
    assert_eq!(verdict, "ok");
    let sql = "SELECT coalesce(value ->> 'prompt', value ->> 'command')
               FROM calls JOIN call_values USING (id)
               WHERE state = 'completed' AND part = 'request' AND kind IN ('agent', 'bash')";
    let mut query = store.prepare(sql).unwrap();
    query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

fn check_output(record: &Value) {
    let output = &record["output"];
    let items: Vec<String> = (0..6).map(|i| format!("item{i}")).collect();
    let arrivals: Vec<String> = serde_json::from_value(output["arrivals"].clone()).unwrap();
    for (item, result) in items.iter().zip(output["results"].as_array().unwrap()) {
        let earlier = &arrivals[..arrivals.iter().position(|other| other == item).unwrap()];
        assert_eq!(result, format!("echo: echo: {item} came after {}", earlier.join(",")).trim());
    }
    let winner = output["won"]["winner"].as_str().unwrap();
    assert_eq!(output["nested"], json!([1, 2].map(|n| format!("echo: child {n} after {winner}"))));
    assert_eq!(sorted_lines(output["log"].as_str().unwrap()), items);
    let children = std::fs::read_to_string(super::run_dir(record).join("children")).unwrap();
    assert_eq!(sorted_lines(&children), ["1", "2"]);
}

fn sorted_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<&str> = text.lines().collect();
    lines.sort_unstable();
    lines
}
