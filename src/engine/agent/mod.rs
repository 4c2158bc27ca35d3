//! One agent call, from its options to its result.

mod backoff;
mod call;
mod dry;
mod gate;
mod persona;
mod result;
mod runner;
mod schema;
mod settings;
mod transcript;
mod worktree;

pub use call::{AgentCall, CallContext};
pub use dry::Answers;
pub use persona::persona_names;
pub use result::{AgentResult, Configuration, Ending, Finished};
pub use runner::{Observer, Runner, RunnerSetup};
pub use transcript::{page_path, read_stream, stream_path};
pub use worktree::KeptWorktree;
