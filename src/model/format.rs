//! Numbers and times as people read them.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::tz::TimeZone;

/// `850ms`, `4.2s`, `3m 05s`, `2h 10m`, `3d 4h`.
pub fn duration(ms: u64) -> String {
    let seconds = ms / 1000;
    match seconds {
        0 => format!("{ms}ms"),
        1..60 => format!("{seconds}.{}s", ms % 1000 / 100),
        60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        3600..86_400 => format!("{}h {:02}m", seconds / 3600, seconds % 3600 / 60),
        _ => format!("{}d {}h", seconds / 86_400, seconds % 86_400 / 3600),
    }
}

/// `950`, `12.3k`, `4.56M`.
pub fn tokens(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        1000..999_950 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.2}M", count as f64 / 1e6),
    }
}

/// `$1.25`, `$0.0042`, `unknown`.
pub fn cost(dollars: Option<f64>) -> String {
    match dollars {
        None => "unknown".to_owned(),
        Some(dollars) if dollars > 0.0 && dollars < 0.0001 => "<$0.0001".to_owned(),
        Some(dollars) if dollars > 0.0 && dollars < 0.1 => format!("${dollars:.4}"),
        Some(dollars) => format!("${dollars:.2}"),
    }
}

/// `512 B`, `1.5 KB`, `3.0 MB`.
pub fn bytes(count: u64) -> String {
    match count {
        0..1000 => format!("{count} B"),
        1000..999_950 => format!("{:.1} KB", count as f64 / 1e3),
        _ => format!("{:.1} MB", count as f64 / 1e6),
    }
}

/// `1 agent`, `2 agents`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or_default();
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// As JavaScript's `toISOString`.
pub fn iso_time(ms: i64) -> String {
    format!("{:.3}", Timestamp::from_millisecond(ms).unwrap_or_default())
}

/// `2027-01-31 14:05`, on the user's clock.
pub fn local_time(ms: i64) -> String {
    let time = Timestamp::from_millisecond(ms).unwrap_or_default();
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

/// At most `limit` characters, ending in `…` if any were dropped.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    let mut starts = text.char_indices().map(|(start, _)| start).skip(limit.saturating_sub(1));
    match (starts.next(), starts.next()) {
        (Some(end), Some(_)) => format!("{}…", &text[..end]).into(),
        _ => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_change_unit_without_rounding_up_to_the_next() {
        let durations = [999, 59_999, 185_000, 7_800_000, 273_600_000].map(duration);
        assert_eq!(durations, ["999ms", "59.9s", "3m 05s", "2h 10m", "3d 4h"]);
        assert_eq!([999, 12_345, 999_999].map(tokens), ["999", "12.3k", "1.00M"]);
    }

    #[test]
    fn a_small_or_unknown_cost_never_reads_as_free() {
        let costs = [None, Some(0.0), Some(0.00001), Some(0.0042), Some(1.5)].map(cost);
        assert_eq!(costs, ["unknown", "$0.00", "<$0.0001", "$0.0042", "$1.50"]);
    }

    #[test]
    fn clipping_counts_characters() {
        assert_eq!([clip("ééé", 3), clip("éééé", 3)], ["ééé", "éé…"]);
    }
}
