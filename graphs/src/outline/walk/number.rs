//! What is known of a JavaScript number.

use crate::outline::Amount;
use crate::plan::BinaryOp;

/// Past this, a number is as good as unbounded.
const LARGEST_COUNT: f64 = 9e15;

#[derive(Debug, Clone)]
pub struct Number {
    pub low: f64,
    pub high: f64,
    pub may_be_nan: bool,
    /// It surely is.
    pub is_nan: bool,
    /// Set when it is a count that already has a formula, such as a length.
    pub amount: Option<Box<Amount>>,
}

impl Number {
    pub fn between(low: f64, high: f64) -> Self {
        if low.is_nan() || high.is_nan() {
            return Self::any();
        }
        Self { low, high, may_be_nan: false, is_nan: false, amount: None }
    }

    pub fn exactly(number: f64) -> Self {
        Self::between(number, number)
    }

    pub fn any() -> Self {
        Self { may_be_nan: true, ..Self::between(f64::NEG_INFINITY, f64::INFINITY) }
    }

    pub fn nan() -> Self {
        Self { is_nan: true, ..Self::any() }
    }

    pub fn counting(amount: Amount) -> Self {
        let range = Self::between(
            amount.least as f64,
            amount.most.map_or(f64::INFINITY, |most| most as f64),
        );
        Self { amount: Some(Box::new(amount)), ..range }
    }

    pub fn exact(&self) -> Option<f64> {
        (self.low == self.high && !self.may_be_nan).then_some(self.low)
    }

    pub fn is_finite(&self) -> bool {
        !self.may_be_nan && self.low.is_finite() && self.high.is_finite()
    }

    /// The bounds of a count that takes it, rounded by `round`. NaN counts as none.
    pub fn counts(&self, round: fn(f64) -> f64) -> (u64, Option<u64>) {
        let least = if self.may_be_nan { 0 } else { round(self.low.min(LARGEST_COUNT)) as u64 };
        (least, (self.high <= LARGEST_COUNT).then(|| round(self.high) as u64))
    }

    fn combined(&self, other: &Self, low: f64, high: f64) -> Self {
        let range = Self::between(low, high);
        Self { may_be_nan: range.may_be_nan || self.may_be_nan || other.may_be_nan, ..range }
    }

    pub fn or(&self, other: &Self) -> Self {
        self.combined(other, self.low.min(other.low), self.high.max(other.high))
    }

    pub fn min(&self, other: &Self) -> Self {
        let amount = self.whole().zip(other.whole()).map(|(a, b)| Box::new(a.capped(&b)));
        Self { amount, ..self.combined(other, self.low.min(other.low), self.high.min(other.high)) }
    }

    pub fn max(&self, other: &Self) -> Self {
        self.combined(other, self.low.max(other.low), self.high.max(other.high))
    }

    /// Applies a function that never decreases and leaves whole numbers alone.
    pub fn rounded(&self, round: fn(f64) -> f64) -> Self {
        Self { low: round(self.low), high: round(self.high), ..self.clone() }
    }

    /// Its formula, if it is surely a count.
    pub fn whole(&self) -> Option<Amount> {
        let constant =
            self.exact().filter(|it| (0.0..=LARGEST_COUNT).contains(it) && it.fract() == 0.0);
        constant.map(|it| Amount::exactly(it as u64)).or_else(|| self.amount.as_deref().cloned())
    }

    pub fn arithmetic(&self, op: BinaryOp, other: &Self) -> Self {
        let apply: fn(f64, f64) -> f64 = match op {
            BinaryOp::Add => |a, b| a + b,
            BinaryOp::Subtract => |a, b| a - b,
            BinaryOp::Multiply => |a, b| a * b,
            BinaryOp::Divide if other.low > 0.0 => |a, b| a / b,
            BinaryOp::Remainder if self.exact().and(other.exact()).is_some() => |a, b| a % b,
            _ => return Self::any(),
        };
        let corners = [self.low, self.high].map(|a| [other.low, other.high].map(|b| apply(a, b)));
        let corners = corners.as_flattened();
        let is_unbounded = |it: &Self| it.low.is_infinite() || it.high.is_infinite();
        let may_be_zero = |it: &Self| it.low <= 0.0 && 0.0 <= it.high;
        let meets_zero =
            is_unbounded(self) && may_be_zero(other) || is_unbounded(other) && may_be_zero(self);
        let amount = self.whole().zip(other.whole()).and_then(|(a, b)| match op {
            BinaryOp::Add => Some(a.plus(&b)),
            BinaryOp::Multiply => Some(a.times(&b)),
            _ => None,
        });
        match amount.filter(|amount| amount.least as f64 <= LARGEST_COUNT) {
            Some(amount) => Self::counting(amount),
            None if corners.iter().any(|it| it.is_nan())
                || op == BinaryOp::Multiply && meets_zero =>
            {
                Self::any()
            }
            None => {
                let extreme =
                    |pick: fn(f64, f64) -> f64| corners.iter().copied().fold(corners[0], pick);
                self.combined(other, extreme(f64::min), extreme(f64::max))
            }
        }
    }

    /// Whether `self < other`, or `<=` if `or_equal`, when that is certain.
    pub fn is_below(&self, other: &Self, or_equal: bool) -> Option<bool> {
        let holds = |a: f64, b: f64| a < b || or_equal && a == b;
        if !holds(self.low, other.high) {
            return Some(false);
        }
        (holds(self.high, other.low) && !self.may_be_nan && !other.may_be_nan).then_some(true)
    }
}
