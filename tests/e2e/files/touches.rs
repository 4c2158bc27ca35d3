//! What tools and commands are taken to read.

use std::path::{Path, PathBuf};

use moonflow::model::touch::Touch;
use serde_json::json;

fn shown(touches: &[Touch]) -> String {
    let name = |path: &PathBuf| format!("/{}", path.strip_prefix("/p").unwrap().display());
    let show = |touch: &Touch| match touch {
        Touch::Read(path) => format!("read {}", name(path)),
        Touch::Edit(path) => format!("edit {}", name(path)),
        Touch::Names(path) => format!("names {}", name(path)),
        Touch::AllNames(path) => format!("all names {}", name(path)),
        Touch::Folder(path) => format!("folder {}", name(path)),
        Touch::Search { scope, pattern } => format!("search {} {pattern}", name(scope)),
        Touch::Web => "web".into(),
        Touch::Anything => "anything".into(),
    };
    touches.iter().map(show).collect::<Vec<_>>().join(", ")
}

#[test]
fn plain_reading_commands_read_what_the_matching_tool_does() {
    for (command, expected) in [
        ("cat a.txt 'b c.txt'", "read /a.txt, read /b c.txt"),
        ("sleep 1; echo \"done\" >&2", ""),
        ("/bin/bash -lc \"sed -n '1,200p' src/a.rs\"", "read /src/a.rs"),
        ("head -20 a | tail -n 3 | wc -l", "read /a"),
        ("cd src && nl -ba a.rs 2>/dev/null | sort -k2 | uniq -c", "read /src/a.rs"),
        ("wc -l src/*.rs", "folder /src"),
        (
            "ls; ls src; ls -R docs; ls -la x; ls a/*.js",
            "names /, names /src, all names /docs, folder /x, all names /a",
        ),
        (r"find src \( -name '*.rs' -o -type d \) ! -path x", "all names /src"),
        ("rg --files -g '*.rs' | rg test", "all names /"),
        ("rg -n -i 'a|b' src docs", "search /src (?i)a|b, search /docs (?i)a|b"),
        ("rg -F -e a.b -e c", r"search / a\.b|c"),
        (r"grep -rln --include=*.js 'a(\|b+' .", r"search / a\(|b\+"),
        ("grep -E 'a(b|c)' src/*.js || true", "search /src a(b|c)"),
        ("grep '$x' a", r"search /a \$?x"),
        (r"grep '\(a\)\1' a", "folder /a"),
        ("grep -rL TODO src", "folder /src"),
        ("rg 'a(?=b)' src", "folder /src"),
    ] {
        assert_eq!(shown(&Touch::of_command(command, Path::new("/p"))), expected, "{command}");
    }
}

#[test]
fn a_command_in_any_doubt_may_do_anything() {
    for command in [
        "npm test",
        "cat a > b",
        "cat a >/dev/nullish",
        "cat < a",
        "echo a>b",
        "cat $FILE",
        "cat \"$(ls)\"",
        "cat `ls`",
        "cat ~/a",
        "cat {a,b}",
        "cat a &",
        "cat 'a",
        "cat */../a",
        "cat a && rm a",
        "./cat a",
        "A=1 cat a",
        "cd src; cat a",
        "sed -i s/a/b/ a",
        "sed -n 'w out' a",
        "sed 's/a/b/e' a",
        "sort -o a a",
        "uniq a b",
        "find . -delete",
        "find . -name a -exec rm {} +",
        "find . -fprint out",
        "rg --pre=./script a",
        "grep -f patterns a",
        "ls | xargs cat",
        "bash -c 'touch a'",
        "bash script.sh",
    ] {
        assert_eq!(Touch::of_command(command, Path::new("/p")), [Touch::Anything], "{command}");
    }
}

#[test]
fn every_back_ends_tools_are_understood() {
    for (tool, arguments, expected) in [
        ("read", json!({"path": "a"}), "read /a"),
        ("read", json!({"path": "@a"}), "read /@a, read /a"),
        ("read", json!({}), "anything"),
        ("Read", json!({"file_path": "/p/a"}), "read /a"),
        ("NotebookEdit", json!({"notebook_path": "/p/a"}), "edit /a"),
        ("write", json!({"path": "a"}), "edit /a"),
        ("ls", json!({}), "names /"),
        ("Glob", json!({"pattern": "/p/src/**/*.rs"}), "all names /src"),
        ("find", json!({"pattern": "src/*.rs"}), "all names /"),
        ("grep", json!({"pattern": "a(", "literal": true, "path": "src"}), r"search /src a\("),
        ("Grep", json!({"pattern": "a.b", "-i": true, "multiline": true}), "search / (?i)(?s)a.b"),
        ("bash", json!({"command": "cat a", "cwd": "/p/src"}), "read /src/a"),
        ("WebFetch", json!({}), "web"),
        ("TodoWrite", json!({}), ""),
        ("mcp__tracker__open", json!({"path": "a"}), "anything"),
    ] {
        assert_eq!(shown(&Touch::of_tool(tool, &arguments, Path::new("/p"))), expected, "{tool}");
    }
}
