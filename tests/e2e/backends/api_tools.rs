//! The built-in agent's tools.

use serde_json::{Value, json};

use super::{call, calling, tool_results};
use crate::support::Sandbox;
use crate::support::mock::{Mock, Reply};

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
        ("ls", json!({})),
        ("read", json!({ "path": "src/a.rs", "limit": 1 })),
        ("read", json!({ "path": "src/a.rs", "offset": 0, "limit": 0 })),
    ];
    let expected = [
        "src/a.rs-1- one\nsrc/a.rs:2: Two\n",
        "c.md\nsrc/a.rs\n",
        ".gitignore\nbuilt/\nc.md\nlink\nsrc/\n",
        "1\tone\n[src/a.rs has 2 lines: go on from offset 2]",
        "1\tone\n2\tTwo\n",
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
fn a_failed_edit_says_where_and_changes_nothing() {
    let file = "fn a() {\n    let x = 1;\n}\nfn b() {\n\tlet y = 2;\n}\n";
    let edit = |old: &[&str]| {
        let edits = old.iter().map(|old| json!({ "oldText": old, "newText": "" }));
        ("edit", json!({ "path": "a", "edits": edits.collect::<Value>() }))
    };
    let calls = [
        edit(&["let"]),
        edit(&["fn a", "fn b() {\n    let y = 2;"]),
        edit(&["x = 1", "= 1;"]),
        edit(&["something else entirely"]),
    ];
    let (sandbox, results) = using(&[("a", file)], &calls);
    let expected = [
        "at lines 2, 5",
        "line 4:\n4\tfn b() {\n5\t\tlet y = 2;",
        "overlap at line 2",
        "Nothing in it is close",
    ];
    for (result, words) in results.iter().zip(expected) {
        assert!(result.contains(words), "{result}");
    }
    assert!(results[1].contains("edits[1]"));
    assert_eq!(sandbox.read("work/a"), file);
}

#[test]
fn files_in_other_encodings_are_read_and_keep_their_bytes() {
    let edits = json!([{ "oldText": "two", "newText": "2" }, { "oldText": "one", "newText": "1" }]);
    let mock = calling([
        Reply::tool("read", json!({ "path": "wide" })),
        Reply::tool("read", json!({ "path": "latin" })),
        Reply::tool("edit", json!({ "path": "latin", "edits": edits })),
    ]);
    let sandbox = Sandbox::bare().with_api(&mock);
    sandbox.write("wide", b"\xff\xfeh\0i\0");
    sandbox.write("latin", b"one caf\xe9\ntwo");
    call(&sandbox, "'work'", "");
    assert_eq!(tool_results(&mock)[..2], ["1\thi\n", "1\tone caf\u{fffd}\n2\ttwo\n"]);
    assert_eq!(std::fs::read(sandbox.path("latin")).unwrap(), b"1 caf\xe9\n2");
}

#[test]
fn a_cut_output_names_a_file_that_the_agent_can_read() {
    let calls = [
        ("bash", json!({ "command": "cat long" }), "1\tline 1\n"),
        ("grep", json!({ "pattern": "line" }), "1\tlong:1: line 1\n"),
    ];
    let long: String = (1..=20_000).map(|number| format!("line {number}\n")).collect();
    for (tool, arguments, start) in calls {
        let named = |output: &str| {
            output.split("is in ").nth(1).unwrap().split(' ').next().unwrap().to_owned()
        };
        let mock = Mock::start(move |request| match &request.tool_results()[..] {
            [] => Reply::tool(tool, arguments.clone()),
            [cut] => Reply::tool("read", json!({ "path": named(cut) })),
            _ => Reply::text("done"),
        });
        let sandbox = Sandbox::bare().with_api(&mock);
        sandbox.write("work/long", &long);
        call(&sandbox, "'work'", "cwd: 'work'");
        let results = tool_results(&mock);
        assert!(results[0].len() < 52_000 && results[1].starts_with(start), "{:.200}", results[1]);
        let whole = std::fs::read_to_string(named(&results[0])).unwrap();
        assert!(whole.lines().count() == 20_000 && whole.ends_with("line 20000\n"));
    }
}

#[test]
fn a_very_long_line_is_read_in_pieces() {
    let line = "x".repeat(51_200) + "the end\nnext";
    let calls =
        [("read", json!({ "path": "a" })), ("read", json!({ "path": "a", "column": 51_201 }))];
    let results = using(&[("a", &line)], &calls).1;
    assert!(results[0].ends_with("go on from offset 1, column 51201]"));
    assert_eq!(results[1], "1\tthe end\n2\tnext\n");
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
    assert!(results[2].contains("timed out") && results[3].starts_with("[The first 948802 bytes"));
    assert!(results[4].contains("missing field `command`"));
}
