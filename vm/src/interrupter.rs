//! Reaches a running script from another thread.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

/// A handle on a [`Vm`](crate::Vm) that can be sent anywhere.
#[derive(Debug, Clone, Default)]
pub struct Interrupter(Arc<Signals>);

#[derive(Debug, Default)]
pub(crate) struct Signals {
    reason: OnceLock<String>,
    wants_place: AtomicBool,
    place: Mutex<Option<String>>,
    /// 0 until it is changed.
    concurrency: AtomicU32,
}

impl Interrupter {
    /// Ends the script within moments, or as soon as it next runs, skipping `catch` and `finally`.
    /// The first reason given becomes the failure's message. A single long step inside a built-in,
    /// such as a catastrophic regular expression, is not cut short.
    pub fn interrupt(&self, reason: impl Into<String>) {
        _ = self.0.reason.set(reason.into());
    }

    /// Has the script say where it is, and go on. [`Self::take_place`] then gives `file:line`.
    pub fn ask_place(&self) {
        self.0.wants_place.store(true, Ordering::Relaxed);
    }

    pub fn take_place(&self) -> Option<String> {
        self.0.place.lock().ok()?.take()
    }

    /// Replaces `limits.concurrency` as the widest that a fan-out may be.
    pub fn set_concurrency(&self, concurrency: u32) {
        self.0.concurrency.store(concurrency, Ordering::Relaxed);
    }

    pub(crate) fn concurrency(&self) -> Option<u32> {
        Some(self.0.concurrency.load(Ordering::Relaxed)).filter(|it| *it > 0)
    }

    pub(crate) fn tell_place(&self, place: String) {
        self.0.wants_place.store(false, Ordering::Relaxed);
        if let Ok(mut told) = self.0.place.lock() {
            *told = Some(place);
        }
    }

    pub(crate) fn reason(&self) -> Option<&str> {
        self.0.reason.get().map(String::as_str)
    }

    /// The argument for [`is_interrupted`], valid for as long as this handle is.
    pub(crate) fn as_ptr(&self) -> *const Signals {
        Arc::as_ptr(&self.0)
    }
}

/// Called through LuaJIT's FFI, so that a poll stays inside compiled code.
pub(crate) extern "C" fn is_interrupted(signals: &Signals) -> u8 {
    (signals.reason.get().is_some() || signals.wants_place.load(Ordering::Relaxed)).into()
}
