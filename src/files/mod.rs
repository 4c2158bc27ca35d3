//! The project's files, as a run sees and changes them.

mod disk;
mod listing;
mod ranking;
mod script_files;
#[cfg(test)]
mod tests;
mod tree;
pub mod worktree;

pub use listing::Listing;
pub use script_files::{Files, Target, to_bytes, to_data};
pub use tree::{Edited, WORKTREES_DIR, WorkingTree};
