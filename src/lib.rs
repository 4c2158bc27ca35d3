//! The `moonflow` program, a folder a job.

pub mod agents;
pub mod catalog;
pub mod cli;
pub mod dashboard;
pub mod engine;
pub mod files;
pub mod hosts;
pub mod model;
pub mod ops;
pub mod process;
pub mod project;
pub mod runtime;
pub mod store;
pub mod views;
