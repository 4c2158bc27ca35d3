//! The rules of a run: keys, reuse, order, limits and failures.

pub mod branch;
pub mod budget;
pub mod changes;
pub mod edits;
pub mod failures;
pub mod key;
pub mod replay;
pub mod spinning;

pub use key::hash;
