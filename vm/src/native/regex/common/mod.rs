//! A backtracking matcher for the patterns that scripts nearly always use. It works on CESU-8 as it
//! is and allocates nothing, where `regress` spends more on converting a line than on matching it.

mod asked;
mod program;
mod scan;
mod set;
mod syntax;

use std::cell::{Cell, RefCell};

use self::program::{ByteSet, END, Run, Step};
use self::scan::Stops;
use self::set::UnitSet;
use super::{Groups, NOWHERE};
use crate::native::cesu;

/// More room for retries than this is given back after a search.
const KEPT_RETRIES: usize = 256;

pub struct Pattern {
    steps: Vec<Step>,
    first_bytes: Vec<ByteSet>,
    /// The bytes that a match can start with.
    starts: Stops,
    /// It can only match where the search starts.
    is_anchored: bool,
    is_unicode: bool,
    may_skip_groups: bool,
    /// It starts with any number of these, so after failing at one it would fail at those that follow.
    leading: Option<UnitSet>,
    retries: RefCell<Vec<Retry>>,
    /// For each `RoundStart` step, the place at which it was last passed.
    round_starts: Vec<Cell<u32>>,
}

impl Pattern {
    /// `None` if the pattern is not for this matcher.
    pub fn new(source: &[u16], flags: &str) -> Option<(Self, Groups)> {
        let (root, groups) = syntax::parse(source, flags)?;
        let (steps, first_bytes) = program::compile(&root)?;
        let has_references = steps.iter().any(|step| matches!(step, Step::Reference(_)));
        let leading = if has_references { None } else { root.leading_run() };
        let sure_marks = steps.iter().filter(|step| matches!(step, Step::SureMark(_))).count();
        let may_skip_groups = sure_marks < 2 * groups.count;
        let pattern = Self {
            starts: Stops::new(|byte| first_bytes[0].has(byte)),
            first_bytes,
            may_skip_groups,
            round_starts: vec![Cell::new(0); steps.len()],
            steps,
            is_anchored: flags.contains('y') || root.starts_text(),
            is_unicode: flags.contains('u'),
            leading: leading.map(UnitSet::new),
            retries: RefCell::default(),
        };
        Some((pattern, groups))
    }

    #[cfg(test)]
    pub fn may_repeat_nothing(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::RoundStart))
    }

    /// Under the `u` flag, there is no place inside a surrogate pair.
    #[inline(always)]
    fn splits_character(&self, text: &[u8], at: usize) -> bool {
        self.is_unicode && cesu::splits_pair(text, at)
    }

    /// `at`, or the start of the character that it splits.
    #[inline(always)]
    fn character_start(&self, text: &[u8], at: usize) -> usize {
        if self.splits_character(text, at) { at - 3 } else { at }
    }

    /// Fills `slots` for the first match from the byte `start` on.
    pub fn find(&self, text: &[u8], mut start: usize, slots: &mut [i32]) -> bool {
        let retries = &mut *self.retries.borrow_mut();
        if self.may_skip_groups {
            slots.fill(NOWHERE);
        }
        start = self.character_start(text, start);
        let mut search = Search { pattern: self, text, slots, retries };
        let end = loop {
            if !self.is_anchored {
                start = self.starts.next(text, start);
            }
            let end = if self.splits_character(text, start) { None } else { search.run(0, start) };
            if end.is_some() || self.is_anchored {
                break end;
            }
            start = self.leading.as_ref().map_or(start, |units| units.after_all(text, start));
            let Some(&byte) = text.get(start) else { break None };
            start += cesu::unit_size(byte);
            // The second half of a pair would otherwise be taken for the start of a leading run.
            if self.splits_character(text, start) {
                start += 3;
            }
        };
        retries.clear();
        retries.shrink_to(KEPT_RETRIES);
        let Some(end) = end else { return false };
        (slots[0], slots[1]) = (start as i32, end as i32);
        true
    }
}

/// What to do when a way of matching fails.
enum Retry {
    From {
        step: u32,
        at: u32,
    },
    /// Goes on from `step` at a place before `at`, but not before `floor`.
    Shorter {
        step: u32,
        at: u32,
        floor: u32,
    },
    Restore {
        slot: u32,
        place: i32,
    },
    RestoreRound {
        step: u32,
        at: u32,
    },
}

struct Search<'a> {
    pattern: &'a Pattern,
    text: &'a [u8],
    slots: &'a mut [i32],
    retries: &'a mut Vec<Retry>,
}

