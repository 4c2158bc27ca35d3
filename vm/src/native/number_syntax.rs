//! Text to numbers.

use super::cesu;

pub(super) fn is_space(c: char) -> bool {
    c == '\u{FEFF}' || (c.is_whitespace() && c != '\u{85}')
}

/// The value of a few digits, with any minus sign and point. The quotient of two exact numbers is
/// rounded as the text would be.
fn short_decimal(text: &[u8]) -> Option<f64> {
    let (sign, digits) = text.strip_prefix(b"-").map_or((1.0, text), |digits| (-1.0, digits));
    if digits.len() > 15 || !digits.first()?.is_ascii_digit() {
        return None;
    }
    let (mut whole, mut scale) = (0_i64, 0_i64);
    for &byte in digits {
        match byte {
            b'0'..=b'9' => (whole, scale) = (10 * whole + i64::from(byte - b'0'), 10 * scale),
            b'.' if scale == 0 => scale = 1,
            _ => return None,
        }
    }
    Some(sign * whole as f64 / scale.max(1) as f64)
}

pub(super) fn parse_float(text: &[u8]) -> f64 {
    short_decimal(text).unwrap_or_else(|| {
        decimal_prefix(cesu::to_str(text).trim_start_matches(is_space)).parse().unwrap_or(f64::NAN)
    })
}

pub(super) fn to_number(text: &[u8]) -> f64 {
    short_decimal(text).unwrap_or_else(|| any_number(&cesu::to_str(text)))
}

fn any_number(text: &str) -> f64 {
    let text = text.trim_matches(is_space);
    let radix = match text.as_bytes() {
        [] => return 0.0,
        [b'0', b'x' | b'X', ..] => 16,
        [b'0', b'o' | b'O', ..] => 8,
        [b'0', b'b' | b'B', ..] => 2,
        _ if decimal_prefix(text) == text => return text.parse().unwrap_or(f64::NAN),
        _ => return f64::NAN,
    };
    let digits = &text[2..];
    if digit_prefix(digits, radix) == digits { integer(digits, radix) } else { f64::NAN }
}

/// `radix` is 0 when the text decides it.
pub(super) fn parse_int(text: &[u8], radix: u32) -> f64 {
    if let (0 | 10, Some(number)) = (radix, short_decimal(text)) {
        return (number as i64 as f64).copysign(number);
    }
    let text = cesu::to_str(text);
    let text = text.trim_start_matches(is_space);
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    let text = unsigned(text);
    let (text, radix) = match (text.as_bytes(), radix) {
        ([b'0', b'x' | b'X', ..], 0 | 16) => (&text[2..], 16),
        (_, 0) => (text, 10),
        (_, 2..=36) => (text, radix),
        _ => return f64::NAN,
    };
    sign * integer(digit_prefix(text, radix), radix)
}

fn integer(digits: &str, radix: u32) -> f64 {
    if radix == 10 || digits.is_empty() {
        return digits.parse().unwrap_or(f64::NAN);
    }
    let mut exact: u128 = 0;
    let mut scale = 1.0;
    for digit in digits.chars().filter_map(|c| c.to_digit(radix)) {
        if exact < 1 << 120 {
            exact = exact * u128::from(radix) + u128::from(digit);
        } else {
            // Digits this far down can only break a tie.
            exact |= u128::from(digit != 0);
            scale *= f64::from(radix);
        }
    }
    exact as f64 * scale
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn digit_prefix(text: &str, radix: u32) -> &str {
    &text[..text.find(|c: char| !c.is_digit(radix)).unwrap_or(text.len())]
}

fn after_digits(text: &str) -> &str {
    &text[digit_prefix(text, 10).len()..]
}

/// The longest start of `text` that is shaped like a decimal literal.
fn decimal_prefix(text: &str) -> &str {
    let rest = unsigned(text).strip_prefix("Infinity").unwrap_or_else(|| {
        let rest = after_digits(unsigned(text));
        let rest = rest.strip_prefix('.').map_or(rest, after_digits);
        match rest.strip_prefix(['e', 'E']).map(unsigned) {
            Some(exponent) if !digit_prefix(exponent, 10).is_empty() => after_digits(exponent),
            _ => rest,
        }
    });
    &text[..text.len() - rest.len()]
}
