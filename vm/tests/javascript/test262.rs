//! The cases of test262, each run as a strict workflow that returns "pass".
//!
//! | Variable | Meaning |
//! |---|---|
//! | `TEST262` | A checkout, or a `.tar.gz` of one |
//! | `TEST262_FILTER` | In place of the sample, runs every case whose path contains one of these comma-separated texts |
//! | `TEST262_EVERY` | Runs only one case in this many, for a slow machine |

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;
use std::{env, fs};

use crate::driver::{self, Ending};

const PRELUDE: &str = include_str!("test262_prelude.js");
const SAMPLE: &str = include_str!("test262_sample.txt");
const KNOWN_FAILURES: &str = include_str!("test262_failures.txt");

/// Sources by their path in the checkout.
type Files = BTreeMap<String, String>;

#[test]
#[ignore = "needs test262: run .ci/test262"]
fn no_case_fails_unless_it_is_known_to() {
    let files = read_files(Path::new(&env::var("TEST262").expect("TEST262")));
    let filter = env::var("TEST262_FILTER").unwrap_or_default();
    let cases = if filter.is_empty() { sample(&files) } else { matching(&files, &filter) };
    let every = env::var("TEST262_EVERY").map_or(1, |count| count.parse().unwrap());
    let cases: Vec<_> = cases.into_iter().step_by(every).collect();
    assert!(!cases.is_empty(), "no case was found");

    let endings = driver::in_parallel(&cases, |(_, case)| driver::run(&workflow(case, &files)));
    let known: BTreeSet<_> = KNOWN_FAILURES.lines().collect();
    let (mut passed, mut unexpected) = (0, 0);
    for ((path, _), ending) in cases.iter().zip(&endings) {
        let is_known = known.contains(path.as_str());
        if *ending == Ending::Returned("pass".into()) {
            passed += 1;
            if is_known {
                println!("now passes: {path}");
            }
        } else if !(is_known && matches!(ending, Ending::Failed(_))) {
            unexpected += 1;
            println!("FAIL {path}: {ending:?}");
        }
    }
    let count = |wanted: Ending| endings.iter().filter(|ending| **ending == wanted).count();
    println!(
        "{passed} of {} pass ({:.2}%), {} panicked, {} hung",
        cases.len(),
        100.0 * f64::from(passed) / cases.len() as f64,
        count(Ending::Panicked),
        count(Ending::Hung),
    );
    assert_eq!(unexpected, 0, "cases fail that are not in test262_failures.txt");
}

#[test]
fn a_case_that_should_fail_does() {
    let run = |case| driver::run(&workflow(case, &Files::new()));
    assert_eq!(run("assert.sameValue(NaN, NaN)"), Ending::Returned("pass".into()));
    for case in [
        "assert(1)",
        "assert.sameValue(0, -0)",
        "assert.notSameValue(NaN, NaN)",
        "assert.compareArray([1, 2], [1])",
        "assert.compareArray([1], [2])",
        "assert.throws(Test262Error, () => {})",
        "assert.throws(Error, () => null.x)",
        "/*\nflags: [async]\n*/ $DONE(new Test262Error())",
        "/*\nflags: [async]\n*/",
    ] {
        assert!(matches!(run(case), Ending::Failed(_)), "{case}");
    }
}

fn sample(files: &Files) -> Vec<(&String, &String)> {
    let mut cases = Vec::new();
    for line in SAMPLE.lines().filter(|line| !line.starts_with('#')) {
        let (folder, names) = line.split_once(' ').unwrap();
        for name in names.split(' ') {
            let path = format!("test/{folder}/{name}.js");
            let case = files.get_key_value(&path);
            cases.push(case.unwrap_or_else(|| panic!("this copy of test262 lacks {path}")));
        }
    }
    cases
}

fn matching<'a>(files: &'a Files, filter: &str) -> Vec<(&'a String, &'a String)> {
    let is_wanted = |path: &str| filter.split(',').any(|part| path.contains(part));
    files.iter().filter(|(path, source)| is_wanted(path) && is_case(path, source)).collect()
}

/// The items of `name: [a, b]` in a case's header.
fn listed<'a>(source: &'a str, name: &str) -> impl Iterator<Item = &'a str> {
    let list =
        source.lines().find_map(|line| line.trim_start().strip_prefix(name)?.strip_prefix(':'));
    list.unwrap_or_default().split(['[', ']', ',', ' ']).filter(|item| !item.is_empty())
}

fn is_case(path: &str, source: &str) -> bool {
    (path.starts_with("test/built-ins/") || path.starts_with("test/language/"))
        && !path.contains("_FIXTURE")
        && !source.contains("\nnegative:")
        && !listed(source, "flags").any(|flag| matches!(flag, "module" | "noStrict" | "raw"))
}

fn workflow(case: &str, files: &Files) -> String {
    let includes: String = listed(case, "includes")
        .filter(|name| *name != "compareArray.js")
        .filter_map(|name| files.get(&format!("harness/{name}")))
        .map(String::as_str)
        .collect();
    let is_async = listed(case, "flags").any(|flag| flag == "async");
    let wait = if is_async { "await $finished;" } else { "" };
    format!(
        "{PRELUDE}\n(function () {{\"use strict\";\n{includes}{case}\n}})();\n{wait}\nreturn \"pass\";"
    )
}

fn read_files(root: &Path) -> Files {
    let mut files = Files::new();
    let mut add = |path: &Path, source: &mut dyn Read| {
        // An archive may hold the checkout in a folder of its own.
        let parts = path.iter().skip_while(|part| *part != "test" && *part != "harness");
        let name = parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
        if name.ends_with(".js") {
            files.insert(name, std::io::read_to_string(source).unwrap());
        }
    };
    if root.is_file() {
        let archive = flate2::read::GzDecoder::new(fs::File::open(root).unwrap());
        for mut entry in tar::Archive::new(archive).entries().unwrap().map(Result::unwrap) {
            let path = entry.path().unwrap().to_path_buf();
            add(&path, &mut entry);
        }
        return files;
    }
    let mut pending = vec![root.join("test"), root.join("harness")];
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if let Ok(mut file) = fs::File::open(&path) {
            add(path.strip_prefix(root).unwrap(), &mut file);
        }
    }
    files
}
