//! Runs a workflow: serves the requests of the VM from the journal or the world.
//!
//! `prepare` works out an attempt and spends nothing, `attempt` carries it out, and `driver` is
//! the loop in between.

pub mod agent;
mod ask;
pub mod attempt;
mod branch;
mod changes;
mod clock;
mod driver;
mod edits;
pub mod effects;
mod ended;
mod failures;
mod file_work;
mod key;
pub mod launch;
mod ledger;
pub mod prepare;
mod replay;
mod script;
mod spinning;
mod work;
mod world;

pub use ask::Audience;
pub use key::hash;
pub use ledger::Watcher;
