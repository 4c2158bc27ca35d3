//! The sandbox, secrets and trust. Every secret here is made up. `.ci/sandbox` runs these tests as
//! a user without privileges.

mod agents;
mod commands;
mod programs;
mod secrets;
mod trust;

use serde_json::Value;

use crate::support::Sandbox;

const MECHANISMS: &[&str] =
    if cfg!(target_os = "macos") { &["seatbelt"] } else { &["bubblewrap", "landlock"] };

/// A repository with one commit, for each mechanism.
fn projects() -> impl Iterator<Item = (&'static str, Sandbox)> {
    MECHANISMS.iter().map(|mechanism| {
        println!("with {mechanism}");
        let sandbox = Sandbox::bare().with("MOONFLOW_SANDBOX_WITH", mechanism);
        sandbox.write_home(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
        sandbox.write(".gitignore", ".env\n");
        shell(&sandbox, "git init -q && git add . && git commit -qm first");
        (*mechanism, sandbox)
    })
}

/// Runs a command as the person, and gives its output.
#[track_caller]
fn shell(sandbox: &Sandbox, command: &str) -> String {
    let output = sandbox.program("/bin/sh").args(["-c", command]).output().unwrap();
    crate::support::Finished::from(output).exits(0).stdout
}

#[track_caller]
fn output(sandbox: &Sandbox, source: &str, flags: &[&str]) -> Value {
    sandbox.workflow("w", source);
    sandbox.moonflow(&[&["run", "w", "--json"], flags].concat()).exits(0).json()["output"].take()
}

#[track_caller]
fn assert_has(text: &str, words: &str) {
    assert!(text.contains(words), "no {words:?} in {text}");
}

/// Looks at all that runs have left in the project and the store, but for the copies of files that
/// an undo needs.
#[track_caller]
fn assert_not_stored(sandbox: &Sandbox, secret: &str) {
    let found = shell(
        sandbox,
        &format!(
            "grep -rlaF --exclude-dir=contents '{secret}' .pi/workflows/runs ~/.local/state; true"
        ),
    );
    assert_eq!(found, "", "{secret} is stored");
}
