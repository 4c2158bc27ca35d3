//! Counts in terms of the script's own names, such as `2 + files.length`.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

/// A formula with more terms, or a term with more factors, explains nothing.
const MOST_PARTS: usize = 8;

/// A whole number that is only known at run time. It stands for all the values that go by its name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Symbol {
    pub name: Arc<str>,
    pub least: u64,
    pub most: Option<u64>,
    /// Its value when the input does not set it.
    pub default: Option<u64>,
}

/// The names that a term multiplies, in order.
type Factors = Vec<Arc<str>>;

/// A sum of products of symbols, each with a positive coefficient.
#[derive(Debug, Clone, Default, Eq)]
pub(super) struct Formula {
    terms: BTreeMap<Factors, u64>,
    symbols: Vec<Symbol>,
}

impl PartialEq for Formula {
    fn eq(&self, other: &Self) -> bool {
        self.terms == other.terms
    }
}

impl Formula {
    pub fn constant(number: u64) -> Self {
        let terms = (number > 0).then_some((Vec::new(), number)).into_iter().collect();
        Self { terms, symbols: Vec::new() }
    }

    pub fn symbol(symbol: Symbol) -> Self {
        Self { terms: [(vec![symbol.name.clone()], 1)].into(), symbols: vec![symbol] }
    }

    pub fn is_constant(&self) -> bool {
        self.symbols.is_empty()
    }

    /// The symbols of some formulas, in order, each name once.
    pub fn symbols<'a>(formulas: impl IntoIterator<Item = &'a Self>) -> Vec<Symbol> {
        let mut all: Vec<_> = formulas.into_iter().flat_map(|it| &it.symbols).cloned().collect();
        all.sort_by(|a, b| a.name.cmp(&b.name));
        all.dedup_by(|next, kept| {
            let is_same = next.name == kept.name;
            if is_same {
                kept.least = kept.least.min(next.least);
                kept.most = kept.most.zip(next.most).map(|(a, b)| a.max(b));
                kept.default = kept.default.filter(|it| next.default == Some(*it));
            }
            is_same
        });
        all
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
        let mut terms = BTreeMap::<_, u64>::new();
        for (left, a) in &self.terms {
            for (right, b) in &other.terms {
                let mut factors = [left.as_slice(), right].concat();
                factors.sort();
                let sum = terms.entry(factors).or_default();
                *sum = sum.checked_add(a.checked_mul(*b)?)?;
            }
        }
        self.combined(other, terms)
    }

    fn merge(&self, other: &Self, combine: impl Fn(u64, u64) -> Option<u64>) -> Option<Self> {
        let mut terms = BTreeMap::new();
        for factors in self.terms.keys().chain(other.terms.keys()) {
            let coefficient = |of: &Self| of.terms.get(factors).copied().unwrap_or(0);
            match combine(coefficient(self), coefficient(other))? {
                0 => None,
                combined => terms.insert(factors.clone(), combined),
            };
        }
        self.combined(other, terms)
    }

    /// Terms that were made from those of two formulas, if they are few enough to read.
    fn combined(&self, other: &Self, terms: BTreeMap<Factors, u64>) -> Option<Self> {
        let mut symbols = Self::symbols([self, other]);
        symbols.retain(|symbol| terms.keys().any(|factors| factors.contains(&symbol.name)));
        let is_short = terms.keys().map(Vec::len).chain([terms.len()]).all(|it| it <= MOST_PARTS);
        is_short.then_some(Self { terms, symbols })
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let term = |(factors, coefficient): (&Factors, &u64)| {
            let number = (*coefficient != 1 || factors.is_empty()).then(|| coefficient.to_string());
            let names = factors.iter().map(ToString::to_string);
            number.into_iter().chain(names).collect::<Vec<_>>().join(" × ")
        };
        let mut terms: Vec<_> = self.terms.iter().collect();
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
