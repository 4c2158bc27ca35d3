//! The plan of a workflow, the table of primitives, what can be read off a plan, and its drawings.

pub mod draw;
pub mod outline;
pub mod overlay;
pub mod plan;
pub mod primitives;
pub mod spelling;
pub mod words;
