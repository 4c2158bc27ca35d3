//! Carries out the engine's commands.
//!
//! `prepare` works out an attempt and spends nothing, `attempt` opens and closes it, and `driver`
//! is the loop in between. Agents, commands and fetches go to an `executor`.

pub mod agent;
mod ask;
pub mod attempt;
mod bash;
mod checkpoints;
mod clock;
pub mod control;
mod disk;
mod driver;
mod ended;
mod executor;
mod fetch;
mod file_work;
mod heard;
mod ledger;
pub mod past;
pub mod prepare;
pub mod recovery;
pub mod remote;
mod script;
mod trace;
mod work;
mod worktrees;

pub use ask::Audience;
pub use ledger::Watcher;
