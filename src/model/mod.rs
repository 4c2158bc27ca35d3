//! The types that the other modules share. Many are stored as JSON, so a field is added with a
//! default and never renamed without a migration.

mod call;
mod error;
pub mod facts;
pub mod files;
pub mod format;
mod ids;
mod limits;
pub mod options;
mod pause;
mod run;
mod sandbox;
mod spend;
pub mod tools;
pub mod touch;
mod usage;
mod verdict;

pub use call::*;
pub use error::*;
pub use ids::*;
pub use limits::*;
pub use pause::*;
pub use run::*;
pub use sandbox::*;
pub use tools::Access;
pub use usage::*;
pub use verdict::Verdict;
