//! The JSON in a message that also holds prose, and whether the prose gives it as the answer.

use std::ops::Range;

use serde_json::Value;

/// How many times over a message may be read in search of JSON, which keeps the search linear.
const MOST_PASSES: usize = 32;
/// Words that bring in a value as something other than the answer.
const HEDGES: &str = "for example|for instance|example:|such as|would |looks like|look like|\
    otherwise|alternatively|instead of|rather than|maybe|cannot|can't|could not|couldn't|unable";
const CONCLUSIONS: &str = "answer|final|result|verdict|correct|conclusion|actually";
const FENCE: &str = "```";

pub struct Candidate<'a> {
    message: &'a str,
    span: Range<usize>,
    /// `None` if it was meant as JSON, and is broken.
    pub value: Option<Value>,
}

impl Candidate<'_> {
    pub fn text(&self) -> &str {
        &self.message[self.span.clone()]
    }

    /// Whether this comes after `other`, and is of its kind.
    pub fn may_replace(&self, other: &Self) -> bool {
        self.span.start >= other.span.end
            && self.text().chars().next() == other.text().chars().next()
    }

    /// `earlier` are the values before this one that fit the schema too.
    pub fn is_the_answer(&self, earlier: &[&Self]) -> bool {
        if self.is_introduced_by(HEDGES) || self.after().contains("</think>") {
            return false;
        }
        let mut rivals = earlier.iter().filter(|it| it.value != self.value).peekable();
        if rivals.peek().is_none() {
            return !self.is_inside_a_sentence();
        }
        let is_last =
            self.after().trim_matches(|c: char| c.is_whitespace() || "`.*".contains(c)).is_empty();
        let is_put_forward = |it: &Self| it.stands_alone() || it.is_introduced_by(CONCLUSIONS);
        let is_called_final = self.is_introduced_by("final|corrected|correction");
        is_last && (is_called_final || is_put_forward(self) && !rivals.any(|it| is_put_forward(it)))
    }

    /// As in `I doubt {"safe": true} is right`, or the box of `- [ ] a task`.
    fn is_inside_a_sentence(&self) -> bool {
        let before = self.before().trim_end_matches([' ', '`']);
        let after = self.after().trim_start_matches([' ', '`']);
        !(before.is_empty() || before.ends_with(['\n', ':']))
            && after.starts_with(char::is_alphanumeric)
    }

    fn stands_alone(&self) -> bool {
        let (before, after) =
            (self.before().trim_end_matches(' '), self.after().trim_start_matches(' '));
        (before.is_empty() || before.ends_with('\n'))
            && (after.is_empty() || after.starts_with(['\n', '\r']))
    }

    /// Whether the sentence that leads up to it has one of these phrases.
    fn is_introduced_by(&self, phrases: &str) -> bool {
        let before = self.before();
        let near =
            before[before.ceil_char_boundary(before.len().saturating_sub(200))..].to_lowercase();
        let lead = near.trim_end().trim_end_matches("json").trim_end_matches('`').trim_end();
        let line = lead.rsplit(['\n', '}', ']']).next().unwrap_or(lead);
        // A sentence that has ended introduces nothing.
        let line = line.replace("e.g.", "for example") + " ";
        let sentence = line.rsplit(". ").next().unwrap_or(&line);
        phrases.split('|').any(|phrase| sentence.contains(phrase))
    }

    fn before(&self) -> &str {
        &self.message[..self.span.start]
    }

    fn after(&self) -> &str {
        &self.message[self.span.end..]
    }
}

/// The message's code blocks, and the objects and arrays in its prose, in order.
pub fn candidates(message: &str) -> Vec<Candidate<'_>> {
    let mut found: Vec<_> = blocks(message).chain(embedded(message)).collect();
    found.sort_by_key(|it| it.span.start);
    found.dedup_by_key(|it| it.span.start);
    found
}

fn blocks(message: &str) -> impl Iterator<Item = Candidate<'_>> {
    let mut fences = message.match_indices(FENCE).map(|(at, _)| at);
    let insides = std::iter::from_fn(move || {
        Some(fences.next()? + FENCE.len()..fences.next().unwrap_or(message.len()))
    });
    insides.filter_map(|inside| {
        let block = &message[inside.clone()];
        let is_tagged = block.get(..4).is_some_and(|tag| tag.eq_ignore_ascii_case("json"));
        let text = if is_tagged { &block[4..] } else { block }.trim_start();
        let start = inside.end - text.len();
        let value = Some(serde_json::from_str(text).ok()?);
        Some(Candidate { message, span: start..start + text.trim_end().len(), value })
    })
}

/// Only outermost values count. A piece of a larger answer, such as an empty list in one of its
/// fields, might fit the schema and yet say something else.
fn embedded(message: &str) -> impl Iterator<Item = Candidate<'_>> {
    let mut allowance = message.len().saturating_mul(MOST_PASSES);
    let mut start = 0;
    std::iter::from_fn(move || {
        loop {
            start += message[start..].find(['{', '['])?;
            let rest = &message[start..];
            let text = balanced(rest).unwrap_or(rest);
            allowance = allowance.checked_sub(text.len())?;
            let value = serde_json::from_str(text).ok();
            if value.is_some() || starts_like_json(rest) {
                let span = start..start + text.len();
                start = span.end;
                return Some(Candidate { message, span, value });
            }
            start += 1;
        }
    })
}

fn starts_like_json(text: &str) -> bool {
    let inside = text.trim_start_matches(|c: char| c == '[' || c.is_whitespace());
    inside.strip_prefix('{').is_some_and(|members| members.trim_start().starts_with('"'))
}

/// The start of `text`, up to the bracket that closes its first.
fn balanced(text: &str) -> Option<&str> {
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string && depth == 1 => return Some(&text[..=index]),
            b'}' | b']' if !in_string => depth -= 1,
            _ => {}
        }
    }
    None
}
