//! The `moonflow` program, a folder a job.

pub mod agents;
pub mod catalog;
pub mod cli;
pub mod dashboard;
pub mod engine;
pub mod hosts;
pub mod project;
pub mod report;
pub mod store;
