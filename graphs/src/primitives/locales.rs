//! The VM formats and compares text only as American English does.

use super::restrictions::Refusal;
use crate::plan::Expr;

/// Options of formats and collators that the VM refuses, whatever their value.
pub const MISSING_OPTIONS: &[&str] =
    &["era", "dayPeriod", "collation", "roundingIncrement", "unit"];
pub const MISSING_METHODS: &[&str] =
    &["resolvedOptions", "formatToParts", "formatRange", "formatRangeToParts"];

pub fn is_supported(name: &str) -> bool {
    ["en", "en-US", "default"].iter().any(|known| known.eq_ignore_ascii_case(name))
}

/// Which argument is the locale, if this callee takes one.
pub fn position(callee: &Expr) -> Option<usize> {
    match callee.as_field()? {
        (_, "localeCompare") => Some(1),
        (owner, _) if owner.as_global() == Some("Intl") => Some(0),
        (_, method) => method.starts_with("toLocale").then_some(0),
    }
}

pub fn refusal(callee: &Expr, name: &str) -> Option<Refusal> {
    if is_supported(name) {
        return None;
    }
    let help = match callee.as_field()?.1 {
        "toLocaleDateString" | "toLocaleString" | "DateTimeFormat" => {
            "use `\"en-US\"`, or `date.toISOString().slice(0, 10)` for a date such as 2030-12-31"
        }
        _ => "use `\"en-US\"`, which is the only locale",
    };
    Some(Refusal::new(format!("the locale `{name}` is not supported"), help))
}
