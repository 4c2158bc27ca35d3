//! Each folder of `src/` uses only the folders on lower lines of this list.

use std::path::Path;

use regex::Regex;

const LAYERS: [&[&str]; 10] = [
    &["cli", "dashboard", "hosts"],
    &["ops"],
    &["views"],
    &["runtime"],
    &["agents", "store", "catalog"],
    &["files"],
    &["process"],
    &["engine"],
    &["project"],
    &["model"],
];

fn layer(module: &str) -> Option<usize> {
    LAYERS.iter().position(|line| line.contains(&module))
}

/// The modules that the source of `user` names, but may not.
fn forbidden<'a>(user: &str, source: &'a str) -> Vec<&'a str> {
    let own = layer(user).unwrap_or_else(|| panic!("src/{user} has no layer"));
    let paths = Regex::new(r"\bcrate::(?:(\w+)|\{([^;]*)\};)").unwrap();
    let mut named = Vec::new();
    for path in paths.captures_iter(source) {
        let list = path.get(1).or(path.get(2)).unwrap().as_str();
        named.extend(list.split(',').filter_map(|item| item.trim().split("::").next()));
    }
    let starts = |used: &str| user == "cli" && ["dashboard", "hosts"].contains(&used);
    named.retain(|used| *used != user && !starts(used) && layer(used).is_some_and(|it| it <= own));
    named
}

#[test]
fn no_module_uses_one_beside_or_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut faults = Vec::new();
    for entry in ignore::Walk::new(&root).map(Result::unwrap) {
        let file = entry.path().strip_prefix(&root).unwrap().to_str().unwrap();
        if let Some((user, _)) = file.split_once('/')
            && file.ends_with(".rs")
        {
            let source = std::fs::read_to_string(entry.path()).unwrap();
            let used = forbidden(user, &source);
            faults.extend(used.iter().map(|used| format!("src/{file} uses {used}")));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_way_to_name_a_module_is_seen() {
    let source = "use crate::ops::x;\nuse crate::{model,\n catalog::{a, b}};\ncrate::views::y();";
    assert_eq!(forbidden("store", source), ["ops", "catalog", "views"]);
    assert_eq!(forbidden("cli", "use crate::hosts::x;"), [""; 0]);
    assert_eq!(forbidden("hosts", "use crate::cli;"), ["cli"]);
}
