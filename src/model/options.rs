//! Reads the options of a call.

use std::time::Duration;

use anyhow::{Result, anyhow};
use moonflow_graphs::primitives::Primitive;
use moonflow_vm::Options;
use serde::de::DeserializeOwned;

/// An error names the option at fault.
pub fn parse<T: DeserializeOwned>(options: &Options) -> Result<T> {
    serde_path_to_error::deserialize(options)
        .map_err(|error| anyhow!("the option `{}` is wrong: {}", error.path(), error.inner()))
}

/// The options that are part of a call's key in the journal.
pub fn affecting_answer(primitive: Primitive, options: &Options) -> Options {
    let keyed = primitive.options().filter(|option| option.affects_answer);
    keyed
        .filter_map(|option| options.get_key_value(option.name))
        .filter(|(_, value)| !value.is_null())
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

/// A call's time limit in milliseconds, where 0 is none. Without a valid one, `otherwise` holds.
pub fn time_limit(ms: Option<f64>, otherwise: Option<Duration>) -> Option<Duration> {
    // A clock cannot count as far as `Number.MAX_VALUE`.
    const A_YEAR_MS: f64 = 365.0 * 86_400_000.0;
    match ms {
        Some(0.0) => None,
        Some(ms @ 0.0..) => Some(Duration::from_secs_f64(ms.min(A_YEAR_MS) / 1000.0)),
        _ => otherwise,
    }
}
