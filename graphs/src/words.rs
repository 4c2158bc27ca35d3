//! Makes a script's text fit to show.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Whether a character could move the cursor, reorder a line or break an XML parser.
fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// The text with one space for each run of blanks and unprintable characters.
pub fn one_line(text: &str) -> String {
    let words = text.split(|it: char| it.is_whitespace() || is_unprintable(it));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// The start of a text, at a cost that does not depend on its length.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// One line of at most `columns`, with an ellipsis if it was cut.
pub fn excerpt(text: &str, columns: usize) -> String {
    let start = head(text, columns * 8);
    let ellipsis = if start.len() < text.len() { "…" } else { "" };
    fit(&(one_line(start) + ellipsis), columns)
}

pub fn fit(text: &str, columns: usize) -> String {
    match split_at_column(text, columns) {
        (all, "") => all.to_owned(),
        _ if columns == 0 => String::new(),
        _ => format!("{}…", split_at_column(text, columns - 1).0.trim_end()),
    }
}

/// Lines of at most `columns`, broken at spaces where there are any.
pub fn wrap(text: &str, columns: usize) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let (line, after) = split_at_column(rest, columns.max(2));
        let is_whole = after.is_empty() || after.starts_with(' ');
        let end = line.rfind(' ').filter(|&space| !is_whole && space > 0).unwrap_or(line.len());
        rest = rest[end..].trim_start();
        (end > 0).then(|| &line[..end])
    })
}

fn split_at_column(text: &str, columns: usize) -> (&str, &str) {
    let mut used = 0;
    let overflow = text.char_indices().find(|(_, character)| {
        // A variation selector can widen the character before it.
        used += if *character == '\u{fe0f}' { 1 } else { character.width().unwrap_or(0) };
        used > columns
    });
    text.split_at(overflow.map_or(text.len(), |(at, _)| at))
}

pub fn width(text: &str) -> usize {
    text.width()
}

/// The title of what runs when a condition fails.
pub fn unless(test: &str) -> String {
    match test.strip_prefix('!').filter(|negated| !negated.contains(' ')) {
        Some(negated) => format!("if {negated}"),
        None => format!("unless {test}"),
    }
}
