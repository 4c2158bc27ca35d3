//! Text from agents and scripts, as inert HTML of bounded size.

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::Value;

use crate::model::format;
use crate::project::terminal::safe;

/// In characters.
pub const OUTPUT_LIMIT: usize = 24_000;
pub const PROMPT_LIMIT: usize = 16_000;
pub const STDERR_LIMIT: usize = 6_000;
pub const MESSAGE_LIMIT: usize = 2_000;
const INLINE_LIMIT: usize = 1_000_000;

/// What is left of the room for text, which keeps a huge run's report quick to open.
pub struct Room {
    left: usize,
    pub has_cut: bool,
}

impl Room {
    pub fn new() -> Self {
        Self { left: INLINE_LIMIT, has_cut: false }
    }

    pub fn is_full(&self) -> bool {
        self.left == 0
    }

    pub fn code(&mut self, text: &str, limit: usize) -> Markup {
        self.show(text, limit, |text| html! { pre { (text) } })
    }

    pub fn markdown(&mut self, text: &str, limit: usize) -> Markup {
        self.show(text, limit, |text| html! { .prose { (inert_markdown(text)) } })
    }

    /// A string is Markdown. An object's long strings are too, each under its key.
    pub fn value(&mut self, value: &Value, limit: usize) -> Markup {
        let is_prose = |value: &Value| value.as_str().is_some_and(|text| text.contains('\n'));
        match value {
            Value::String(text) => self.markdown(text, limit),
            Value::Object(fields) if fields.values().any(is_prose) => {
                let (prose, rest): (Vec<_>, Vec<_>) =
                    fields.clone().into_iter().partition(|(_, value)| is_prose(value));
                html! {
                    @for (key, value) in &prose {
                        h3 { (safe(key)) } (self.value(value, limit / prose.len()))
                    }
                    @if !rest.is_empty() {
                        h3 { "Other fields" } (self.json(&Value::from_iter(rest), limit))
                    }
                }
            }
            _ => self.json(value, limit),
        }
    }

    pub fn json(&mut self, value: &Value, limit: usize) -> Markup {
        self.code(&format!("{value:#}"), limit)
    }

    fn show(&mut self, text: &str, limit: usize, render: impl Fn(&str) -> Markup) -> Markup {
        let end = text.char_indices().nth(limit.min(self.left)).map_or(text.len(), |(end, _)| end);
        let (shown, dropped) = text.split_at(end);
        self.left = self.left.saturating_sub(shown.len());
        self.has_cut |= !dropped.is_empty();
        html! {
            @if !shown.is_empty() { (render(&safe(shown))) }
            @if !dropped.is_empty() {
                p.muted { "… " (format::count(dropped.chars().count(), "more character")) }
            }
        }
    }
}

/// HTML in the text is shown, and a link or an image becomes its words and its address.
fn inert_markdown(text: &str) -> Markup {
    let mut addresses = Vec::new();
    let events = Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH);
    let inert = events.filter_map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Some(Event::Text(text)),
        Event::Start(Tag::HtmlBlock) => {
            Some(Event::Start(Tag::CodeBlock(pulldown_cmark::CodeBlockKind::Indented)))
        }
        Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::CodeBlock)),
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            addresses.push(dest_url);
            None
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            Some(Event::Text(format!(" ({})", addresses.pop()?).into()))
        }
        Event::SoftBreak => Some(Event::HardBreak),
        other => Some(other),
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, inert);
    PreEscaped(html)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_links_stay_text() {
        let html = inert_markdown(
            "**a** <b onclick=x>b</b> [c](javascript:d) ![e](f.png)\n\n<script>g</script>",
        );
        assert_eq!(
            html.0,
            "<p><strong>a</strong> &lt;b onclick=x&gt;b&lt;/b&gt; c (javascript:d) e (f.png)</p>\n\
             <pre><code>&lt;script&gt;g&lt;/script&gt;</code></pre>\n"
        );
    }

    #[test]
    fn a_cut_is_counted_in_characters() {
        let mut room = Room::new();
        assert_eq!(
            room.code("ééééé", 2).0,
            r#"<pre>éé</pre><p class="muted">… 3 more characters</p>"#
        );
        assert!(room.has_cut);
    }
}
