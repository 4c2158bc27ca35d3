//! Counts in terms of the script's own names, such as `2 + files.length`.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

/// A formula with more terms, or a term with more factors, explains nothing.
const MOST_PARTS: usize = 6;

/// A whole number that is only known at run time.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Symbol {
    /// Tells apart two quantities of the same name.
    #[serde(skip)]
    pub(super) id: u64,
    pub name: String,
    pub least: u64,
    pub most: Option<u64>,
    /// Its value when the input does not set it.
    pub default: Option<u64>,
}

/// A sum of products of symbols, each with a positive coefficient.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Formula(BTreeMap<Vec<Arc<Symbol>>, u64>);

impl Formula {
    pub fn constant(number: u64) -> Self {
        Self((number > 0).then_some((Vec::new(), number)).into_iter().collect())
    }

    pub fn symbol(symbol: Symbol) -> Self {
        Self([(vec![Arc::new(symbol)], 1)].into())
    }

    pub fn is_constant(&self) -> bool {
        self.0.keys().all(Vec::is_empty)
    }

    pub fn symbols(&self) -> impl Iterator<Item = &Symbol> {
        self.0.keys().flatten().map(Arc::as_ref)
    }

    /// Its value when the input sets none of its symbols.
    pub fn by_default(&self) -> Option<u64> {
        self.0.iter().try_fold(0u64, |sum, (factors, coefficient)| {
            sum.checked_add(
                factors
                    .iter()
                    .try_fold(*coefficient, |product, it| product.checked_mul(it.default?))?,
            )
        })
    }

    pub fn plus(&self, other: &Self) -> Option<Self> {
        self.merge(other, u64::checked_add)
    }

    /// No less than either, whatever the symbols are.
    pub fn above(&self, other: &Self) -> Option<Self> {
        self.merge(other, |a, b| Some(a.max(b)))
    }

    /// No more than either.
    pub fn below(&self, other: &Self) -> Option<Self> {
        self.merge(other, |a, b| Some(a.min(b)))
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        let mut product = Self::default();
        for (left, a) in &self.0 {
            for (right, b) in &other.0 {
                let mut factors = [left.as_slice(), right].concat();
                factors.sort();
                (factors.len() <= MOST_PARTS).then_some(())?;
                product = product.plus(&Self([(factors, a.checked_mul(*b)?)].into()))?;
            }
        }
        Some(product)
    }

    fn merge(&self, other: &Self, combine: impl Fn(u64, u64) -> Option<u64>) -> Option<Self> {
        let mut terms = BTreeMap::new();
        for factors in self.0.keys().chain(other.0.keys()) {
            let coefficient = |of: &Self| of.0.get(factors).copied().unwrap_or(0);
            match combine(coefficient(self), coefficient(other))? {
                0 => None,
                combined => terms.insert(factors.clone(), combined),
            };
        }
        (terms.len() <= MOST_PARTS).then_some(Self(terms))
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let term = |(factors, coefficient): (&Vec<Arc<Symbol>>, &u64)| {
            let number = (*coefficient != 1 || factors.is_empty()).then(|| coefficient.to_string());
            let names = factors.iter().map(|symbol| symbol.name.clone());
            number.into_iter().chain(names).collect::<Vec<_>>().join(" × ")
        };
        let mut terms: Vec<_> = self.0.iter().collect();
        terms.sort_by_key(|(factors, _)| factors.len());
        let sum = terms.into_iter().map(term).collect::<Vec<_>>().join(" + ");
        out.write_str(if sum.is_empty() { "0" } else { &sum })
    }
}

impl Symbol {
    /// Such as `3 by default, 1 to 99`, if anything is known of it.
    pub fn range(&self) -> Option<String> {
        let limits = match (self.least, self.most) {
            (0, None) => None,
            (least, None) => Some(format!("at least {least}")),
            (0, Some(most)) => Some(format!("at most {most}")),
            (least, Some(most)) => Some(format!("{least} to {most}")),
        };
        let default = self.default.map(|default| format!("{default} by default"));
        default.into_iter().chain(limits).reduce(|default, limits| format!("{default}, {limits}"))
    }
}
