//! Runs a plan as LuaJIT coroutines. It does no I/O and has no clock: it hands out requests and is
//! handed their results.

mod native;
mod protocol;

pub use protocol::*;
