//! The dashboard, the progress lines and the report.

mod browser;
mod fixture;
mod live;
pub mod pty;
mod report;
mod screen;
mod seeing;
mod steering;
mod tabs;
mod traces;
mod viewers;
