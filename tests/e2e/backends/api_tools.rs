//! The built-in agent's tools.

use serde_json::{Value, json};

use super::{call, calling, tool_results};
use crate::support::Sandbox;
use crate::support::mock::Reply;

/// Makes the calls in a project with these files, and gives their results.
fn using(files: &[(&str, &str)], calls: &[(&str, Value)]) -> (Sandbox, Vec<String>) {
    let mock = calling(calls.iter().map(|(name, arguments)| Reply::tool(name, arguments.clone())));
    let sandbox = Sandbox::bare().with_api(&mock);
    std::fs::write(sandbox.path("private"), "private words").unwrap();
    files.iter().for_each(|(name, text)| sandbox.write(&format!("work/{name}"), text));
    std::os::unix::fs::symlink(sandbox.path("private"), sandbox.path("work/link")).unwrap();
    call(&sandbox, "'work'", "cwd: 'work'");
    let results = tool_results(&mock);
    (sandbox, results)
}

#[test]
fn searching_obeys_gitignore() {
    let files = [
        (".gitignore", "built"),
        ("src/a.rs", "one\nTwo\n"),
        ("built/b.rs", "two"),
        ("c.md", "two"),
    ];
    let calls = [
        ("grep", json!({ "pattern": "tw.", "ignoreCase": true, "glob": "*.rs", "context": 1 })),
        ("find", json!({ "pattern": "*.{rs,md}" })),
        ("find", json!({ "pattern": "*", "limit": 1 })),
        ("ls", json!({})),
        ("read", json!({ "path": "src/a.rs", "limit": 1 })),
    ];
    let expected = [
        "src/a.rs-1- one\nsrc/a.rs:2: Two\n",
        "c.md\nsrc/a.rs\n",
        ".gitignore\n[There is more: narrow the search, or raise limit]",
        ".gitignore\nbuilt/\nc.md\nlink\nsrc/\n",
        "one\n[There is more: go on from offset 2]",
    ];
    assert_eq!(using(&files, &calls).1, expected);
}

#[test]
fn an_edit_needs_one_match_and_keeps_line_endings() {
    let edit = |old, new| ("edit", json!({ "path": "a", "oldText": old, "newText": new }));
    let calls = [edit("o", "0"), edit("six", "6"), edit("one\ntwo", "1\n2")];
    let (sandbox, results) = using(&[("a", "\u{feff}one\r\ntwo\r\n")], &calls);
    assert!(
        results[0].contains("more than once") && results[1].contains("is not in"),
        "{results:?}"
    );
    assert_eq!(sandbox.read("work/a"), "\u{feff}1\r\n2\r\n");
}

#[test]
fn file_tools_stay_in_the_directory() {
    let calls = [
        ("read", json!({ "path": "../private" })),
        ("read", json!({ "path": "link" })),
        ("write", json!({ "path": "link", "content": "" })),
        ("edit", json!({ "path": "link", "oldText": "private", "newText": "" })),
        ("grep", json!({ "pattern": "private", "path": ".." })),
        ("find", json!({ "pattern": "*", "path": ".." })),
        ("ls", json!({ "path": ".." })),
        ("grep", json!({ "pattern": "private" })),
    ];
    let (sandbox, mut results) = using(&[("a", "")], &calls);
    assert_eq!(results.pop().unwrap(), "No matches.");
    assert!(results.iter().all(|it| it.contains("outside your working directory")), "{results:?}");
    assert_eq!(sandbox.read("private"), "private words");
}

#[test]
fn the_shell_has_no_provider_key_and_reports_how_it_ended() {
    let calls = [
        ("bash", json!({ "command": "env" })),
        ("bash", json!({ "command": "echo no >&2; exit 3" })),
        ("bash", json!({ "command": "sleep 600", "timeout": 0.05 })),
        ("bash", json!({ "command": "yes | head -c 1000000" })),
        ("bash", json!({ "cmd": "ls" })),
    ];
    let results = using(&[("a", "")], &calls).1;
    assert!(results[0].contains("HOME=") && !results[0].contains("sk-mock-key"), "{}", results[0]);
    assert_eq!(results[1], "Error: exit code 3\nno\n");
    assert!(results[2].contains("timed out") && results[3].starts_with("[The first 948800 bytes"));
    assert!(results[4].contains("missing field `command`"));
}
