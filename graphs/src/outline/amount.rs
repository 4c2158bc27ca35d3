//! How many of something there can be.

use std::fmt;

use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::formula::{Formula, Symbol};

/// Bounds, both as numbers and as formulas.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Amount {
    pub least: u64,
    /// `None` when no number bounds it.
    pub most: Option<u64>,
    lower: Formula,
    upper: Option<Formula>,
}

impl Amount {
    /// Numbers stand in for formulas that are missing or say no more.
    fn new(least: u64, most: Option<u64>, lower: Option<Formula>, upper: Option<Formula>) -> Self {
        let telling = |formula: &Formula| most != Some(least) && !formula.is_constant();
        let lower = lower.filter(telling).unwrap_or_else(|| Formula::constant(least));
        let upper = upper.filter(telling).or_else(|| most.map(Formula::constant));
        Self { least, most, lower, upper }
    }

    pub fn between(least: u64, most: Option<u64>) -> Self {
        Self::new(least, most, None, None)
    }

    pub fn exactly(number: u64) -> Self {
        Self::between(number, Some(number))
    }

    pub fn any() -> Self {
        Self::between(0, None)
    }

    pub(super) fn named(symbol: Symbol) -> Self {
        let (least, most, formula) = (symbol.least, symbol.most, Formula::symbol(symbol));
        Self::new(least, most, Some(formula.clone()), Some(formula))
    }

    pub fn is(&self, number: u64) -> bool {
        self.least == number && self.most == Some(number)
    }

    /// Whether one number or formula gives it.
    pub fn is_exact(&self) -> bool {
        self.upper.as_ref() == Some(&self.lower)
    }

    pub(super) fn has_upper_bound(&self) -> bool {
        self.upper.is_some()
    }

    pub(super) fn plus(&self, other: &Self) -> Self {
        Self::new(
            self.least.saturating_add(other.least),
            self.most.zip(other.most).and_then(|(a, b)| a.checked_add(b)),
            self.lower.plus(&other.lower),
            self.uppers(other).and_then(|(a, b)| a.plus(b)),
        )
    }

    pub(super) fn times(&self, other: &Self) -> Self {
        if self.is(0) || other.is(0) {
            return Self::exactly(0);
        }
        Self::new(
            self.least.saturating_mul(other.least),
            self.most.zip(other.most).and_then(|(a, b)| a.checked_mul(b)),
            self.lower.times(&other.lower),
            self.uppers(other).and_then(|(a, b)| a.times(b)),
        )
    }

    /// One or the other.
    pub(super) fn or(&self, other: &Self) -> Self {
        Self::new(
            self.least.min(other.least),
            self.most.zip(other.most).map(|(a, b)| a.max(b)),
            self.lower.below(&other.lower),
            self.uppers(other).and_then(|(a, b)| a.above(b)),
        )
    }

    /// The smaller of the two.
    pub(super) fn capped(&self, cap: &Self) -> Self {
        let cap_tells_more = self.most.is_none_or(|own| cap.most.is_some_and(|cap| cap <= own));
        // A large constant is a safety net, and says less than a name does.
        let is_net = cap.is(cap.least) && cap.least > 50 && self.upper.is_some();
        let upper = if cap_tells_more && !is_net { cap.upper.as_ref() } else { None };
        Self::new(
            self.least.min(cap.least),
            self.most.into_iter().chain(cap.most).min(),
            self.lower.below(&cap.lower),
            upper.or(self.upper.as_ref()).cloned(),
        )
    }

    /// No less than this can be, and no more than `ceiling` can.
    pub(super) fn up_to(&self, ceiling: &Self) -> Self {
        Self::new(self.least, ceiling.most, Some(self.lower.clone()), ceiling.upper.clone())
    }

    /// The same numbers, with the formula of something that is no smaller.
    pub(super) fn with_ceiling(&self, ceiling: &Self) -> Self {
        Self::new(self.least, self.most, None, ceiling.upper.clone())
    }

    pub(super) fn or_fewer(&self) -> Self {
        Self::exactly(0).up_to(self)
    }

    /// The same formulas, with no number as a limit.
    pub(super) fn unlimited(&self) -> Self {
        Self::new(
            self.least,
            None,
            Some(self.lower.clone()),
            self.upper.clone().filter(|_| self.most.is_none()),
        )
    }

    /// Its formulas, and what they come to.
    pub(super) fn in_full(&self, by_default: Option<&Self>) -> String {
        let ceiling = match (&self.upper, self.most) {
            (None, _) => Some("no upper limit is known".to_owned()),
            (Some(upper), Some(most)) if !upper.is_constant() => Some(format!("never over {most}")),
            _ => None,
        };
        let default = by_default.map(|it| format!("{it} by default"));
        let notes: Vec<_> = default.into_iter().chain(ceiling).collect();
        if notes.is_empty() { self.to_string() } else { format!("{self} ({})", notes.join("; ")) }
    }

    fn uppers<'a>(&'a self, other: &'a Self) -> Option<(&'a Formula, &'a Formula)> {
        self.upper.as_ref().zip(other.upper.as_ref())
    }

    /// The names in its formulas, each once.
    pub fn symbols(&self) -> Vec<Symbol> {
        Formula::symbols(self.upper.iter().chain([&self.lower]))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (lower, from_zero) = (&self.lower, self.lower == Formula::constant(0));
        match &self.upper {
            Some(upper) if upper == lower => write!(out, "{upper}"),
            Some(upper) if from_zero => write!(out, "up to {upper}"),
            Some(upper) if upper.is_constant() && lower.is_constant() => {
                write!(out, "{lower} to {upper}")
            }
            Some(upper) => write!(out, "at least {lower}, at most {upper}"),
            None if from_zero => write!(out, "any number"),
            None => write!(out, "at least {lower}"),
        }
    }
}

impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Amount", 5)?;
        fields.serialize_field("least", &self.least)?;
        fields.serialize_field("most", &self.most)?;
        fields.serialize_field("leastFormula", &self.lower.to_string())?;
        fields.serialize_field("mostFormula", &self.upper.as_ref().map(Formula::to_string))?;
        fields.serialize_field("symbols", &self.symbols())?;
        fields.end()
    }
}
