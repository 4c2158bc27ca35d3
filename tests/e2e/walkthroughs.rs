//! The commands of docs/walkthroughs.md, run in a shell as they stand there.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::manual::{blocks, page};
use crate::support::{Finished, Sandbox};

fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    symlink(env!("CARGO_BIN_EXE_moonflow"), sandbox.outside("bin/moonflow")).unwrap();
    let identity = "[user]\nname = test\nemail = test@example.com\n[init]\ndefaultBranch = main\n";
    fs::write(sandbox.outside("home/.gitconfig"), identity).unwrap();
    sandbox.write("src/a.js", "var a = 1;\n");
    sandbox.write("src/b.js", "var b = 2;\n");
    sandbox.write("test", "#!/bin/sh\n! grep -r broken src\n");
    fs::set_permissions(sandbox.path("test"), fs::Permissions::from_mode(0o755)).unwrap();
    sandbox.commit_all();
    sandbox
}

/// Runs the shell block with this index under a heading, and stops at a command that fails.
fn follow(sandbox: &Sandbox, heading: &str, index: usize) -> Finished {
    let page = page("docs/walkthroughs.md");
    let section = page.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let mut shell = sandbox.program(sandbox.outside("bin/bash"));
    shell.args(["-e", "-c", &blocks(section, "sh")[index]]).output().unwrap().into()
}

#[test]
fn the_audit_pays_again_only_for_the_file_that_changed() {
    let sandbox = repository();
    sandbox.steer(&[
        (r"\nsrc/a.js\n</untrusted", "[[cat src/a.js]]"),
        (r"\nsrc/b.js\n</untrusted", "[[cat src/b.js]]"),
    ]);
    follow(&sandbox, "An audit", 0).exits(0);
    assert_eq!(sandbox.launches().len(), 0);
    follow(&sandbox, "An audit", 1).exits(0);
    assert_eq!(sandbox.launches().len(), 3);
    follow(&sandbox, "An audit", 2).exits(0);
    let again = &sandbox.launches()[3..];
    let reviews =
        |file: &str| again.iter().filter(|it| it.prompt.contains(&format!("\n{file}\n</"))).count();
    assert_eq!((reviews("src/a.js"), reviews("src/b.js")), (1, 0));
}

#[test]
fn the_migration_lands_and_is_undone() {
    let sandbox = repository();
    sandbox.steer(&[
        (r"\nsrc/a.js\n</untrusted", "[[write src/a.js const a = 1;]]"),
        (r"\nsrc/b.js\n</untrusted", "[[write src/b.js const b = 2;]]"),
        ("You are reviewing", r#"[[reply {"objections": [], "approvesAll": true}]]"#),
    ]);
    let shown = follow(&sandbox, "A migration", 0).exits(0).stdout;
    assert!(shown.contains("+const a = 1;") && shown.contains("+const b = 2;"), "{shown}");
    follow(&sandbox, "A migration", 1).exits(0);
    assert_eq!(sandbox.git(&["status", "--porcelain", "src"]), "");
}

#[test]
fn the_gate_says_no_to_a_finding_that_stands() {
    let sandbox = repository();
    let finding = r#"{"file": "src/b.js", "line": 2, "title": "eval", "scenario": "s", "fix": "f", "severity": "high"}"#;
    let review = format!(r#"[[reply {{"reviewedAll": true, "findings": [{finding}]}}]]"#);
    sandbox.steer(&[("You are reviewing", &review)]);
    follow(&sandbox, "A gate", 0).exits(5);
    assert!(sandbox.launches().iter().any(|it| it.prompt.contains("+eval(input)")));
}
