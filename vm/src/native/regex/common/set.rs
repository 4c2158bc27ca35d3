//! Sets of code units, laid out so that one byte of CESU-8 nearly always decides.

use std::rc::Rc;

use super::asked::AskedSet;
use super::scan::Stops;
use crate::native::cesu;
use crate::native::regex::case;

/// The first and last unit of each stretch, in any order.
pub type Ranges = Vec<(u16, u16)>;

/// What one step of a pattern may take.
#[derive(Clone)]
pub enum Class {
    Listed(Ranges),
    /// It takes a surrogate pair whole.
    Asked(Rc<AskedSet>),
}

pub fn single(ranges: &Ranges) -> Option<u16> {
    match **ranges {
        [(first, last)] if first == last => Some(first),
        _ => None,
    }
}

/// Sorts the ranges, and joins those that touch.
fn merged(mut ranges: Ranges) -> Ranges {
    ranges.sort_unstable();
    ranges.dedup_by(|next, kept| {
        let touches = next.0 <= kept.1.saturating_add(1);
        if touches {
            kept.1 = kept.1.max(next.1);
        }
        touches
    });
    ranges
}

pub fn negated(ranges: &[(u16, u16)]) -> Ranges {
    let (mut gaps, mut next) = (Vec::new(), Some(0));
    for (first, last) in merged(ranges.to_vec()) {
        gaps.extend(next.zip(first.checked_sub(1)));
        next = last.checked_add(1);
    }
    gaps.extend(next.zip(Some(u16::MAX)));
    gaps
}

pub fn in_every_case(mut ranges: Ranges) -> Ranges {
    let forms = match single(&ranges) {
        Some(unit) => case::forms_of(unit),
        None => {
            case::missing_forms(|units| units.iter().map(|&unit| holds(&ranges, unit)).collect())
        }
    };
    ranges.extend(forms.into_iter().map(|unit| (unit, unit)));
    ranges
}

fn holds(ranges: &[(u16, u16)], unit: u16) -> bool {
    ranges.iter().any(|&(first, last)| first <= unit && unit <= last)
}

/// How many of the units that start with some byte are in a set.
#[derive(Clone, Copy, PartialEq)]
enum Share {
    None,
    Some,
    All,
}

pub struct UnitSet {
    class: Class,
    /// The later bytes of a unit count as `All`, so that a scan can take one byte at a time.
    shares: [Share; 256],
    /// The bytes whose share is not `All`.
    stops: Stops,
}

impl UnitSet {
    pub fn new(class: &Class) -> Self {
        let asked = match class {
            Class::Listed(ranges) => return Self::listed(ranges.clone()),
            Class::Asked(asked) => asked,
        };
        let shares = std::array::from_fn(|byte| match byte {
            ..0x80 if !asked.ascii[byte] => Share::None,
            ..0xC2 => Share::All,
            _ => Share::Some,
        });
        Self::with_shares(class.clone(), shares)
    }

    fn with_shares(class: Class, shares: [Share; 256]) -> Self {
        Self { class, shares, stops: Stops::new(|byte| shares[usize::from(byte)] != Share::All) }
    }

    fn listed(ranges: Ranges) -> Self {
        let ranges = merged(ranges);
        let shares = std::array::from_fn(|byte| {
            let byte = byte as u16;
            let (low, high) = match byte {
                ..0x80 => (byte, byte),
                0x80..0xC2 => return Share::All,
                0xC2..0xE0 => ((byte & 0x1F) << 6, (byte & 0x1F) << 6 | 0x3F),
                0xE0..0xF0 => ((byte << 12).max(0x800), byte << 12 | 0xFFF),
                _ => return Share::None,
            };
            match ranges.iter().find(|&&(first, last)| first <= high && low <= last) {
                Some(&(first, last)) if first <= low && high <= last => Share::All,
                Some(_) => Share::Some,
                None => Share::None,
            }
        });
        Self::with_shares(Class::Listed(ranges), shares)
    }

    /// The bytes that its units start with.
    pub fn first_bytes(&self) -> impl Iterator<Item = u8> {
        self.first_bytes_unless(Share::None)
    }

    /// The bytes that the other units start with.
    pub fn first_bytes_outside(&self) -> impl Iterator<Item = u8> {
        self.first_bytes_unless(Share::All)
    }

    fn first_bytes_unless(&self, share: Share) -> impl Iterator<Item = u8> {
        (0..0x80).chain(0xC2..0xF0).filter(move |&byte| self.shares[usize::from(byte)] != share)
    }

    /// Where the unit at `at` ends, if it is in the set.
    #[inline(always)]
    pub fn after_one(&self, text: &[u8], at: usize) -> Option<usize> {
        let byte = *text.get(at)?;
        match self.shares[usize::from(byte)] {
            Share::All => Some(at + cesu::unit_size(byte)),
            Share::Some => Some(at + self.size_of_first(&text[at..])?),
            Share::None => None,
        }
    }

    /// Where the first unit from `at` on that is not in the set starts.
    #[inline(always)]
    pub fn after_all(&self, text: &[u8], mut at: usize) -> usize {
        loop {
            at = self.stops.next(text, at);
            let Some(after) = self.after_one(text, at) else { return at };
            at = after;
        }
    }

    #[cold]
    fn size_of_first(&self, text: &[u8]) -> Option<usize> {
        match &self.class {
            Class::Listed(ranges) => {
                holds(ranges, cesu::units(text).next()?).then(|| cesu::unit_size(text[0]))
            }
            Class::Asked(asked) => asked.size_of_first(text),
        }
    }
}
