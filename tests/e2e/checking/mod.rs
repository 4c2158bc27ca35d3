//! `check`, as its users call it.

mod access;

use serde_json::json;

use crate::support::Sandbox;

const SOUND: &str = "return await agent(`About ${args.topic}`, { model: 'haiku' });\n";

#[test]
fn a_sound_workflow_passes_by_name_or_path() {
    let sandbox = Sandbox::bare();
    sandbox.workflow("sound", SOUND);
    for reference in ["sound", ".pi/workflows/sound.js", "hello"] {
        let checked = sandbox.moonflow(&["check", reference, r#"{"topic": "a"}"#]).exits(0);
        assert!(checked.stdout.starts_with(&format!("{reference}: ok\n")), "{checked:?}");
        assert_eq!(checked.stderr, "");
    }
    assert!(!sandbox.path(".pi/workflows/runs").exists());
}

#[test]
fn errors_exit_with_2_and_warnings_do_not() {
    let sandbox = Sandbox::bare();
    sandbox.workflow("warns", "return await agent('a', { modle: 'haiku' });");
    sandbox.workflow("fails", "\nreturn await agnet('a');");
    sandbox.moonflow(&["check", "warns"]).exits(0).says("did you mean `model`?");
    let failed = sandbox.moonflow(&["check", "fails"]).exits(2);
    assert!(failed.stdout.starts_with("fails: 1 error\n") && !failed.stderr.contains('\x1b'));
    failed.says("--> .pi/workflows/fails.js:2:14").says("2 | return await agnet('a');");

    let reply = sandbox.moonflow(&["check", "fails", "--json"]).exits(2).json();
    assert_eq!(reply["ok"], false);
    assert_eq!(
        reply["diagnostics"],
        json!([{
            "severity": "error", "code": "undeclared", "message": "`agnet` is not declared",
            "help": "did you mean `agent`?", "file": ".pi/workflows/fails.js",
            "line": 2, "column": 14, "endLine": 2, "endColumn": 19,
        }])
    );
}

#[test]
fn a_missing_workflow_is_still_one_json_value() {
    let reply = Sandbox::bare().moonflow(&["check", "helo", "--json"]).exits(2).json();
    assert_eq!(reply["diagnostics"][0]["code"], "unreadable");
}

#[test]
fn several_files_are_all_checked() {
    let sandbox = Sandbox::bare();
    sandbox.write("a.js", SOUND);
    sandbox.write("b.js", "await agent('a');");
    sandbox.write("c.js", b"return '\xff';");
    sandbox.moonflow(&["check", "--files", "a.js", "a.js"]).exits(0);
    let arguments = ["check", "--json", "--files", "gone.js", "c.js", "b.js", "a.js"];
    let reply = sandbox.moonflow(&arguments).exits(2).json();
    let found = reply["diagnostics"].as_array().unwrap().iter();
    let found: Vec<_> = found.map(|it| json!([it["file"], it["code"]])).collect();
    let expected = [["gone.js", "unreadable"], ["c.js", "unreadable"], ["b.js", "missing-return"]];
    assert_eq!(json!(found), json!(expected));
}

#[test]
fn input_is_checked_only_when_it_is_given() {
    let sandbox = Sandbox::bare();
    sandbox.workflow("typed", "export const meta = { input: { required: ['dir'] } };\nreturn 1;");
    sandbox.write("input.json", r#"{"dir": "src"}"#);
    sandbox.moonflow(&["check", "typed"]).exits(0);
    sandbox.moonflow(&["check", "typed", "--input-file", "input.json"]).exits(0);
    sandbox.moonflow(&["check", "typed", "{}"]).exits(2).says("the input needs `dir`");
    sandbox.moonflow(&["check", "typed", "{dir"]).exits(2).says("starts like JSON");
}

#[test]
fn sub_workflows_and_personas_come_from_the_project() {
    let sandbox = Sandbox::bare();
    sandbox.write(".pi/personas/auditor.json", "{}");
    sandbox.workflow("leaf", "return await agent('a', { agentType: 'auditor' });");
    sandbox.workflow("parent", "return await workflow('leaf');");
    sandbox.workflow("grandparent", "return await workflow('parent');");
    sandbox.workflow("own", "return await workflow({ scriptPath: './.pi/workflows/own.js' });");
    sandbox.workflow("typo", "return await workflow('leaff');");
    for name in ["leaf", "parent"] {
        assert_eq!(sandbox.moonflow(&["check", name]).exits(0).stderr, "");
    }
    sandbox.moonflow(&["check", "grandparent"]).exits(2).says("depth limit is 1");
    sandbox.moonflow(&["check", "own"]).exits(2).says("cannot call itself");
    sandbox.moonflow(&["check", "typo"]).exits(2).says("did you mean leaf?");
    let untrusted = ["check", "--untrusted", "./.pi/workflows/leaf.js"];
    sandbox.moonflow(&untrusted).exits(2).says("no persona `auditor`");
}

#[test]
fn positions_are_the_same_however_a_file_was_saved() {
    let sandbox = Sandbox::bare();
    let clean = "#!/usr/bin/env moonflow\nconst é = 1;\nreturn [é, agnet];\n";
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [clean.as_bytes(), windows.as_bytes(), &utf16] {
        sandbox.write("saved.js", saved);
        sandbox.moonflow(&["check", "saved.js"]).exits(2).says("saved.js:3:12");
    }
}

#[test]
fn a_huge_file_is_refused_unread() {
    let sandbox = Sandbox::bare();
    std::fs::File::create(sandbox.path("huge.js")).unwrap().set_len(1 << 32).unwrap();
    sandbox.moonflow(&["check", "huge.js"]).exits(2).says("larger than 4 MiB");
}

#[test]
fn the_summary_counts_agents_for_the_input() {
    let sandbox = Sandbox::bare();
    sandbox.workflow("leaf", SOUND);
    sandbox
        .workflow("fan", "await bash('ls');\nawait agents(args.files);\nreturn workflow('leaf');");
    let general = sandbox.moonflow(&["check", "fan"]).exits(0).stdout;
    assert!(["files.length", "haiku", "shell"].iter().all(|it| general.contains(it)), "{general}");

    let input = json!({ "files": vec!["a"; 70] }).to_string();
    let reply = sandbox.moonflow(&["check", "fan", &input, "--json"]).exits(0).json();
    assert_eq!(reply["summary"]["agents"]["least"], 71);
    assert_eq!(reply["diagnostics"][0]["code"], "too-many-agents");
    sandbox.write(".pi/moonflow.toml", "[limits]\nmax_agents = 71\n");
    assert_eq!(sandbox.moonflow(&["check", "fan", &input]).exits(0).stderr, "");
}
