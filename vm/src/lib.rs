//! Runs a plan as LuaJIT coroutines. It does no I/O and has no clock: it hands out requests and is
//! handed their results.

#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

mod codegen;
mod direct;
mod export;
mod heap;
mod host;
mod interrupter;
mod native;
mod protocol;
mod script;
mod vm;

pub use interrupter::Interrupter;
pub use protocol::*;
pub use vm::{STACK_BYTES, Vm};

/// The Lua that a plan runs as.
pub fn generated_lua(plan: &moonflow_graphs::plan::Plan) -> impl AsRef<[u8]> + use<> {
    codegen::generate(plan).lua
}
