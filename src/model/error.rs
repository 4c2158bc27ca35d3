//! The errors that choose the program's exit code.

/// The caller asked for something that cannot be done as asked. Anywhere in an error's chain, it
/// makes the program exit with 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub String);

/// A [`UsageError`] as an `anyhow::Error`, with the arguments of `format!`.
#[macro_export]
macro_rules! usage {
    ($($argument:tt)*) => {
        anyhow::Error::new($crate::model::UsageError(format!($($argument)*)))
    };
}
