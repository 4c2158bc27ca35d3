//! What `.ci/release` packs works with nothing beside it.

use std::os::unix::fs::symlink;
use std::process::Command;

use super::finish;
use crate::support::mock::{Mock, Reply};
use crate::support::real::PI;
use crate::support::{Finished, MOONFLOW, Sandbox};

fn succeed(command: &mut Command) -> Finished {
    Finished::from(command.output().unwrap()).exits(0)
}

#[test]
#[ignore = "needs Pi: run .ci/hosts"]
fn the_archive_and_the_npm_package_run_on_their_own() {
    let mock = Mock::in_turn([Reply::text("an answer")]);
    let sandbox = Sandbox::bare().with_pi(&mock, PI).with("npm_config_offline", "true");
    let dist = sandbox.outside("dist");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/release");
    let packed = succeed(Command::new("bash").args([script, MOONFLOW]).arg(&dist)).stdout;
    let file = |ending| packed.lines().find(|line| line.ends_with(ending)).unwrap();

    succeed(
        Command::new("tar")
            .args(["xzf", file(".tar.gz"), "--strip-components=1"])
            .current_dir(&dist),
    );
    let unpacked = || sandbox.program(dist.join("moonflow"));
    succeed(unpacked().args(["run", "self-consistency", r#"{"question": "Why?"}"#, "--dry-run"]));
    succeed(unpacked().args(["setup", "pi"]));
    assert!(finish(&sandbox, "pi", &["-p", "/workflow list"]).exits(0).stdout.contains("hello"));
    succeed(unpacked().args(["setup", "pi", "--remove"]));

    symlink(which::which("npm").unwrap(), sandbox.outside("bin/npm")).unwrap();
    finish(&sandbox, "pi", &["install", &format!("npm:moonflow-pi@file:{}", file(".tgz"))])
        .exits(0);
    let run = finish(&sandbox, "pi", &["-p", "/workflow run hello"]).exits(0);
    assert!(run.stdout.contains("hello: completed") && run.stdout.contains("an answer"), "{run:?}");
}
