//! Rewrites the parts of a pattern that `regress` would read differently from JavaScript.

use std::sync::LazyLock;

use regress::{Error, Flags, Regex};

use crate::native::regex::case;

/// A group's name, a group with flags, a class, an escape or any other unit.
static LEGACY_TOKEN: LazyLock<Result<Regex, Error>> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?:\(\?|\\k)<[^=!>()[\]][^>()[\]]*>|\(\?[ims-]+:|\[(?:\\[^]|[^\]])*\]?|",
        r"\\(?:u[\dA-Fa-f]{4}|x[\dA-Fa-f]{2}|c[A-Za-z]|[^])|[^]",
    ))
});

/// A property, the escape of a lone lead surrogate, another escape, or a sign.
static UNICODE_TOKEN: LazyLock<Result<Regex, Error>> = LazyLock::new(|| {
    Regex::new(concat!(
        r"\\[pP]\{[\w=]*\}|\\u[Dd][89ABab][\dA-Fa-f]{2}(?!\\u[Dd][C-Fc-f])|",
        r"\\[^]|\[\^|&&|[^]",
    ))
});

/// `\W` inside a class, under `i` and `u`. With ſ and the kelvin sign it would match s and k.
const NOT_WORD: &str = r"\0-\x2F\x3A-\x40\x5B-\x5E\x60\x7B-\u017E\u0180-\u2129\u212B-\u{10FFFF}";

pub fn translate(source: &[u16], flags: Flags) -> Result<Vec<u32>, Error> {
    if flags.unicode { unicode(source, flags) } else { legacy(source, flags.icase) }
}

fn unicode(source: &[u16], flags: Flags) -> Result<Vec<u32>, Error> {
    let (mut result, mut classes) = (Vec::new(), 0_usize);
    for found in UNICODE_TOKEN.as_ref().map_err(Error::clone)?.find_from_utf16(source, 0) {
        let token = &source[found.range];
        let text = String::from_utf16_lossy(token);
        // Under `i` and `v` case is ignored before a set is negated, which `regress` does only for
        // a whole class.
        let is_caseless_negation =
            flags.icase && flags.unicode_sets && (text == "[^" || text.starts_with(r"\P{"));
        if is_caseless_negation && classes > 0 {
            let text = "Negation inside a class is not supported in workflows with these flags";
            return Err(Error { text: text.into() });
        }
        match &*text {
            "[" | "[^" if flags.unicode_sets || classes == 0 => classes += 1,
            "]" => classes = classes.saturating_sub(1),
            _ => {}
        }
        match &*text {
            r"\W" if flags.icase && flags.unicode_sets => result.extend(written(r"[^\wſ\u212A]")),
            r"\W" if flags.icase && classes > 0 => result.extend(written(NOT_WORD)),
            r"\b" if classes > 0 => result.push(8),
            "&" if classes > 0 => result.extend(written(r"\x26")),
            // Only in a class are the longer sequences tried first.
            r"\p{RGI_Emoji}" => result.extend(written(r"[\p{RGI_Emoji}]")),
            // Looking for a trail surrogate, `regress` would swallow the `\u` of the next escape.
            _ if let Some(lead) = text.strip_prefix(r"\u").filter(|lead| !lead.is_empty()) => {
                result.extend(written(&format!(r"\u{{{lead}}}")));
            }
            _ if is_caseless_negation && classes == 0 => {
                result.extend(written(&format!(r"[^\p{}]", &text[2..])));
            }
            _ => result.extend(code_points(token)),
        }
    }
    Ok(result)
}

