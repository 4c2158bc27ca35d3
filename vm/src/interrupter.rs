//! Ends a running script from another thread.

use std::sync::{Arc, OnceLock};

/// A handle on a [`Vm`](crate::Vm) that can be sent anywhere.
#[derive(Debug, Clone, Default)]
pub struct Interrupter(Arc<OnceLock<String>>);

impl Interrupter {
    /// Ends the script within moments, or as soon as it next runs, skipping `catch` and `finally`.
    /// The first reason given becomes the failure's message. A single long step inside a built-in,
    /// such as a catastrophic regular expression, is not cut short.
    pub fn interrupt(&self, reason: impl Into<String>) {
        _ = self.0.set(reason.into());
    }

    pub(crate) fn reason(&self) -> Option<&str> {
        self.0.get().map(String::as_str)
    }

    /// The argument for [`is_interrupted`], valid for as long as this handle is.
    pub(crate) fn as_ptr(&self) -> *const OnceLock<String> {
        Arc::as_ptr(&self.0)
    }
}

/// Called through LuaJIT's FFI, so that a poll stays inside compiled code.
pub(crate) extern "C" fn is_interrupted(reason: &OnceLock<String>) -> bool {
    reason.get().is_some()
}
