//! Splits a slash command into arguments. No shell is involved, so JSON needs no quoting.

use serde::de::IgnoredAny;

/// For a command that takes a workflow's input. A JSON value is one argument, exactly as typed,
/// and so are words that anything but one space divides, since the input's words are joined by one.
pub fn with_input(text: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut rest = text;
    while !rest.trim().is_empty() {
        let (gap, start) = rest.split_at(rest.len() - rest.trim_start().len());
        let is_flag = |word: &str| word.starts_with("--");
        let follows_text =
            matches!(&words[..], [.., before, last] if !is_flag(before) && !is_flag(last));
        let length = if follows_text { word_length(start) } else { argument_length(start) };
        let word;
        (word, rest) = start.split_at(length);
        match words.last_mut() {
            Some(last) if follows_text && gap != " " && !is_flag(word) => {
                *last += &format!("{gap}{word}")
            }
            _ => words.push(word.to_owned()),
        }
    }
    words
}

fn word_length(text: &str) -> usize {
    text.find(char::is_whitespace).unwrap_or(text.len())
}

/// Broken JSON takes the rest of the line, to be refused as a whole.
fn argument_length(text: &str) -> usize {
    if !text.starts_with(['{', '[', '"']) {
        return word_length(text);
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    if matches!(values.next(), Some(Ok(_))) { values.byte_offset() } else { text.len() }
}

/// For any other command: as a shell would, unless a quote is left open, as in "don't".
pub fn plain(text: &str) -> Vec<String> {
    shell_words::split(text)
        .unwrap_or_else(|_| text.split_whitespace().map(str::to_owned).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_is_one_argument_and_flags_around_it_stay_flags() {
        let json = r#"{"a": "x  --force", "b": [1]}"#;
        assert_eq!(with_input(&format!("hi {json}  --dry-run")), ["hi", json, "--dry-run"]);
        assert_eq!(with_input(&format!("--model m hi {json}")), ["--model", "m", "hi", json]);
        assert_eq!(with_input("hi {a: 1} --dry-run"), ["hi", "{a: 1} --dry-run"]);
    }

    #[test]
    fn text_keeps_its_quotes_and_line_breaks() {
        let words = with_input("hi don't [ say \"x\"\n\n  next --dry-run");
        assert_eq!(words[1..].join(" "), "don't [ say \"x\"\n\n  next --dry-run");
        assert_eq!(words.last().unwrap(), "--dry-run");
    }
}
