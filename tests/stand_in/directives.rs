//! Finds `[[name argument]]` in text.

use std::ops::Range;

pub struct Directive {
    pub name: String,
    pub argument: String,
}

pub fn all(prompt: &str) -> Vec<Directive> {
    let everywhere = std::env::var("STAND_IN").unwrap_or_default();
    let rules = std::fs::read_to_string(crate::home_file("stand-in.rules")).unwrap_or_default();
    let rules = rules.lines().filter_map(|rule| rule.split_once(" => "));
    let applies = |text: &str| prompt.contains(&text.trim().replace("\\n", "\n"));
    let ruled = rules.filter(|(text, _)| applies(text)).map(|(_, given)| given);
    let sources = [everywhere.as_str()].into_iter().chain(ruled).chain([prompt]);
    sources.flat_map(|text| spans(text).into_iter().map(|span| read(&text[span]))).collect()
}

/// So that an echo does not steer the next agent too.
pub fn removed_from(prompt: &str) -> String {
    let mut plain = prompt.to_owned();
    for span in spans(prompt).into_iter().rev() {
        plain.replace_range(span, "");
    }
    plain.trim().into()
}

fn read(whole: &str) -> Directive {
    let (name, argument) = first_word(&whole[2..whole.len() - 2]);
    Directive { name: name.into(), argument: argument.replace("\\n", "\n") }
}

pub fn first_word(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}

/// Brackets nest, so that an argument can be JSON.
fn spans(text: &str) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for (start, _) in text.match_indices("[[") {
        let named = text[start + 2..].starts_with(|first: char| first.is_ascii_lowercase());
        if !named || spans.last().is_some_and(|last| start < last.end) {
            continue;
        }
        let mut depth = 0;
        let close = text[start..].bytes().position(|byte| {
            depth += i32::from(byte == b'[') - i32::from(byte == b']');
            depth == 0
        });
        let span = close.map(|close| start..start + close + 1);
        spans.extend(span.filter(|span| text[span.clone()].ends_with("]]")));
    }
    spans
}
