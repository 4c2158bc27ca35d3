//! What the back ends that run an agent program share.

mod json;
mod link;
mod pool;
mod turn_log;
mod variables;

pub use self::json::{count, list, parse, read_json, status, text, words};
pub use self::link::{Incoming, Link};
pub use self::pool::{Conversation, Pool};
pub use self::turn_log::TurnLog;
pub use self::variables::ModelVariables;
