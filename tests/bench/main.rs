//! The benchmark. `.ci/bench [section...]` installs its baselines and runs it.

// It fails as tests do.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod backends;
mod commands;
mod dashboard;
mod earlier;
mod files;
mod hosts;
mod javascript;
mod measure;
#[path = "../e2e/support/mod.rs"]
mod support;
mod worktrees;

const SECTIONS: &[(&str, fn())] = &[
    ("check", commands::check),
    ("run", commands::run),
    ("earlier", earlier::side_by_side),
    ("texts", commands::long_texts),
    ("store", commands::store),
    ("files", files::files),
    ("sandbox", commands::confinement),
    ("worktrees", worktrees::dependencies),
    ("migration", worktrees::migration),
    ("backends", backends::backends),
    ("dashboard", dashboard::dashboard),
    ("hosts", hosts::hosts),
    ("javascript", javascript::kernels),
];

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let Some(command) = arguments.strip_prefix(&[measure::WRAPPER.to_owned()]) {
        return measure::wrap(command);
    }
    let wanted: Vec<&String> = arguments.iter().filter(|it| !it.starts_with('-')).collect();
    for (name, section) in SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("\n## {name}\n\n| Work | Result | Baseline | Target |\n|---|---|---|---|");
            section();
        }
    }
}
