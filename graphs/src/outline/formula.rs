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

/// A constant, plus products of symbols with positive coefficients. Copies share the products.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Formula {
    constant: u64,
    products: Option<Arc<Products>>,
}

#[derive(Debug, Eq)]
struct Products {
    /// Never empty, and in order of their factors.
    terms: Vec<(Factors, u64)>,
    symbols: Vec<Symbol>,
}

impl PartialEq for Products {
    fn eq(&self, other: &Self) -> bool {
        self.terms == other.terms
    }
}

impl Formula {
    pub fn constant(constant: u64) -> Self {
        Self { constant, products: None }
    }

    pub fn symbol(symbol: Symbol) -> Self {
        let terms = vec![(vec![symbol.name.clone()], 1)];
        Self { constant: 0, products: Some(Products { terms, symbols: vec![symbol] }.into()) }
    }

    pub fn is_constant(&self) -> bool {
        self.products.is_none()
    }

    /// The symbols of some formulas, in order, each name once.
    pub fn symbols<'a>(formulas: impl IntoIterator<Item = &'a Self>) -> Vec<Symbol> {
        let products = formulas.into_iter().flat_map(|it| &it.products);
        let mut all: Vec<_> = products.flat_map(|it| &it.symbols).cloned().collect();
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
        let constant = self.constant.checked_mul(other.constant)?;
        if let Some((_, same)) =
            [(self, other), (other, self)].iter().find(|(one, _)| **one == Self::constant(1))
        {
            return Some(Self::clone(same));
        }
        let mut terms = BTreeMap::<_, u64>::new();
        for (left, a) in self.terms() {
            for (right, b) in other.terms().filter(|(right, _)| left.len() + right.len() > 0) {
                let mut factors = [left, right].concat();
                factors.sort();
                let sum = terms.entry(factors).or_default();
                *sum = sum.checked_add(a.checked_mul(b)?)?;
            }
        }
        self.combined(other, constant, terms.into_iter().collect())
    }

    fn products(&self) -> &[(Factors, u64)] {
        self.products.as_ref().map_or(&[], |it| &it.terms)
    }

    /// The constant, unless it is zero, and then the products.
    fn terms(&self) -> impl Iterator<Item = (&[Arc<str>], u64)> {
        let products = self.products().iter().map(|(factors, times)| (&factors[..], *times));
        (self.constant > 0).then_some((&[][..], self.constant)).into_iter().chain(products)
    }

    /// Combines the coefficients of like terms. A term that one side lacks is kept or dropped whole.
    fn merge(&self, other: &Self, combine: impl Fn(u64, u64) -> Option<u64>) -> Option<Self> {
        let constant = combine(self.constant, other.constant)?;
        if let (only, None) | (None, only) = (&self.products, &other.products) {
            let products = only.clone().filter(|_| combine(1, 0) == Some(1));
            return Self { constant, products }.if_short();
        }
        let both = self.products().iter().chain(other.products());
        let mut all: Vec<_> = both.map(|(factors, _)| factors).collect();
        all.sort();
        all.dedup();
        let mut terms = Vec::with_capacity(all.len());
        for factors in all {
            let coefficient =
                |of: &Self| of.products().iter().find(|it| it.0 == *factors).map_or(0, |it| it.1);
            match combine(coefficient(self), coefficient(other))? {
                0 => {}
                combined => terms.push((factors.clone(), combined)),
            }
        }
        self.combined(other, constant, terms)
    }

    /// A formula whose terms were made from those of two others.
    fn combined(&self, other: &Self, constant: u64, terms: Vec<(Factors, u64)>) -> Option<Self> {
        let mut symbols = Self::symbols([self, other]);
        symbols.retain(|symbol| terms.iter().any(|(factors, _)| factors.contains(&symbol.name)));
        let products = (!terms.is_empty()).then(|| Products { terms, symbols }.into());
        Self { constant, products }.if_short()
    }

    fn if_short(self) -> Option<Self> {
        let products = self.products();
        let is_short = products.len() + usize::from(self.constant > 0) <= MOST_PARTS
            && products.iter().all(|(factors, _)| factors.len() <= MOST_PARTS);
        is_short.then_some(self)
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let term = |(factors, coefficient): (&[Arc<str>], u64)| {
            let number = (coefficient != 1 || factors.is_empty()).then(|| coefficient.to_string());
            let names = factors.iter().map(ToString::to_string);
            number.into_iter().chain(names).collect::<Vec<_>>().join(" × ")
        };
        let mut terms: Vec<_> = self.terms().collect();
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
