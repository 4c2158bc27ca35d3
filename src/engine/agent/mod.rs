//! One agent call, from its options to its result.
