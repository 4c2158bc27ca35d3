//! The inexact functions of `Math`. `libm` descends from fdlibm, as V8's do, and gives the same bits
//! on every machine, which a system's library does not.

use mlua::Result;

use super::Natives;

type Unary = fn(f64) -> f64;

const UNARY: [(&str, Unary); 20] = [
    ("acos", libm::acos),
    ("acosh", acosh),
    ("asin", libm::asin),
    ("asinh", libm::asinh),
    ("atan", libm::atan),
    ("atanh", libm::atanh),
    ("cbrt", libm::cbrt),
    ("cos", libm::cos),
    ("cosh", libm::cosh),
    // libm misses e itself by one bit.
    ("exp", |x| if x == 1.0 { std::f64::consts::E } else { libm::exp(x) }),
    ("expm1", libm::expm1),
    ("fround", |x| f64::from(x as f32)),
    ("log", libm::log),
    ("log10", libm::log10),
    ("log1p", libm::log1p),
    ("log2", libm::log2),
    ("sin", libm::sin),
    ("sinh", libm::sinh),
    ("tan", libm::tan),
    ("tanh", libm::tanh),
];

pub(super) fn install(natives: &Natives) -> Result<()> {
    natives.table.raw_set("math_names", UNARY.map(|(name, _)| name))
}

/// `position` is in `math_names`, from 1.
pub(super) extern "C" fn unary(position: i32, x: f64) -> f64 {
    UNARY[position as usize - 1].1(x)
}

pub(super) extern "C" fn atan2(y: f64, x: f64) -> f64 {
    libm::atan2(y, x)
}

fn acosh(x: f64) -> f64 {
    if x < 1.0 { f64::NAN } else { libm::acosh(x) }
}

pub(super) extern "C" fn pow(base: f64, exponent: f64) -> f64 {
    // C gives 1 for these.
    if base.abs() == 1.0 && !exponent.is_finite() { f64::NAN } else { libm::pow(base, exponent) }
}
