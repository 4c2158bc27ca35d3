//! One agent call, from its options to its result.

mod admission;
mod backoff;
mod budget;
mod call;
mod conversation;
mod dry;
mod files;
mod gate;
mod prefixes;
mod result;
mod runner;
mod schema;
mod sessions;
mod tally;

pub use budget::pause_at_limit;
pub use call::{AgentCall, CallContext};
pub use dry::Answers;
pub use files::{page_path, read_stream, stream_path};
pub use result::{AgentResult, Configuration, Ending, Finished};
pub use runner::{Observer, Runner, RunnerSetup};
pub use sessions::{Lineage, Sessions};
