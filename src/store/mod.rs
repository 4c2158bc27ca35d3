//! The SQLite store and the run directories beside it.
