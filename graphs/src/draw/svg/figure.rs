//! Pieces of a picture that know their size, and the marks that they are made of.

use std::fmt::Write;

use crate::draw::Tone;
use crate::words::{width, wrap};

/// The advance and leading of the 12 px monospaced font.
pub const CHARACTER: f32 = 7.25;
pub const LEADING: f32 = 17.0;
pub const PADDING: f32 = 10.0;

#[derive(Default)]
pub struct Figure {
    pub width: f32,
    pub height: f32,
    /// Where along its top and bottom the flow passes.
    pub spine: f32,
    /// The flow does not come out of its bottom.
    pub is_dead_end: bool,
    /// SVG, drawn under the children.
    marks: String,
    children: Vec<(f32, f32, Figure)>,
}

/// Lines of text, each with its tone and whether it is bold.
#[derive(Default)]
pub struct Paragraph(Vec<(Tone, bool, String)>);

/// How a box is drawn.
#[derive(Clone, Copy)]
pub struct Paint {
    pub tone: Tone,
    pub opacity: f32,
    pub stroke: f32,
    pub radius: f32,
    pub is_dashed: bool,
}

impl Paragraph {
    pub fn add(&mut self, tone: Tone, is_bold: bool, text: &str, columns: usize) {
        self.0.extend(wrap(text, columns).map(|line| (tone, is_bold, line.to_owned())));
    }

    /// Keeps room to the right of the first line.
    pub fn keep_clear(&mut self, columns: usize) {
        self.0.iter_mut().take(1).for_each(|(.., line)| *line += &" ".repeat(columns));
    }

    pub fn width(&self) -> f32 {
        self.0.iter().map(|(.., line)| width(line)).max().unwrap_or(0) as f32 * CHARACTER
    }

    pub fn height(&self) -> f32 {
        self.0.len() as f32 * LEADING
    }
}

impl Figure {
    pub fn sized(width: f32, height: f32) -> Self {
        Self { width, height, spine: (width / 2.0).round(), ..Self::default() }
    }

    pub fn place(&mut self, x: f32, y: f32, child: Self) {
        self.children.push((x, y, child));
    }

    /// An opaque box, so that what is behind it does not show through its tint.
    pub fn rectangle(&mut self, [x, y, width, height]: [f32; 4], paint: Paint) {
        let Paint { tone, opacity, stroke, radius, is_dashed } = paint;
        let [x, y, width, height] = [x, y, width, height].map(pixel);
        let place = format!(r#"x="{x}" y="{y}" width="{width}" height="{height}" rx="{radius}""#);
        let dashes = if is_dashed { r#" stroke-dasharray="5 4""# } else { "" };
        self.marks += &format!(
            r#"<rect class="g-page" {place}/><rect class="g-{tone}" {place} fill="currentColor" fill-opacity="{opacity}" stroke="currentColor" stroke-width="{stroke}"{dashes}/>"#
        );
    }

    pub fn text(&mut self, x: f32, top: f32, paragraph: &Paragraph) {
        for (index, (tone, is_bold, line)) in paragraph.0.iter().enumerate() {
            let [x, y] = [x, top + 12.5 + index as f32 * LEADING].map(pixel);
            let weight = if *is_bold { r#" font-weight="bold""# } else { "" };
            let line = html_escape::encode_text(line.trim_end());
            self.marks += &format!(
                r#"<text class="g-{tone}" fill="currentColor" x="{x}" y="{y}"{weight}>{line}</text>"#
            );
        }
    }

    pub fn wire(&mut self, tone: Tone, points: &[(f32, f32)]) {
        self.marks += &format!(
            r#"<polyline class="g-{tone}" fill="none" stroke="currentColor" stroke-width="1.3" points="{}"/>"#,
            listed(points)
        );
    }

    /// A wire with a head on its last stretch, which is level or upright.
    pub fn arrow(&mut self, tone: Tone, points: &[(f32, f32)]) {
        let [.., (from_x, from_y), (x, y)] = *points else { return };
        let unit = |distance: f32| if distance.abs() < 0.5 { 0.0 } else { distance.signum() };
        let (dx, dy) = (unit(x - from_x), unit(y - from_y));
        let head = [
            (x, y),
            (x - 7.0 * dx - 4.0 * dy, y - 7.0 * dy - 4.0 * dx),
            (x - 7.0 * dx + 4.0 * dy, y - 7.0 * dy + 4.0 * dx),
        ];
        self.wire(tone, points);
        self.marks += &format!(
            r#"<polygon class="g-{tone}" fill="currentColor" points="{}"/>"#,
            listed(&head)
        );
    }

    /// Groups are not nested, since XML parsers limit their depth.
    pub fn render(self, out: &mut String) {
        let mut waiting = vec![(0.0, 0.0, self)];
        while let Some((x, y, Self { marks, children, .. })) = waiting.pop() {
            if !marks.is_empty() {
                let [x, y] = [x, y].map(pixel);
                // Writing to a string cannot fail.
                let _ = writeln!(out, r#"<g transform="translate({x} {y})">{marks}</g>"#);
            }
            waiting.extend(
                children
                    .into_iter()
                    .rev()
                    .map(|(dx, dy, child)| (x + dx.round(), y + dy.round(), child)),
            );
        }
    }
}

/// Whole numbers print many times faster than rounded fractions do.
fn pixel(place: f32) -> i64 {
    place.round_ties_even() as i64
}

fn listed(points: &[(f32, f32)]) -> String {
    points.iter().map(|&(x, y)| format!("{},{}", pixel(x), pixel(y))).collect::<Vec<_>>().join(" ")
}
