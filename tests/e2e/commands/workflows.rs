use std::process::Stdio;

use super::{assert_has, assert_prints, column};
use crate::support::Sandbox;
use crate::watching::pty::Pty;

#[test]
fn a_name_leads_to_the_first_of_five_places() {
    let sandbox = Sandbox::bare();
    let places = [
        ".pi/workflows/drafts",
        ".pi/workflows",
        "../home/.pi/agent/workflows/drafts",
        "../home/.pi/agent/workflows",
    ];
    for place in places {
        sandbox.write(&format!("{place}/hello.js"), format!("return {place:?};"));
    }
    let listed = sandbox.json_of(&["ls"]);
    assert_eq!(column(&listed, "scope")[..4], ["project", "project", "global", "global"]);
    assert_prints(sandbox.moonflow(&["list"]), &["draft", "shadowed", "built in, read-only"]);
    assert_prints(sandbox.moonflow(&["--untrusted", "show", "hello"]), &[places[2]]);
    assert_prints(sandbox.moonflow(&["show", "builtin:hello"]), &["List 3 facts"]);
    for place in places {
        assert_prints(sandbox.moonflow(&["edit", "hello"]), &[&format!("{place:?}")]);
        sandbox.moonflow(&["rm", "hello", "--yes"]).exits(0);
    }
    sandbox.moonflow(&["delete", "hello", "--yes"]).exits(2).says("read-only");
}

#[test]
fn listing_is_recursive_and_skips_what_is_no_workflow() {
    let sandbox = Sandbox::bare();
    for file in ["team/audit.mjs", "a.cjs", "runs/x/workflow-source.js", "graphs/g.js", "notes.md"]
    {
        sandbox.write(&format!(".pi/workflows/{file}"), "return 1;");
    }
    assert_eq!(
        column(&sandbox.json_of(&["list", "--scope", "project"]), "name"),
        ["a", "team/audit"]
    );
    sandbox.moonflow(&["check", "team/audit"]).exits(0);
    sandbox.moonflow(&["list", "--scope", "project", "--untrusted"]).exits(2).says("not trusted");
    sandbox.moonflow(&["show", "team/audot"]).exits(2).says("did you mean team/audit?");
}

#[test]
fn the_catalog_has_26_patterns_and_no_aliases() {
    let sandbox = Sandbox::bare();
    let patterns = sandbox.json_of(&["patterns"]);
    let count =
        |category| column(&patterns, "category").iter().filter(|it| **it == category).count();
    assert_eq!(["scaffold", "compose", "use-case"].map(count), [12, 7, 7]);
    assert_eq!(column(&patterns, "key")[..3], ["contract-gate", "guardrails", "router"]);
    for field in ["title", "blurb", "useWhen", "inputHint"] {
        assert!(!column(&patterns, field).contains(&""), "a pattern has no {field}");
    }
    let text = sandbox.moonflow(&["catalog"]).exits(0).stdout;
    assert_has(&text, &column(&patterns, "key"));
    assert_prints(
        sandbox.moonflow(&["patterns", "Adaptive-Tournament.js"]),
        &["Sample input", "agent"],
    );
    for legacy in ["deep-research", "default"] {
        sandbox.moonflow(&["show", legacy]).exits(2);
        sandbox.moonflow(&["new", "x", "--pattern", legacy]).exits(2).says("complex-research");
    }
}

#[test]
fn a_new_workflow_passes_its_check_and_a_dry_run() {
    let sandbox = Sandbox::bare();
    sandbox.write("main.rs", "fn main() {}");
    assert_eq!(sandbox.moonflow(&["new", "team/mine"]).exits(0).stderr, "");
    assert_has(&sandbox.read(".pi/workflows/team/mine.js"), &["name: \"team/mine\""]);
    assert_has(&sandbox.read(".pi/workflows/moonflow.d.ts"), &["declare function agent("]);
    sandbox.moonflow(&["check", "team/mine"]).exits(0);
    sandbox.moonflow(&["run", "team/mine", "--dry-run"]).exits(0);
}

#[test]
fn nothing_is_overwritten_or_deleted_unconfirmed() {
    let sandbox = Sandbox::bare();
    sandbox.workflow("mine", "return 1;");
    sandbox.moonflow(&["create", "mine"]).exits(2).says("--yes");
    sandbox.moonflow(&["delete", "mine"]).exits(2).says("--yes");
    assert_eq!(sandbox.read(".pi/workflows/mine.js"), "return 1;");
    sandbox.moonflow(&["new", "mine", "--from-pattern=tournament", "-y"]).exits(0);
    assert_has(&sandbox.read(".pi/workflows/mine.js"), &["bracket"]);
    for name in ["../out", "/abs", "a b", "runs/x"] {
        sandbox.moonflow(&["new", name]).exits(2);
    }
    sandbox.moonflow(&["new", "other", "--untrusted"]).exits(2).says("not trusted");
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let sandbox = Sandbox::new();
    let source = "#!/usr/bin/env moonflow\r\nreturn `é\r\n${args.text}`;\r\n";
    let utf16 = |text: &str| {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()
    };
    sandbox.write("my flows/café.js", utf16(source));
    sandbox.write("my flows/bom.js", format!("\u{feff}{source}"));
    sandbox.write("in put.txt", utf16("a\r\nb\r\n"));
    for file in ["my flows/café.js", "my flows/bom.js"] {
        assert_eq!(
            sandbox.json_of(&["run", file, "--input-file", "in put.txt"])["output"],
            "é\na\nb"
        );
    }
    sandbox.write("latin.js", b"// ok\n// caf\xe9\nreturn 1;");
    sandbox.moonflow(&["run", "latin.js"]).exits(2).says("latin.js:2: not valid UTF-8");
    sandbox.write("bad.json", "{\n\"a\": 1,\n}");
    sandbox.moonflow(&["run", "hello", "--input-file", "bad.json"]).exits(2).says("bad.json:3:1");
}

#[test]
fn the_index_counts_each_drafts_runs() {
    let sandbox = Sandbox::new();
    sandbox.workflow("drafts/unused", "return 1;");
    sandbox.workflow("drafts/used", "if (args.fail) throw new Error('no'); return 1;");
    sandbox.moonflow(&["run", "used"]).exits(0);
    sandbox.moonflow(&["run", "used", r#"{"fail": true}"#]).exits(1);
    assert_eq!(column(&sandbox.json_of(&["index"]), "draft"), ["used", "unused"]);
    let index = sandbox.read(".pi/workflows/drafts/INDEX.md");
    assert_has(&index, &["| used | 2 | 1 | 1 |", "| failed |", "| unused | 0 | 0 | 0 | - | - |"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::bare();
    for arguments in [&["list"][..], &["completions", "bash"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output =
            sandbox.command(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
    }
    assert_prints(sandbox.moonflow(&["completions", "zsh"]), &["#compdef moonflow", "delete-run"]);
}

#[test]
fn at_a_terminal_the_editor_opens_and_deleting_asks() {
    let sandbox = Sandbox::bare().with("EDITOR", "sed -i 's/return 1/return nope/'");
    sandbox.workflow("mine", "return 1;");
    let start = |arguments: &[&str]| Pty::start(&sandbox.command(arguments), (100, 30));
    assert!(start(&["edit", "mine"]).sees("mine.js:1:8").ends().success());
    assert!(!start(&["rm", "mine"]).sees("[y/N]").press("\r").ends().success());
    assert_eq!(sandbox.read(".pi/workflows/mine.js"), "return nope;");
    assert!(start(&["rm", "mine"]).sees("[y/N]").press("y\r").sees("Deleted").ends().success());
}
