//! Drawings of an outline, each with an optional overlay of what a run did.

mod card;
mod dot;
mod flowchart;
mod mermaid;
mod svg;
mod text;

pub use dot::dot;
pub use mermaid::mermaid;
pub use svg::svg;
pub use text::{Line, Picture, Span, text};

use crate::outline::Outline;
use crate::overlay::Overlay;

/// What a piece of a drawing means. Each medium picks its own colours.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Tone {
    #[default]
    Plain,
    Muted,
    Heading,
    Agent,
    /// Any other effect.
    Effect,
    /// Fan-outs, loops, branches and exits.
    Control,
    /// The rest are for overlays.
    Done,
    Active,
    Failed,
    Critical,
}

pub fn json(outline: &Outline, overlay: Option<&Overlay>) -> serde_json::Result<String> {
    #[derive(serde::Serialize)]
    struct Document<'a> {
        #[serde(flatten)]
        outline: &'a Outline,
        #[serde(skip_serializing_if = "Option::is_none")]
        run: Option<&'a Overlay>,
    }
    serde_json::to_string(&Document { outline, run: overlay })
}
