//! A search's pattern in the syntax of the `regex` crate. It may match more than the original, but
//! never less.

use std::path::PathBuf;

use super::Touch;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    Literal,
    /// That of `grep`.
    Basic,
    /// That of `grep -E`.
    Extended,
    Rust,
}

pub(super) struct Pattern<'a> {
    pub alternatives: Vec<&'a str>,
    pub syntax: Syntax,
    pub ignores_case: bool,
    pub spans_lines: bool,
}

impl Pattern<'_> {
    pub fn search(&self, scope: PathBuf) -> Touch {
        match self.regex() {
            Some(pattern) => Touch::Search { scope, pattern },
            None => Touch::Folder(scope),
        }
    }

    fn regex(&self) -> Option<String> {
        let translate = |text: &&str| match self.syntax {
            _ if text.contains('\n') => None,
            Syntax::Literal => Some(regex_syntax::escape(text)),
            // To a searching tool each line is a whole text.
            Syntax::Rust if text.contains(r"\A") || text.contains(r"\z") => None,
            Syntax::Rust => Some((*text).to_owned()),
            Syntax::Basic | Syntax::Extended => from_posix(text, self.syntax),
        };
        let alternatives: Option<Vec<_>> = self.alternatives.iter().map(translate).collect();
        let case = if self.ignores_case { "(?i)" } else { "" };
        let lines = if self.spans_lines { "(?s)" } else { "" };
        let regex = format!("{case}{lines}{}", alternatives?.join("|"));
        regex_syntax::parse(&regex).is_ok().then_some(regex)
    }
}

fn from_posix(text: &str, syntax: Syntax) -> Option<String> {
    const OPERATORS: &str = "|(){}+?";
    let is_basic = syntax == Syntax::Basic;
    let mut regex = String::new();
    let mut rest = text.chars();
    while let Some(letter) = rest.next() {
        match letter {
            '\\' => match rest.next()? {
                operator if is_basic && OPERATORS.contains(operator) => regex.push(operator),
                class if "wWsSbB<>".contains(class) => regex.extend(['\\', class]),
                sign if sign.is_ascii_punctuation() && !"`'".contains(sign) => {
                    regex += &regex_syntax::escape(&sign.to_string());
                }
                _ => return None,
            },
            '[' => {
                let (members, after) = rest.as_str().split_once(']')?;
                let is_read_otherwise =
                    ["\\", "[", "&&", "--", "~~"].iter().any(|it| members.contains(it));
                if is_read_otherwise || ["", "^"].contains(&members) {
                    return None;
                }
                regex += &format!("[{members}]");
                rest = after.chars();
            }
            // Whether these are anchors depends on where they stand.
            '^' if is_basic && !regex.is_empty() => regex += r"\^?",
            '$' if is_basic && !rest.as_str().is_empty() => regex += r"\$?",
            sign if is_basic && OPERATORS.contains(sign) => regex.extend(['\\', sign]),
            // These would be flags, or a lazy repetition.
            '?' if regex.ends_with(['(', '+', '}']) => return None,
            other => regex.push(other),
        }
    }
    Some(regex)
}
