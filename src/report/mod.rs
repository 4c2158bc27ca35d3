//! The HTML report and the metrics of a run.

pub mod standing;
