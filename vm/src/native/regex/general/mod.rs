//! Any pattern, matched by `regress` over UTF-16, with what that lacks: the `y` flag, and group
//! numbers for names.

mod dialect;
mod subject;

use regress::{Flags, Match, Regex};

pub use self::subject::{RecentSubjects, Subject};
use super::{Groups, NOWHERE};

pub struct Pattern {
    regex: Regex,
    is_unicode: bool,
    /// It may only match where the search starts.
    is_sticky: bool,
    /// It gives up at once where it does not match.
    is_anchored: bool,
    /// Every match starts with this. `regress` does not look for such text in UTF-16.
    prefix: Vec<u16>,
}

impl Pattern {
    pub fn new(source: &[u16], flag_letters: &str) -> Result<(Self, Groups), String> {
        let mut flags = Flags::from(flag_letters);
        flags.unicode |= flags.unicode_sets;
        let characters = dialect::translate(source, flags).map_err(|error| error.text)?;
        let compile = |before: &str, after: &str| {
            let (before, after) = (before.chars().map(u32::from), after.chars().map(u32::from));
            Regex::from_unicode(before.chain(characters.iter().copied()).chain(after), flags)
                .map_err(|error| error.text)
        };
        let text = String::from_utf16_lossy(source);

        let plain = compile("", "")?;
        // With an empty first alternative it matches anything, and a match lists the groups.
        let sample =
            if text.contains('(') { compile("|", "")?.find_from_ucs2(&[], 0).next() } else { None };
        let group_count = sample.as_ref().map_or(0, |sample| sample.captures.len());
        // Anchoring adds a group, which would turn this octal escape into a reference.
        let names_next_group = !flags.unicode && text.contains(&format!("\\{}", group_count + 1));
        let is_sticky = flag_letters.contains('y');
        let starts_text = text.starts_with('^') && !flags.multiline && !text.contains('|');
        let is_anchored = (is_sticky || starts_text) && !names_next_group;
        let pattern = Self {
            // The last group then matches wherever the pattern does not, which ends the search.
            regex: if is_anchored { compile("(?:", ")|()")? } else { plain },
            is_unicode: flags.unicode,
            is_sticky,
            is_anchored,
            prefix: if is_sticky || flags.icase {
                Vec::new()
            } else {
                plain_prefix(source).to_vec()
            },
        };
        let names = sample.map(group_names).unwrap_or_default();
        Ok((pattern, Groups { count: group_count, names }))
    }

    /// Fills `slots` for the first match from the byte `start` on.
    pub fn find(&self, subject: &Subject, start: usize, slots: &mut [i32]) -> bool {
        let Some(found) = self.first_match(&subject.units, subject.unit_index(start)) else {
            return false;
        };
        for (pair, group) in slots.as_chunks_mut().0.iter_mut().zip(found.groups()) {
            *pair = group.map_or([NOWHERE; 2], |range| subject.byte_range(range));
        }
        true
    }

    fn first_match(&self, text: &[u16], start: usize) -> Option<Match> {
        let start = self.first_chance(text, start)?;
        let found = if self.is_unicode {
            let splits_pair = matches!(
                text.get(start.saturating_sub(1)..=start),
                Some([0xD800..0xDC00, 0xDC00..0xE000])
            );
            self.regex.find_from_utf16(text, start - usize::from(splits_pair)).next()?
        } else {
            self.regex.find_from_ucs2(text, start).next()?
        };
        let is_real = if self.is_anchored {
            found.captures.last() == Some(&None)
        } else {
            !self.is_sticky || found.start() == start
        };
        is_real.then_some(found)
    }

    fn first_chance(&self, text: &[u16], start: usize) -> Option<usize> {
        let Some(first) = self.prefix.first() else { return Some(start) };
        (start..text.len()).find(|&at| text[at] == *first && text[at..].starts_with(&self.prefix))
    }
}

/// The units at the start of a pattern that stand for themselves and cannot be left out.
fn plain_prefix(source: &[u16]) -> &[u16] {
    let is_among = |unit: &u16, signs: &str| signs.bytes().any(|sign| u16::from(sign) == *unit);
    if source.iter().any(|unit| is_among(unit, "|")) {
        return &[];
    }
    let is_plain = |unit: &&u16| **unit < 0xD800 && !is_among(unit, r"\^$.*+?()[]{}");
    let count = source.iter().take_while(is_plain).count();
    let is_last_optional = source.get(count).is_some_and(|unit| is_among(unit, "*?{"));
    &source[..count.saturating_sub(is_last_optional.into())]
}

/// Finds each group's name by letting that group alone capture something.
fn group_names(mut sample: Match) -> Vec<(usize, String)> {
    if sample.named_groups().next().is_none() {
        return Vec::new();
    }
    let count = sample.captures.len();
    let name_of = |index: usize| {
        sample.captures.fill(None);
        sample.captures[index] = Some(0..0);
        let (name, _) = sample.named_groups().find(|(_, range)| range.is_some())?;
        Some((index + 1, name.to_owned()))
    };
    (0..count).filter_map(name_of).collect()
}
