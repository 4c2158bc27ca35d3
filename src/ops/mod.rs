//! What the interfaces can ask for.

pub mod cleanup;
pub mod control;
pub mod launch;
