//! Numbers to text.

pub(super) fn to_fixed(out: &mut Vec<u8>, x: f64, places: u8) {
    let Some((_, rounded)) = scaled(x.abs(), places.into()) else {
        return out.extend(ryu_js::Buffer::new().format_to_fixed(x, places).as_bytes());
    };
    if x < 0.0 {
        out.push(b'-');
    }
    put_integer(out, rounded, 10, usize::from(places) + 1);
    if places > 0 {
        out.insert(out.len() - usize::from(places), b'.');
    }
}

/// `x` times ten to the `power`, rounded down and to the nearest, where integers can do that exactly.
fn scaled(x: f64, power: u32) -> Option<(u64, u64)> {
    let bits = x.to_bits();
    let mantissa = bits & ((1 << 52) - 1) | 1 << 52;
    let shift = 1075_u64.checked_sub(bits >> 52).filter(|shift| (1..128).contains(shift))?;
    let product = u128::from(mantissa) * u128::from(10_u64.checked_pow(power)?);
    let halves = u64::try_from(product >> (shift - 1)).ok()?;
    Some((halves / 2, halves.div_ceil(2)))
}

#[inline]
fn put_integer(out: &mut Vec<u8>, mut integer: u64, radix: u64, least_digits: usize) {
    let start = out.len();
    while integer > 0 || out.len() < start + least_digits {
        out.push(b"0123456789abcdefghijklmnopqrstuvwxyz"[(integer % radix) as usize]);
        integer /= radix;
    }
    out[start..].reverse();
}

/// Writes the first `count` significant digits of a finite `x`, or the fewest that identify it, and
/// gives the power of ten of the first.
pub(super) fn digits(out: &mut Vec<u8>, x: f64, count: Option<usize>) -> i32 {
    if let Some((integer, exponent)) = count.and_then(|count| few_digits(x.abs(), count as u32)) {
        put_integer(out, integer, 10, 1);
        return exponent;
    }
    let (digits, exponent) = any_digits(x.abs(), count);
    out.extend(digits.as_bytes());
    exponent
}

fn few_digits(x: f64, count: u32) -> Option<(u64, i32)> {
    let exponent = x.log10().floor() as i32;
    let (down, rounded) = scaled(x, (count - 1).checked_sub_signed(exponent)?)?;
    // The logarithm may be off by one, and rounding may add a digit.
    let wanted = 10_u64.checked_pow(count - 1)?..10_u64.checked_pow(count)?;
    (wanted.contains(&down) && wanted.contains(&rounded)).then_some((rounded, exponent))
}

fn any_digits(x: f64, count: Option<usize>) -> (String, i32) {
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
pub(super) fn to_radix(out: &mut Vec<u8>, x: f64, radix: u32) {
    let base = f64::from(radix);
    let (fraction, carry) = fraction_digits(x.abs(), radix);
    let mut whole = x.abs().floor() + f64::from(carry);
    let mut last_digits = Vec::new();
    while whole >= 2f64.powi(53) {
        let digit = if whole / base >= 2f64.powi(53) { 0.0 } else { whole % base };
        last_digits.push(digit as u32);
        whole = (whole - digit) / base;
    }
    let spell = |digit: &u32| char::from_digit(*digit, radix).map(|letter| letter as u8);
    if x < 0.0 {
        out.push(b'-');
    }
    put_integer(out, whole as u64, radix.into(), 1);
    out.extend(last_digits.iter().rev().filter_map(spell));
    if !fraction.is_empty() {
        out.push(b'.');
        out.extend(fraction.iter().filter_map(spell));
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ways_by_integers_agree_with_the_general_ones() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            // Eighths and thousandths are at or near a tie.
            let numerator = f64::from(random.i32(-20_000..20_000));
            let x = numerator / [8.0, 1000.0, 7.0, 1e-12, 1e22][random.usize(..5)];
            let (places, mut ours) = (random.u8(..22), Vec::new());
            to_fixed(&mut ours, x, places);
            assert_eq!(ours, ryu_js::Buffer::new().format_to_fixed(x, places).as_bytes(), "{x}");
            let (count, mut ours) = (Some(usize::from(places) + 1), Vec::new());
            let exponent = digits(&mut ours, x, count);
            assert_eq!((String::from_utf8(ours).unwrap(), exponent), any_digits(x.abs(), count));
        }
    }
}
