//! A compiled pattern, with what `regress` lacks: the `y` flag, group numbers for names, and the
//! rules for escapes and case that hold without the `u` flag.

use regress::{Flags, Match, Regex};

use super::subject::Subject;

pub struct Pattern {
    regex: Regex,
    is_unicode: bool,
    /// It may only match where the search starts.
    is_anchored: bool,
    /// It ignores case without the `u` flag, and names only ASCII letters.
    folds_only_ascii: bool,
    pub group_count: usize,
    pub names: Vec<(usize, String)>,
}

impl Pattern {
    pub fn new(source: &[u16], flag_letters: &str) -> Result<Self, String> {
        let mut flags = Flags::from(flag_letters);
        flags.unicode |= flags.unicode_sets;
        let characters = characters(source, flags.unicode);
        let compile = |before: &str, after: &str| {
            let (before, after) = (before.chars().map(u32::from), after.chars().map(u32::from));
            Regex::from_unicode(before.chain(characters.iter().copied()).chain(after), flags)
                .map_err(|error| error.text)
        };
        let has = |c: char| characters.contains(&u32::from(c));

        let plain = compile("", "")?;
        // With an empty first alternative it matches anything, and a match lists the groups.
        let sample = if has('(') { compile("|", "")?.find_from_ucs2(&[], 0).next() } else { None };
        let text = String::from_utf16_lossy(source);
        let group_count = sample.as_ref().map_or(0, |sample| sample.captures.len());
        // Anchoring adds a group, which would turn this octal escape into a reference.
        let names_next_group = text.contains(&format!("\\{}", group_count + 1));
        let is_anchored = flag_letters.contains('y')
            || (text.starts_with('^') && !flags.multiline && !has('|') && !names_next_group);
        Ok(Self {
            // The last group then matches wherever the pattern does not, which ends the search.
            regex: if is_anchored { compile("(?:", ")|()")? } else { plain },
            is_unicode: flags.unicode,
            is_anchored,
            folds_only_ascii: flags.icase
                && !flags.unicode
                && text.chars().all(|c| c < '\u{100}')
                && !text.contains("\\u"),
            group_count,
            names: sample.map(group_names).unwrap_or_default(),
        })
    }

    pub fn search(&self, subject: &Subject, start: usize, limit: usize, found: impl FnMut(Match)) {
        let text =
            if self.folds_only_ascii { subject.without_lookalikes() } else { &subject.units };
        let is_real = |found: &Match| !self.is_anchored || found.captures.last() == Some(&None);
        if self.is_unicode {
            let splits_pair = matches!(
                text.get(start.saturating_sub(1)..=start),
                Some([0xD800..0xDC00, 0xDC00..0xE000])
            );
            let matches = self.regex.find_from_utf16(text, start - usize::from(splits_pair));
            matches.take(limit).take_while(is_real).for_each(found);
        } else {
            self.regex.find_from_ucs2(text, start).take(limit).take_while(is_real).for_each(found);
        }
    }
}

fn characters(source: &[u16], is_unicode: bool) -> Vec<u32> {
    if !is_unicode {
        return plain_units(source);
    }
    char::decode_utf16(source.iter().copied())
        .map(|decoded| decoded.map_or_else(|lone| lone.unpaired_surrogate().into(), u32::from))
        .collect()
}

/// `regress` reads `\u{1}` and an escaped surrogate pair as one code point, whatever the flags.
fn plain_units(mut source: &[u16]) -> Vec<u32> {
    const BACKSLASH: u16 = b'\\' as u16;
    const U: u16 = b'u' as u16;
    const BRACE: u16 = b'{' as u16;
    let surrogate = |digits: &[u16]| {
        let unit = u16::from_str_radix(&String::from_utf16_lossy(digits.get(..4)?), 16).ok()?;
        (0xD800..0xE000).contains(&unit).then_some(unit)
    };
    let mut units = Vec::with_capacity(source.len());
    loop {
        source = match source {
            [] => return units.into_iter().map(u32::from).collect(),
            [BACKSLASH, U, BRACE, ..] => &source[1..],
            [BACKSLASH, U, rest @ ..] if let Some(unit) = surrogate(rest) => {
                units.push(unit);
                &rest[4..]
            }
            [BACKSLASH, escaped, rest @ ..] => {
                units.extend([BACKSLASH, *escaped]);
                rest
            }
            [unit, rest @ ..] => {
                units.push(*unit);
                rest
            }
        };
    }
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
