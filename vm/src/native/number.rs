//! Numbers to text.

use mlua::Result;

use super::Natives;

pub(super) fn install(natives: &Natives) -> Result<()> {
    natives.add("decimal_digits", |_, (x, count): (f64, Option<usize>)| Ok(digits(x, count)))?;
    natives.add("to_radix", |_, (x, radix): (f64, u32)| Ok(to_radix(x, radix)))
}

/// The first `count` significant digits of a finite `x`, or the fewest that identify it, and the
/// power of ten of the first.
fn digits(x: f64, count: Option<usize>) -> (String, i32) {
    let x = x.abs();
    let Some(count) = count else { return split_exponential(&format!("{x:e}")) };
    // Rust rounds a tie to even and JavaScript rounds it up, so the last digit is rounded here.
    let (mut exact, mut exponent) = split_exponential(&format!("{x:.0$e}", count + 2));
    if exact.ends_with("500") {
        // It may be just short of a tie. No double has more digits than this.
        (exact, exponent) = split_exponential(&format!("{x:.770e}"));
    }
    let (kept, dropped) = exact.split_at(count.min(exact.len()));
    if dropped < "5" {
        return (kept.to_owned(), exponent);
    }
    match kept.trim_end_matches('9').as_bytes().split_last() {
        Some((last, head)) => {
            let raised = format!("{}{}", &kept[..head.len()], char::from(last + 1));
            (format!("{raised:0<count$}"), exponent)
        }
        None => (format!("{:0<count$}", 1), exponent + 1),
    }
}

fn split_exponential(text: &str) -> (String, i32) {
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    (mantissa.replace('.', ""), exponent.parse().unwrap_or(0))
}

/// A finite `x` in another base, with the digits that tell it from its neighbours.
fn to_radix(x: f64, radix: u32) -> String {
    let base = f64::from(radix);
    let (fraction, carry) = fraction_digits(x.abs(), radix);
    let mut whole = x.abs().floor() + f64::from(carry);
    let mut reversed = Vec::new();
    while whole / base >= 2f64.powi(53) {
        whole /= base;
        reversed.push(0);
    }
    while whole > 0.0 || reversed.is_empty() {
        let digit = whole % base;
        reversed.push(digit as u32);
        whole = (whole - digit) / base;
    }
    let spell = |digit: &u32| char::from_digit(*digit, radix);
    let mut text = String::from(if x < 0.0 { "-" } else { "" });
    text.extend(reversed.iter().rev().filter_map(spell));
    if !fraction.is_empty() {
        text.push('.');
        text.extend(fraction.iter().filter_map(spell));
    }
    text
}

/// The digits after the point, and whether rounding them carried into the whole part.
fn fraction_digits(x: f64, radix: u32) -> (Vec<u32>, bool) {
    let mut rest = x.fract();
    let mut slack = ((x.next_up() - x) / 2.0).max(0f64.next_up());
    let mut digits = Vec::new();
    while rest >= slack {
        rest *= f64::from(radix);
        slack *= f64::from(radix);
        let digit = rest as u32;
        digits.push(digit);
        rest = rest.fract();
        if (rest > 0.5 || (rest == 0.5 && digit % 2 == 1)) && rest + slack > 1.0 {
            while digits.pop_if(|last| *last + 1 == radix).is_some() {}
            let carry = digits.last_mut().map(|last| *last += 1).is_none();
            return (digits, carry);
        }
    }
    (digits, false)
}
