//! The manual's examples run, and its links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::support::Sandbox;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<(PathBuf, String)> {
    let docs =
        fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|it| it == "md"));
    let read = |path: PathBuf| (path.clone(), fs::read_to_string(path).unwrap());
    pages.chain([Path::new(ROOT).join("README.md")]).map(read).collect()
}

pub fn blocks(page: &str, language: &str) -> Vec<String> {
    let events: Vec<Event> = Parser::new(page).collect();
    let code = |pair: &[Event]| match pair {
        [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(tag))), Event::Text(code)]
            if **tag == *language =>
        {
            Some(code.to_string())
        }
        _ => None,
    };
    events.windows(2).filter_map(code).collect()
}

pub fn page(name: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(name)).unwrap()
}

fn project(source: &str) -> Sandbox {
    let sandbox = Sandbox::bare();
    sandbox.write("src/main.rs", "fn main() {}");
    sandbox.workflow("audit", source);
    sandbox
}

#[test]
fn every_script_passes_the_check_and_a_dry_run() {
    let scripts: Vec<String> = pages().iter().flat_map(|(_, page)| blocks(page, "js")).collect();
    assert!(scripts.len() >= 5);
    for script in scripts {
        let sandbox = project(&script);
        let checked = sandbox.moonflow(&["check", "audit", "--json"]).json();
        assert_eq!(checked["diagnostics"], serde_json::json!([]), "{script}");
        sandbox.moonflow(&["run", "audit", "--dry-run"]).exits(0);
    }
}

#[test]
fn the_readme_shows_its_workflows_own_picture() {
    let readme = page("README.md");
    let picture = project(&blocks(&readme, "js")[0]).moonflow(&["graph", "audit"]).exits(0).stdout;
    assert_eq!(blocks(&readme, "text"), [picture]);
}

#[test]
fn the_sample_answers_steer_the_sample_script() {
    let writing = page("docs/writing.md");
    let sandbox = project(blocks(&writing, "js").last().unwrap());
    sandbox.write("answers.json", &blocks(&writing, "json")[0]);
    let run = sandbox.moonflow(&[
        "run",
        "audit",
        "--dry-run",
        "--answers",
        "answers.json",
        "--show-prompts",
    ]);
    assert_eq!(run.exits(0).says("DROP TABLE").says("review *").stdout, "approved\n");
}

#[test]
fn every_command_line_names_real_commands_and_flags() {
    let sandbox = Sandbox::bare();
    let shell: String = pages().iter().flat_map(|(_, page)| blocks(page, "sh")).collect();
    let commands: Vec<&str> =
        shell.lines().filter_map(|line| line.strip_prefix("moonflow ")).collect();
    assert!(commands.len() >= 10);
    for command in commands {
        let words = shell_words::split(command).unwrap();
        let words =
            words.iter().map(String::as_str).take_while(|word| !["|", ">", "&&"].contains(word));
        sandbox.moonflow(&Vec::from_iter(words.chain(["--help"]))).exits(0);
    }
}

#[test]
fn every_local_link_leads_to_a_file() {
    for (path, page) in pages() {
        for event in Parser::new(&page) {
            let (Event::Start(Tag::Link { dest_url, .. })
            | Event::Start(Tag::Image { dest_url, .. })) = event
            else {
                continue;
            };
            let file = dest_url.split('#').next().unwrap();
            assert!(
                file.contains("://") || path.with_file_name(file).exists(),
                "{dest_url} in {path:?}"
            );
        }
    }
}
