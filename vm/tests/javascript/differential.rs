//! Scripts give the same output here as in Node. Node's output is committed, so only the ignored tests
//! need Node; with `UPDATE_EXPECTED` set, they write it anew.

use std::path::{Path, PathBuf};
use std::{env, fs};

use sha1::{Digest, Sha1};

use crate::node::Node;
use crate::{driver, generator};

const PRELUDE: &str = include_str!("prelude.js");
const RECORDED_PROGRAMS: u64 = 60;

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/javascript")
}

fn complete(body: &str) -> String {
    format!("{PRELUDE}\n{body}\nreturn $finish();")
}

fn scripts() -> Vec<(PathBuf, String)> {
    let paths = folder().join("scripts").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let scripts: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "js"))
        .map(|path| (path.with_extension("out"), complete(&fs::read_to_string(path).unwrap())))
        .collect();
    assert!(!scripts.is_empty());
    scripts
}

fn programs(count: u64) -> Vec<String> {
    (0..count).map(|seed| complete(&generator::program(seed))).collect()
}

fn run_here(source: &str) -> String {
    driver::run(source).into_text()
}

/// Prints the lines that differ.
fn agrees(name: &str, here: &str, in_node: &str) -> bool {
    for (line, expected) in here.lines().zip(in_node.lines()).filter(|(a, b)| a != b).take(20) {
        println!("{name}\n  here: {line}\n  Node: {expected}");
    }
    here == in_node
}

fn matches_file(output: &str, path: &Path) -> bool {
    agrees(&path.file_name().unwrap().to_string_lossy(), output, &fs::read_to_string(path).unwrap())
}

fn confirm_file(output: &str, path: &Path) {
    if env::var_os("UPDATE_EXPECTED").is_some() {
        fs::write(path, output).unwrap();
    }
    assert!(matches_file(output, path), "{} is not what Node gives", path.display());
}

fn digests(outputs: &[String]) -> String {
    let line = |(seed, output)| format!("{seed} {:.12}\n", hex::encode(Sha1::digest(output)));
    outputs.iter().enumerate().map(line).collect()
}

#[test]
fn scripts_give_the_recorded_output() {
    let verdicts =
        driver::in_parallel(&scripts(), |(path, source)| matches_file(&run_here(source), path));
    assert!(!verdicts.contains(&false));
}

#[test]
fn generated_programs_give_the_recorded_output() {
    let outputs = driver::in_parallel(&programs(RECORDED_PROGRAMS), |source| run_here(source));
    assert!(matches_file(&digests(&outputs), &folder().join("generated.out")));
}

#[test]
#[ignore = "needs Node: run .ci/differential"]
fn node_gives_the_recorded_output() {
    for (path, source) in scripts() {
        let node = if path.ends_with("newer.out") { Node::V22 } else { Node::V20 };
        confirm_file(&node.run(&[source])[0], &path);
    }
    let outputs = Node::V20.run(&programs(RECORDED_PROGRAMS));
    confirm_file(&digests(&outputs), &folder().join("generated.out"));
}

#[test]
#[ignore = "needs Node: run .ci/differential"]
fn many_generated_programs_agree_with_node() {
    let programs = programs(env::var("PROGRAMS").map_or(1000, |count| count.parse().unwrap()));
    let here = driver::in_parallel(&programs, |source| run_here(source));
    let mut differing = 0;
    for (seed, in_node) in Node::V20.run(&programs).iter().enumerate() {
        if here[seed] != *in_node {
            let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("seed-{seed}.js"));
            fs::write(&path, &programs[seed]).unwrap();
            agrees(&path.to_string_lossy(), &here[seed], in_node);
            differing += 1;
        }
    }
    assert_eq!(differing, 0);
}
