//! What the interfaces can ask for.

pub mod child;
pub mod cleanup;
pub mod control;
pub mod estimate;
pub mod launch;
mod notify;
mod problem;
pub mod transfer;
pub mod undo;
pub mod workflows;
pub mod worktrees;

pub use problem::{Problem, ProblemKind};
