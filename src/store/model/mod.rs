//! What the store holds. These types are stored as JSON, so a field is added with a default and
//! never renamed without a migration.

mod call;
mod run;

pub use call::*;
pub use run::*;
