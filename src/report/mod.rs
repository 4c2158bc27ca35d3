//! What a run leaves for people to read: the HTML report and the metrics.

mod metrics;
pub mod standing;

pub use metrics::write_metrics;
