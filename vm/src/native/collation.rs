//! The order of strings in English.

use std::cmp::Ordering;
use std::rc::Rc;

use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, Strength};
use icu_collator::preferences::{CollationCaseFirst, CollationNumericOrdering};
use icu_collator::{CollatorBorrowed, CollatorPreferences};
use mlua::{Lua, Result, Table};

use super::{Natives, cesu, hand_over};

/// The place of each byte that is a character of its own in Unicode's default order, case aside. Else 0.
const RANKS: [u8; 256] = {
    let order = b"\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz";
    let (mut ranks, mut at) = ([0; 256], 0);
    while at < order.len() {
        ranks[order[at] as usize] = at as u8 + 1;
        ranks[order[at].to_ascii_uppercase() as usize] = at as u8 + 1;
        at += 1;
    }
    ranks
};

pub(super) fn install(natives: &Natives) -> Result<()> {
    natives.add("collator", |lua, options: Table| collator(lua, &options))
}

pub(super) struct Collator {
    full: CollatorBorrowed<'static>,
    /// No option changes the `RANKS`.
    has_usual_ranks: bool,
}

impl Collator {
    pub fn compare(&self, left: &[u8], right: &[u8]) -> Ordering {
        let quick = if self.has_usual_ranks { by_ranks(left, right) } else { None };
        quick.unwrap_or_else(|| self.full.compare(&cesu::to_str(left), &cesu::to_str(right)))
    }
}

/// Most strings are equal, or first differ in an ASCII character, which settles their order.
fn by_ranks(left: &[u8], right: &[u8]) -> Option<Ordering> {
    if left == right {
        return Some(Ordering::Equal);
    }
    let rank = |byte: Option<&u8>| match byte {
        Some(&byte) => Some(RANKS[usize::from(byte)]).filter(|&rank| rank > 0),
        None => Some(0),
    };
    let same = left.iter().zip(right).take_while(|(a, b)| a == b).count();
    for at in same..left.len().max(right.len()) {
        let order = rank(left.get(at))?.cmp(&rank(right.get(at))?);
        if order.is_ne() {
            return Some(order);
        }
    }
    None
}

/// What `direct::collate` needs to compare two strings in English, given the options of `Intl.Collator`.
fn collator(lua: &Lua, given: &Table) -> Result<Table> {
    let mut options = CollatorOptions::default();
    let sensitivity: Option<String> = given.get("sensitivity")?;
    options.strength = match sensitivity.as_deref() {
        Some("base" | "case") => Some(Strength::Primary),
        Some("accent") => Some(Strength::Secondary),
        _ => None,
    };
    options.case_level = (sensitivity.as_deref() == Some("case")).then_some(CaseLevel::On);
    options.alternate_handling =
        given.get::<bool>("ignorePunctuation")?.then_some(AlternateHandling::Shifted);
    let mut preferences = CollatorPreferences::default();
    preferences.numeric_ordering =
        given.get::<bool>("numeric")?.then_some(CollationNumericOrdering::True);
    preferences.case_first = match given.get::<Option<String>>("caseFirst")?.as_deref() {
        Some("upper") => Some(CollationCaseFirst::Upper),
        Some("lower") => Some(CollationCaseFirst::Lower),
        _ => None,
    };
    let has_usual_ranks =
        options.alternate_handling.is_none() && preferences.numeric_ordering.is_none();
    let full = CollatorBorrowed::try_new(preferences, options).map_err(mlua::Error::runtime)?;
    let table = lua.create_table()?;
    hand_over(lua, &table, Rc::new(Collator { full, has_usual_ranks }))?;
    Ok(table)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_agree_with_the_full_collator() {
        let full = CollatorBorrowed::try_new(Default::default(), Default::default()).unwrap();
        let all: Vec<_> = ('\0'..='\x7F').collect();
        let few: Vec<_> = "aAlL <=1é·ßæ\u{301}\u{338}\u{200B}\0漢เก".chars().collect();
        let mut random = fastrand::Rng::with_seed(1);
        for letters in [&all, &few].repeat(50_000) {
            let [left, right]: [String; 2] = [(); 2].map(|()| {
                (0..random.u8(..4)).map(|_| letters[random.usize(..letters.len())]).collect()
            });
            if let Some(order) = by_ranks(left.as_bytes(), right.as_bytes()) {
                assert_eq!(order, full.compare(&left, &right), "{left:?} and {right:?}");
            }
        }
    }
}
