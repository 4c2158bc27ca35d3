//! Case and normal forms.

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};

use super::{cesu, words};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Case {
    Lower,
    Upper,
}

pub(super) fn change_case(out: &mut Vec<u8>, text: &[u8], case: Case) {
    let mut rest = text;
    // The bytes at the start of `rest` in which only ASCII letters change.
    let mut plain = 0;
    while let Some(skipped) = words::first_beyond_ascii(&rest[plain..]) {
        plain += skipped;
        let size = cesu::unit_size(rest[plain]);
        if cesu::units(&rest[plain..]).next().is_some_and(|unit| surely_stays(unit, case)) {
            plain += size;
            continue;
        }
        out.extend(&rest[..plain]);
        (rest, plain) = (&rest[plain..], 0);
        match char::decode_utf16(cesu::units(rest)).next() {
            // The only letter whose other case depends on its neighbours.
            Some(Ok('Σ')) if case == Case::Lower => {
                return *out = map_text(text, str::to_lowercase);
            }
            Some(Ok(letter @ ('à'..='ö' | 'ø'..='þ'))) if case == Case::Upper => {
                cesu::push_unit(out, letter as u16 - 0x20);
                rest = &rest[size..];
            }
            Some(Ok(letter)) => {
                match case {
                    Case::Lower => letter.to_lowercase().for_each(|it| cesu::push_char(out, it)),
                    Case::Upper => letter.to_uppercase().for_each(|it| cesu::push_char(out, it)),
                }
                rest = &rest[letter.len_utf16() * size..];
            }
            _ => plain = size,
        }
    }
    out.extend(rest);
    match case {
        Case::Lower => out.make_ascii_lowercase(),
        Case::Upper => out.make_ascii_uppercase(),
    }
}

/// Spares the search of Unicode's tables for punctuation, symbols, the scripts of East Asia and emoji.
fn surely_stays(unit: u16, case: Case) -> bool {
    match unit {
        0x2000..0x2100 | 0x2500..0x2C00 | 0x2E00..0xA640 | 0xAC00..0xD800 => true,
        0xD83C..=0xD83E | 0xDC00..0xE000 => true,
        0x80..0xB5 => true,
        0xDF..0x100 => case == Case::Lower,
        _ => false,
    }
}

/// Applies `change` to the stretches between lone surrogates, which stay as they are.
fn map_text(bytes: &[u8], change: impl Fn(&str) -> String) -> Vec<u8> {
    if let Ok(text) = str::from_utf8(bytes) {
        return cesu::from_str(&change(text)).into_owned();
    }
    let mut changed = Vec::with_capacity(bytes.len());
    let mut stretch = String::with_capacity(bytes.len());
    for decoded in char::decode_utf16(cesu::units(bytes)) {
        match decoded {
            Ok(c) => stretch.push(c),
            Err(lone) => {
                changed.extend_from_slice(&cesu::from_str(&change(&stretch)));
                stretch.clear();
                cesu::push_unit(&mut changed, lone.unpaired_surrogate());
            }
        }
    }
    changed.extend_from_slice(&cesu::from_str(&change(&stretch)));
    changed
}

pub(super) fn normalize(text: &[u8], form: &[u8]) -> Vec<u8> {
    map_text(text, |text| {
        match form {
            b"NFD" => DecomposingNormalizerBorrowed::new_nfd().normalize(text),
            b"NFKD" => DecomposingNormalizerBorrowed::new_nfkd().normalize(text),
            b"NFKC" => ComposingNormalizerBorrowed::new_nfkc().normalize(text),
            _ => ComposingNormalizerBorrowed::new_nfc().normalize(text),
        }
        .into_owned()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_character_changes_case_as_unicode_says() {
        let text: String = ('\0'..'\u{20000}').filter(|&letter| letter != 'Σ').collect();
        for (case, expected) in
            [(Case::Lower, text.to_lowercase()), (Case::Upper, text.to_uppercase())]
        {
            let mut changed = Vec::new();
            change_case(&mut changed, &cesu::from_str(&text), case);
            assert!(changed == *cesu::from_str(&expected));
        }
    }
}
