//! Makes a script's text fit to show.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Whether a character could move the cursor, reorder a line or break an XML parser.
fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// The text with one space for each run of blanks and unprintable characters.
pub fn one_line(text: &str) -> String {
    words(text).collect::<Vec<_>>().join(" ")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_gap = |it: char| !it.is_ascii_graphic() && (it.is_whitespace() || is_unprintable(it));
    text.split(is_gap).filter(|word| !word.is_empty())
}

/// The start of a text, at a cost that does not depend on its length.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// One line of at most `columns`, with an ellipsis if it was cut.
pub fn excerpt(text: &str, columns: usize) -> String {
    let start = head(text, columns * 8);
    let mut line = String::with_capacity(start.len().min(columns + 16));
    for word in words(start) {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(word);
        if !split_at_column(&line, columns).1.is_empty() {
            return fit(&line, columns);
        }
    }
    if start.len() < text.len() { fit(&(line + "…"), columns) } else { line }
}

/// At most `columns`, with an ellipsis if it was cut.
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

pub fn split_at_column(text: &str, columns: usize) -> (&str, &str) {
    // No character takes more columns than bytes.
    if text.len() <= columns {
        return (text, "");
    }
    let mut used = text.bytes().take(columns).take_while(|it| matches!(it, b' '..=b'~')).count();
    let plain = used;
    let overflow = text[plain..].char_indices().find(|(_, character)| {
        // A variation selector can widen the character before it.
        used += if *character == '\u{fe0f}' { 1 } else { character.width().unwrap_or(0) };
        used > columns
    });
    text.split_at(overflow.map_or(text.len(), |(at, _)| plain + at))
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