/// `regress` ignores case by rules that take ı, ſ and the kelvin sign for ASCII letters, so that even
/// `[\W]` matches s and k. Each letter and class is given to it with its forms spelt out.
fn legacy(source: &[u16], ignores_case: bool) -> Result<Vec<u32>, Error> {
    let tokens = LEGACY_TOKEN.as_ref().map_err(Error::clone)?.find_from_ucs2(source, 0);
    let tokens: Vec<_> = tokens
        .map(|found| (String::from_utf16_lossy(&source[found.range()]), &source[found.range]))
        .collect();
    let sets_flags = |text: &str| text.starts_with("(?") && text.ends_with(':');
    let spells_out = ignores_case && !tokens.iter().any(|(text, _)| sets_flags(text));
    let mut result = Vec::new();
    for (text, token) in tokens {
        let units = plain_units(token);
        match (text.as_bytes(), token) {
            ([b'(' | b'\\', .., b'>'], [_, _, _, ..]) => result.extend(code_points(token)),
            _ if !spells_out => result.extend(units),
            ([b'[', b'^', ..], _) => result.extend(caseless_class("[^", &units[2..])?),
            ([b'[', ..], _) => result.extend(caseless_class("[", &units[1..])?),
            ([b'\\', b'w' | b'W'], _) => result.extend(exactly(written(&text))),
            ([b'\\', b'u' | b'x', _, ..], _)
                if let Some(unit) = from_hex(&token[2..]).filter(is_letter) =>
            {
                result.extend(caseless_unit(unit));
            }
            (_, &[unit]) if is_letter(&unit) => {
                result.extend(caseless_unit(unit));
            }
            _ => result.extend(units),
        }
    }
    Ok(result)
}

fn caseless_unit(unit: u16) -> Vec<u32> {
    exactly(written("[").chain(members(case::forms_of(unit))).chain(written("]")))
}

/// `rest` is what follows `opening`, up to and with the closing bracket.
fn caseless_class(opening: &str, rest: &[u32]) -> Result<Vec<u32>, Error> {
    let repeated = written(opening).chain(rest.iter().copied()).chain(written("+"));
    let repeated = Regex::from_unicode(repeated, Flags::default())?;
    let is_negated = opening == "[^";
    let missing = case::missing_forms(|units| {
        let mut has = vec![is_negated; units.len()];
        repeated.find_from_ucs2(units, 0).for_each(|run| has[run.range].fill(!is_negated));
        has
    });
    Ok(exactly(written(opening).chain(members(missing)).chain(rest.iter().copied())))
}

/// Each letter is a range of its own, so that a `-` after it means what it did.
fn members(letters: Vec<u16>) -> impl Iterator<Item = u32> {
    letters.into_iter().flat_map(|letter| [letter.into(), '-'.into(), letter.into()])
}

fn is_letter(unit: &u16) -> bool {
    char::from_u32((*unit).into()).is_some_and(char::is_alphabetic)
}

fn exactly(atom: impl Iterator<Item = u32>) -> Vec<u32> {
    written("(?-i:").chain(atom).chain(written(")")).collect()
}

fn written(text: &str) -> impl Iterator<Item = u32> + Clone {
    text.chars().map(u32::from)
}

fn code_points(units: &[u16]) -> impl Iterator<Item = u32> {
    char::decode_utf16(units.iter().copied())
        .map(|decoded| decoded.map_or_else(|lone| lone.unpaired_surrogate().into(), u32::from))
}

fn from_hex(digits: &[u16]) -> Option<u16> {
    u16::from_str_radix(&String::from_utf16_lossy(digits), 16).ok()
}

/// `regress` reads `\u{1}` and an escaped surrogate pair as one code point, whatever the flags.
fn plain_units(mut source: &[u16]) -> Vec<u32> {
    const BACKSLASH: u16 = b'\\' as u16;
    const U: u16 = b'u' as u16;
    let mut units = Vec::with_capacity(source.len());
    loop {
        source = match source {
            [] => return units.into_iter().map(u32::from).collect(),
            [BACKSLASH, U, rest @ ..] => match rest.get(..4).and_then(from_hex) {
                None => &source[1..],
                Some(surrogate @ 0xD800..0xE000) => {
                    units.push(surrogate);
                    &rest[4..]
                }
                Some(_) => {
                    units.extend([BACKSLASH, U]);
                    rest
                }
            },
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