impl Search<'_> {
    /// Gives the place at which the steps from `step` on are done.
    #[inline(always)]
    fn run(&mut self, mut step: usize, mut at: usize) -> Option<usize> {
        let base = self.retries.len();
        loop {
            let next = match self.pattern.steps[step] {
                Step::Done => return Some(at),
                Step::Jump(then) => Some((then, at)),
                Step::Fork(first, second) => Some((self.fork(first, second, at), at)),
                Step::Ahead { then, is_wanted } => {
                    (self.looks_ahead(step + 1, at) == is_wanted).then_some((then, at))
                }
                _ => self.advance(step, at).map(|at| (step + 1, at)),
            };
            (step, at) = next.or_else(|| self.retry(base))?;
        }
    }

    /// A lookahead is never tried in another way, but a later failure still undoes its captures.
    #[inline(never)]
    fn looks_ahead(&mut self, step: usize, at: usize) -> bool {
        let base = self.retries.len();
        let is_found = self.run(step, at).is_some();
        self.retries.extract_if(base.., |it| !matches!(it, Retry::Restore { .. })).for_each(drop);
        is_found
    }

    /// Takes a step that leads to the next one, and gives the place after it.
    #[inline(always)]
    fn advance(&mut self, step: usize, at: usize) -> Option<usize> {
        let text = self.text;
        match self.pattern.steps[step] {
            Step::Text(ref bytes) => after_bytes(text, at, bytes),
            Step::Unit(ref units) => units.after_one(text, at),
            Step::Longest(ref run) => self.take_run(step, run, at),
            Step::Shortest(ref units, ref stops) => self.shortest(step, units, stops, at),
            Step::SureMark(slot) => {
                self.slots[slot] = at as i32;
                Some(at)
            }
            Step::Mark(slot) => self.set_slot(slot, at as i32, at),
            Step::Forget(slot) => self.set_slot(slot, NOWHERE, at),
            Step::RoundStart => {
                let before = self.pattern.round_starts[step].replace(at as u32);
                self.retries.push(Retry::RestoreRound { step: step as u32, at: before });
                Some(at)
            }
            Step::RoundEnd(start) => {
                (self.pattern.round_starts[start].get() != at as u32).then_some(at)
            }
            Step::Reference(group) => match self.slots[2 * group..] {
                [from, to, ..] if to != NOWHERE => {
                    after_bytes(text, at, text.get(from as usize..to as usize)?)
                }
                _ => Some(at),
            },
            Step::Boundary { is_wanted } => {
                let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
                let differ =
                    text[..at].last().is_some_and(is_word) != text.get(at).is_some_and(is_word);
                (differ == is_wanted).then_some(at)
            }
            Step::Behind { ref units, is_wanted } => {
                let before = cesu::unit_starts(&text[..at]).next_back();
                let before = before.map(|before| self.pattern.character_start(text, before));
                let is_there = before.and_then(|before| units.after_one(text, before)).is_some();
                (is_there == is_wanted).then_some(at)
            }
            Step::Before { ref units, is_wanted } => {
                (units.after_one(text, at).is_some() == is_wanted).then_some(at)
            }
            Step::Done | Step::Jump(_) | Step::Fork(..) | Step::Ahead { .. } => None,
        }
    }

    #[inline(always)]
    fn could_go_on(&self, step: usize, at: usize) -> bool {
        self.pattern.first_bytes[step].has(self.text.get(at).copied().unwrap_or(END))
    }

    #[inline(always)]
    fn fork(&mut self, first: usize, second: usize, at: usize) -> usize {
        if !self.could_go_on(first, at) {
            return second;
        }
        if self.could_go_on(second, at) {
            self.retries.push(Retry::From { step: second as u32, at: at as u32 });
        }
        first
    }

    #[inline(always)]
    fn take_run(&mut self, step: usize, run: &Run, at: usize) -> Option<usize> {
        let after_one = |at| run.units.after_one(self.text, at);
        let floor = (0..run.least).try_fold(at, |at, _| after_one(at))?;
        let end = match run.more {
            None => run.units.after_all(self.text, floor),
            Some(more) => {
                (0..more).try_fold(floor, |at, _| after_one(at).ok_or(at)).unwrap_or_else(|at| at)
            }
        };
        if run.gives_back { self.longest(step + 1, floor, end) } else { Some(end) }
    }

    /// The last place from `floor` to `end` at which `step` could go on.
    #[inline(always)]
    fn longest(&mut self, step: usize, floor: usize, end: usize) -> Option<usize> {
        let is_place = |at| !self.pattern.splits_character(self.text, at);
        let at = (floor..end + 1).rfind(|&at| self.could_go_on(step, at) && is_place(at))?;
        if at > floor {
            let (step, at, floor) = (step as u32, at as u32, floor as u32);
            self.retries.push(Retry::Shorter { step, at, floor });
        }
        Some(at)
    }

    #[inline(always)]
    fn shortest(
        &mut self,
        step: usize,
        units: &UnitSet,
        stops: &Stops,
        mut at: usize,
    ) -> Option<usize> {
        while !self.could_go_on(step + 1, at) {
            at = stops.next(self.text, units.after_one(self.text, at)?);
        }
        if let Some(later) = units.after_one(self.text, at) {
            self.retries.push(Retry::From { step: step as u32, at: later as u32 });
        }
        Some(at)
    }

    #[inline(always)]
    fn set_slot(&mut self, slot: usize, place: i32, at: usize) -> Option<usize> {
        let place = std::mem::replace(&mut self.slots[slot], place);
        self.retries.push(Retry::Restore { slot: slot as u32, place });
        Some(at)
    }

    /// The step and the place to try next, from among the retries above `base`.
    #[inline(always)]
    fn retry(&mut self, base: usize) -> Option<(usize, usize)> {
        while self.retries.len() > base {
            match self.retries.pop()? {
                Retry::From { step, at } => return Some((step as usize, at as usize)),
                Retry::Shorter { step, at, floor } => {
                    if let Some(at) = self.longest(step as usize, floor as usize, at as usize - 1) {
                        return Some((step as usize, at));
                    }
                }
                Retry::Restore { slot, place } => self.slots[slot as usize] = place,
                Retry::RestoreRound { step, at } => {
                    self.pattern.round_starts[step as usize].set(at)
                }
            }
        }
        None
    }
}

/// Compares byte by byte, since the texts are too short for `memcmp` to pay.
#[inline(always)]
fn after_bytes(text: &[u8], at: usize, bytes: &[u8]) -> Option<usize> {
    let end = at + bytes.len();
    text.get(at..end)?.iter().zip(bytes).all(|(a, b)| a == b).then_some(end)
}
