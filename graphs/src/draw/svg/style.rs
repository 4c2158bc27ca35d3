//! The colours of the SVG, light and dark. Plain CSS rules, since many viewers lack variables.

use crate::draw::Tone;

/// Every rule is under this class, so that a page which inlines the picture keeps its own look.
pub const ROOT_CLASS: &str = "moonflow-graph";

const PAGE: [&str; 2] = ["#ffffff", "#14171c"];
const TONES: &[(Tone, [&str; 2])] = &[
    (Tone::Plain, ["#1b1f24", "#e6e9ee"]),
    (Tone::Muted, ["#5d6672", "#9aa4b2"]),
    (Tone::Heading, ["#6a4bc4", "#b9a4f7"]),
    (Tone::Agent, ["#1f62d0", "#7fb0ff"]),
    (Tone::Effect, ["#0d7773", "#5fd0c9"]),
    (Tone::Control, ["#8f5d00", "#e5b95c"]),
    (Tone::Done, ["#1c7a34", "#6fd088"]),
    (Tone::Active, ["#1f62d0", "#7fb0ff"]),
    (Tone::Failed, ["#c62828", "#ff8a80"]),
    (Tone::Critical, ["#c2410c", "#ffa366"]),
];

pub fn stylesheet() -> String {
    format!("{}@media (prefers-color-scheme: dark) {{\n{}}}\n", theme(0), theme(1))
}

fn theme(index: usize) -> String {
    let rule = |(tone, colours): &(Tone, [&str; 2])| {
        format!(".{ROOT_CLASS} .g-{tone} {{ color: {}; }}\n", colours[index])
    };
    format!(".{ROOT_CLASS} .g-page {{ fill: {}; }}\n", PAGE[index])
        + &TONES.iter().map(rule).collect::<String>()
}
