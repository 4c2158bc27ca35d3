//! Splits a slash command into arguments. No shell is involved, so JSON needs no quoting.

use serde::de::IgnoredAny;

/// For a subcommand that takes a workflow's input, which becomes one argument, exactly as typed.
pub fn with_input(program: &clap::Command, subcommand: &str, text: &str) -> Vec<String> {
    let flags = program.find_subcommand(subcommand).into_iter().flat_map(|it| it.get_arguments());
    let with_values: Vec<_> = flags.filter(|flag| flag.get_action().takes_values()).collect();
    let takes_value = |word: &str| {
        let name = word.strip_prefix("--");
        name.is_some() && with_values.iter().any(|flag| flag.get_long() == name)
    };
    let (mut words, mut input) = (vec![subcommand.to_owned()], String::new());
    let (mut rest, mut has_subject) = (text.trim_end(), false);
    while !rest.is_empty() {
        let (gap, start) = rest.split_at(rest.len() - rest.trim_start().len());
        let is_value = words.last().is_some_and(|last| takes_value(last));
        let word;
        (word, rest) = start.split_at(match input.is_empty() || is_value {
            true => quoted_length(start).unwrap_or_else(|| word_length(start)),
            false => word_length(start),
        });
        if is_value || is_flag(word) {
            words.push(unquoted(word));
        } else if !has_subject || words.iter().any(|word| word == "--files") {
            words.push(unquoted(word));
            has_subject = true;
        } else {
            input.extend([gap, word]);
        }
    }
    if !input.is_empty() {
        words.extend(["--".to_owned(), without_shell_quotes(input.trim_start()).to_owned()]);
    }
    words
}

/// A dash in a sentence is none.
fn is_flag(word: &str) -> bool {
    let name = word.strip_prefix("--").unwrap_or_default();
    word == "-h" || name.starts_with(|c: char| c.is_ascii_alphabetic())
}

fn word_length(text: &str) -> usize {
    text.find(char::is_whitespace).unwrap_or(text.len())
}

/// Of the JSON value or the single-quoted text at the start. Broken JSON takes the rest of the
/// line, to be refused as a whole.
fn quoted_length(text: &str) -> Option<usize> {
    if let Some(inside) = text.strip_prefix('\'') {
        return inside
            .find("' ")
            .map(|end| end + 2)
            .or(inside.ends_with('\'').then_some(text.len()));
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    text.starts_with(['{', '[', '"'])
        .then(|| if let Some(Ok(_)) = values.next() { values.byte_offset() } else { text.len() })
}

fn unquoted(word: &str) -> String {
    if word.starts_with(['"', '\'']) { plain(word).join(" ") } else { word.to_owned() }
}

/// JSON is often copied from a shell's command line, quotes and all.
fn without_shell_quotes(input: &str) -> &str {
    let inside = input.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    inside.filter(|inside| inside.starts_with(['{', '['])).unwrap_or(input)
}

/// The first words, and all the text after them if there is any.
pub fn after(count: usize, mut text: &str) -> Option<(Vec<String>, String)> {
    let mut words = Vec::new();
    for _ in 0..count {
        let (word, rest) = text.split_once(char::is_whitespace)?;
        words.push(word.to_owned());
        text = rest.trim_start();
    }
    Some((words, text.to_owned()))
}

/// For any other command: as a shell would, unless a quote is left open, as in "don't".
pub fn plain(text: &str) -> Vec<String> {
    shell_words::split(text)
        .unwrap_or_else(|_| text.split_whitespace().map(str::to_owned).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str) -> String {
        let flags = ["model", "timeout", "input-file"];
        let flags = flags.map(|name| clap::Arg::new(name).long(name).action(clap::ArgAction::Set));
        let program = clap::Command::new("x").subcommand(clap::Command::new("run").args(flags));
        with_input(&program, "run", text)[1..].join("|")
    }

    #[test]
    fn json_is_one_argument_and_flags_around_it_stay_flags() {
        let json = r#"{"a": "x  --force", "b": [1]}"#;
        assert_eq!(split(&format!("hi {json}  --dry-run")), format!("hi|--dry-run|--|{json}"));
        assert_eq!(split(&format!("--model m hi {json}")), format!("--model|m|hi|--|{json}"));
        assert_eq!(split(&format!("hi --json '{json}'")), format!("hi|--json|--|{json}"));
        assert_eq!(split("hi {a: 1} --dry-run"), "hi|--|{a: 1} --dry-run");
    }

    #[test]
    fn text_keeps_its_quotes_dashes_and_line_breaks() {
        let text = "don't [ say \"x\"\n\n  - ls -l -- next";
        assert_eq!(split(&format!("hi {text} --timeout 1m")), format!("hi|--timeout|1m|--|{text}"));
    }

    #[test]
    fn names_and_values_may_be_quoted() {
        assert_eq!(split("'a b.js' --input-file \"c d\""), "a b.js|--input-file|c d");
        assert_eq!(split("--files a b c"), "--files|a|b|c");
    }
}
