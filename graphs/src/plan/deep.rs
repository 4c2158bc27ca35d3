//! Serialises the recursive parts of a plan on a stack that grows as they need.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Runs one level of a recursion over a plan, which may be [`MAX_DEPTH`](super::MAX_DEPTH) deep.
pub fn with_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, level)
}

pub fn serialize<S: Serializer>(value: &impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
    with_stack(|| value.serialize(serializer))
}

pub fn deserialize<'de, T: Deserialize<'de>, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    with_stack(|| T::deserialize(from))
}
