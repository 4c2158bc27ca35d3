//! `isolation: "worktree"`.

use std::fs;
use std::process::Stdio;

use super::*;
use crate::support::wait_until;

fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("sub/file", "first");
    sandbox.commit_all();
    sandbox
}

#[test]
fn many_start_at_once_and_only_the_touched_ones_are_kept() {
    let sandbox = repository();
    sandbox.write("sub/file", "uncommitted");
    let source = r#"
        const commit = "[[bash git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m x]]";
        const prompts = ["[[write file edited]]", "[[touch new]] [[fail]]", commit, ...Array(9).fill("[[cat file]]")];
        return agents(prompts, { isolation: "worktree", cwd: "sub", name: "a..b.lock" });"#;
    let results = run(&sandbox, source, &["--concurrency", "12"]).exits(3).json()["output"].take();
    let (touched, untouched) = results.as_array().unwrap().split_at(3);
    assert!(
        untouched.iter().all(|result| result["output"] == "first" && result["worktree"].is_null())
    );

    let branches = sandbox.git(&["branch", "--list", "moonflow/*", "--format=%(refname:short)"]);
    let kept: Vec<_> =
        touched.iter().map(|result| result["worktree"]["branch"].as_str().unwrap()).collect();
    assert_eq!(branches.lines().collect::<Vec<_>>(), kept);
    assert_eq!(sandbox.git(&["worktree", "list"]).lines().count(), 4);
    assert_eq!(sandbox.read("sub/file"), "uncommitted");
    assert!(!sandbox.git(&["status", "--porcelain", "-uall"]).contains("worktrees"));

    sandbox.moonflow(&["delete-run", "latest", "--yes"]).exits(0);
    let edited = format!("{}/sub/file", touched[0]["worktree"]["path"].as_str().unwrap());
    assert_eq!(fs::read_to_string(edited).unwrap().trim(), "edited");
}

#[test]
fn each_is_cut_from_the_current_commit() {
    let source = r#"
        await agent("[[cat sub/file]]", { isolation: "worktree" });
        await bash("echo second > sub/file; git -c user.name=a -c user.email=a@example.com commit -qam x");
        return agent("[[cat sub/file]]", { isolation: "worktree" });"#;
    assert_eq!(output(&repository(), 0, source), "second");
}

#[test]
fn a_resume_starts_in_new_ones_and_clears_up_after_the_crash() {
    let sandbox = repository();
    sandbox.workflow("w", r#"return agents(["looker", "editor"], { isolation: "worktree" })"#);
    let started = sandbox.outside("started");
    sandbox.steer(&[
        ("looker", "[[hang]]"),
        ("editor", &format!("[[touch half]] [[touch {}]] [[hang]]", started.display())),
    ]);
    let mut first = sandbox.command(&["run", "w"]).stderr(Stdio::null()).spawn().unwrap();
    wait_until("both are at work", || started.exists() && sandbox.launches().len() == 2);
    first.kill().unwrap();
    first.wait().unwrap();
    sandbox.steer(&[]);
    sandbox.moonflow(&["resume"]).exits(0).says("work from before the resume");
    assert_eq!(sandbox.git(&["branch", "--list", "moonflow/*"]).lines().count(), 1);
}

#[test]
fn outside_a_repository_the_agent_does_not_run() {
    let sandbox = Sandbox::new();
    run(&sandbox, r#"return agent("x", { isolation: "worktree" })"#, &[])
        .exits(1)
        .says("git repository");
    assert!(sandbox.launches().is_empty());
}
