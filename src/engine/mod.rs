//! Runs a workflow: serves the requests of the VM from the journal or the world.

pub mod agent;
pub mod effects;
