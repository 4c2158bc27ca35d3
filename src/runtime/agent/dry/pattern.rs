//! Makes up a string that matches a regular expression.

use regex_syntax::hir::{Class, Hir, HirKind};

/// Tried first, so that made-up text is readable and `\d` and `\w` mean what they do in JavaScript.
const READABLE: &str = "abcdefghijklmnopqrstuvwxyz1234567890ABCDEFGHIJKLMNOPQRSTUVWXYZ_-./ ";

/// Nested counted repeats can ask for more text than fits in memory.
const LONGEST: usize = 100_000;

/// A match of at least `min_length` characters, where the pattern can stretch that far. Different
/// values of `variant` give different matches where it leaves a choice.
pub fn matching(pattern: &str, min_length: usize, variant: usize) -> Option<String> {
    let hir = regex_syntax::parse(pattern).ok()?;
    let shortest = Writer::write(&hir, 0, variant);
    let spare = min_length.max(1).saturating_sub(shortest.chars().count());
    Some(Writer::write(&hir, spare, variant))
}

struct Writer {
    text: String,
    /// Characters still wanted beyond the shortest match.
    spare: usize,
    variant: usize,
}

impl Writer {
    fn write(hir: &Hir, spare: usize, variant: usize) -> String {
        let mut writer = Self { text: String::new(), spare, variant };
        writer.visit(hir);
        writer.text
    }

    fn visit(&mut self, hir: &Hir) {
        match hir.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => self.text.push_str(&String::from_utf8_lossy(&literal.0)),
            HirKind::Class(class) => self.text.extend(member(class, self.variant)),
            HirKind::Capture(capture) => self.visit(&capture.sub),
            HirKind::Concat(parts) => parts.iter().for_each(|part| self.visit(part)),
            HirKind::Alternation(choices) => self.visit(&choices[self.variant % choices.len()]),
            HirKind::Repetition(repeat) => {
                for count in 0..repeat.max.unwrap_or(u32::MAX) {
                    let (is_extra, before) = (count >= repeat.min, self.text.len());
                    if (is_extra && self.spare == 0) || before > LONGEST {
                        break;
                    }
                    let spare = self.spare;
                    self.visit(&repeat.sub);
                    if self.text.len() == before {
                        break;
                    }
                    if is_extra {
                        self.spare = spare.saturating_sub(self.text[before..].chars().count());
                    }
                }
            }
        }
    }
}

fn member(class: &Class, variant: usize) -> Option<char> {
    let class = match class {
        Class::Unicode(class) => class.clone(),
        Class::Bytes(class) => class.to_unicode_class()?,
    };
    let contains = |c: &char| class.iter().any(|range| (range.start()..=range.end()).contains(c));
    let readable = READABLE.chars().filter(contains).cycle().nth(variant);
    readable.or_else(|| class.iter().next().map(|range| range.start()))
}
