//! The project's files, as a run sees and changes them.

pub mod courier;
mod disk;
mod git;
mod known;
mod listing;
mod names;
mod objects;
mod packs;
mod ranking;
mod script_files;
mod staging;
#[cfg(test)]
mod tests;
mod text;
mod walk;
pub mod worktree;

pub use disk::replace;
pub use known::{KnownFiles, Written, net_edits};
pub use listing::Listing;
pub use packs::{copy_contents, link_or_copy};
pub use script_files::{Files, Target, to_bytes, to_data};
pub use text::to_text;
