//! Scripts give the results that the standard and Node do.

// Only test functions are exempt by themselves, and their helpers fail in the same way.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]
// The VM itself does no I/O, but these tests read files and run Node.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod differential;
mod driver;
mod generator;
mod globals;
mod node;
mod test262;
