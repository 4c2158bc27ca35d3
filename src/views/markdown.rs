//! Puts text from agents and scripts into Markdown so that it stays text: no HTML, no image that
//! a viewer would fetch, and no link that hides its address.

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};

use crate::project::terminal::safe_line;

/// For a part of a line.
pub fn inline(text: &str) -> String {
    let text = safe_line(text).replace("](", "]\\(").replace("]:", "]\\:");
    // With a space after it, as in a comparison, it starts no tag.
    text.replace('<', "&lt;").replace("&lt; ", "< ")
}

/// For the end of a page. Harmless Markdown stays as it is, and any other is shown as its source.
pub fn prose(text: &str) -> String {
    // A table changes where a code span ends, and not every viewer has tables.
    let dialects = [Options::empty(), Options::ENABLE_TABLES];
    if dialects.into_iter().any(|dialect| has_live_markup(text, dialect)) {
        fenced("text", text)
    } else {
        text.to_owned()
    }
}

fn has_live_markup(text: &str, dialect: Options) -> bool {
    let mut events = Parser::new_ext(text, dialect);
    // A definition would make a link of any `[name]` elsewhere on the page.
    let has_definitions = events.reference_definitions().iter().next().is_some();
    has_definitions
        || events.any(|event| match event {
            Event::Start(Tag::Link { link_type: LinkType::Autolink, dest_url, .. }) => {
                !dest_url.starts_with("http")
            }
            Event::Html(_) | Event::InlineHtml(_) => true,
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => true,
            _ => false,
        })
}

/// A code block that nothing in the text can end.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches('\n'))
}

pub fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let escape = |cell: String| inline(&cell.replace('\\', "\\\\")).replace('|', "\\|");
    let head = [header.map(String::from), header.map(|_| "---".to_owned())];
    let all = head.into_iter().chain(rows.map(|row| row.map(escape)));
    all.map(|row| format!("| {} |\n", row.join(" | "))).collect()
}
