//! Tests of the built program. They share one binary, since each link is slow.

// Helpers of tests fail as tests do.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod backends;
mod checking;
mod commands;
mod drawing;
mod effects;
mod files;
mod hosts;
mod layers;
mod manual;
mod other_scripts;
mod running;
mod safety;
mod scaffolds;
mod support;
mod walkthroughs;
mod watching;
