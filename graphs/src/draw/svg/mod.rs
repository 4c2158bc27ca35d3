//! The outline as one self-contained SVG, with no script, that follows the viewer's colour scheme.

mod figure;
mod layout;
mod style;

use self::figure::{CHARACTER, Figure, LEADING, Paragraph};
use self::style::{ROOT_CLASS, stylesheet};
use super::Tone;
use super::card::Cards;
use crate::outline::Outline;
use crate::overlay::Overlay;
use crate::words::excerpt;

const MARGIN: f32 = 20.0;
const FONTS: &str = "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace";

pub fn svg(outline: &Outline, overlay: Option<&Overlay>) -> String {
    let cards = Cards::new(outline, overlay);
    let body = layout::sequence(&cards, &outline.items);
    let heading = heading(outline, &cards, body.width.max(460.0));
    let (width, height) =
        (heading.width + 2.0 * MARGIN, heading.height + body.height + 3.0 * MARGIN);
    let mut page = Figure::sized(width, height);
    page.place((width - body.width) / 2.0, heading.height + 2.0 * MARGIN, body);
    page.place(MARGIN, MARGIN, heading);
    let mut out = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" class="{ROOT_CLASS}" role="img" width="{width:.0}" height="{height:.0}" viewBox="0 0 {width:.0} {height:.0}" font-family="{FONTS}" font-size="12">
<title>{}</title>
<style>
{}</style>
<rect class="g-page" width="100%" height="100%"/>
"#,
        html_escape::encode_text(&excerpt(&outline.name, 80)),
        stylesheet(),
    );
    page.render(&mut out);
    out + "</svg>\n"
}

fn heading(outline: &Outline, cards: &Cards, width: f32) -> Figure {
    let columns = ((width / CHARACTER) as usize).min(110);
    let mut title = Paragraph::default();
    title.add(Tone::Heading, true, &excerpt(&outline.name, 80), columns);
    title.add(
        Tone::Plain,
        false,
        &excerpt(outline.description.as_deref().unwrap_or_default(), 600),
        columns,
    );
    let mut figure = Figure::sized(width, title.height() + LEADING / 2.0);
    figure.text(0.0, 0.0, &title);
    for (heading, text) in cards.rows() {
        let (mut left, mut right) = (Paragraph::default(), Paragraph::default());
        left.add(Tone::Muted, false, heading, columns);
        right.add(Tone::Plain, false, &text, columns - 8);
        figure.text(0.0, figure.height, &left);
        figure.text(8.0 * CHARACTER, figure.height, &right);
        figure.height += right.height();
    }
    figure
}
