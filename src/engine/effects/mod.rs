//! What a script does to the world besides agents: files, the shell and the network.

mod bash;
mod disk;
mod fetch;
mod files;
mod listing;
pub mod options;
#[cfg(test)]
mod tests;
mod tree;

pub use bash::{BashCall, BashResult};
pub use fetch::{Fetched, Fetcher};
pub use files::{Files, Target, to_bytes};
pub use listing::Listing;
pub use tree::{Edited, WORKTREES_DIR, WorkingTree};
