//! Runs a workflow: serves the requests of the VM from the journal or the world.
//!
//! `prepare` works out an attempt and spends nothing, `attempt` carries it out, and `driver` is
//! the loop in between.

pub mod agent;
mod ask;
pub mod attempt;
mod bash;
mod clock;
mod driver;
mod ended;
mod fetch;
mod file_work;
mod ledger;
pub mod prepare;
mod script;
mod work;
mod world;

pub use ask::Audience;
pub use ledger::Watcher;
