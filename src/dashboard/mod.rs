//! The full-screen view of every run.

pub mod text;
