//! Turns a pattern's tree into steps for the matcher.

use super::scan::Stops;
use super::set::{Class, UnitSet, single};
use super::syntax::{Node, Repeat};
use crate::native::cesu;

/// Counted repeats are written out, and so could make any number of steps.
const MAX_STEPS: usize = 2000;

/// Stands for the end of the text, since CESU-8 has no such byte.
pub const END: u8 = 0xFF;

/// Each step goes on to the next one, unless it names another.
pub enum Step {
    Text(Vec<u8>),
    Unit(Box<UnitSet>),
    Longest(Box<Run>),
    /// No unit, and then ever more. It need only stop where the next step could go on, or the units end.
    Shortest(Box<UnitSet>, Box<Stops>),
    /// Tries one step, and then the other.
    Fork(usize, usize),
    Jump(usize),
    /// Group `n` starts at the place in slot `2n`, and ends at that in the slot after.
    Mark(usize),
    /// A mark that every match passes, so that a failure need not undo it.
    SureMark(usize),
    Forget(usize),
    /// Notes where a round that could match nothing starts.
    RoundStart,
    /// Fails where the round that this `RoundStart` began has matched nothing, which ends its loop.
    RoundEnd(usize),
    Reference(usize),
    Boundary {
        is_wanted: bool,
    },
    Behind {
        units: Box<UnitSet>,
        is_wanted: bool,
    },
    Before {
        units: Box<UnitSet>,
        is_wanted: bool,
    },
    /// Its body is the steps up to `then`.
    Ahead {
        then: usize,
        is_wanted: bool,
    },
    Done,
}

/// As many units as there are, up to a count, and then ever fewer.
pub struct Run {
    pub units: UnitSet,
    pub least: usize,
    pub more: Option<usize>,
    /// False if fewer would not help: nothing follows, or it cannot start with one of the units.
    pub gives_back: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct ByteSet([u64; 4]);

impl ByteSet {
    /// It leaves out the later bytes of a unit, where nothing can start.
    const ANY_PLACE: Self = Self([u64::MAX, u64::MAX, 0, u64::MAX]);

    fn of(bytes: impl IntoIterator<Item = u8>) -> Self {
        let mut set = Self::default();
        bytes.into_iter().for_each(|byte| set.0[usize::from(byte / 64)] |= 1 << (byte % 64));
        set
    }

    fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    #[inline]
    pub fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 == 1
    }
}

/// The steps, and for each the bytes at which a match could go on from it.
pub fn compile(root: &Node) -> Option<(Vec<Step>, Vec<ByteSet>)> {
    let mut writer = Writer(Vec::new());
    writer.sure_node(root)?;
    writer.0.push(Step::Done);
    let firsts = first_bytes(&writer.0);
    let last = writer.0.iter().rposition(|step| !matches!(step, Step::SureMark(_) | Step::Done));
    for (at, (step, next)) in writer.0.iter_mut().zip(&firsts[1..]).enumerate() {
        match step {
            Step::Longest(run) if Some(at) == last => run.gives_back = false,
            Step::Longest(run) => run.gives_back = run.units.first_bytes().any(|it| next.has(it)),
            Step::Shortest(units, stops) => {
                let bytes = ByteSet::of(units.first_bytes_outside()).union(*next);
                **stops = Stops::new(|byte| bytes.has(byte));
            }
            _ => {}
        }
    }
    Some((writer.0, firsts))
}

fn first_bytes(steps: &[Step]) -> Vec<ByteSet> {
    let mut firsts = vec![ByteSet::default(); steps.len()];
    loop {
        let before = firsts.clone();
        for (at, step) in steps.iter().enumerate().rev() {
            firsts[at] = match step {
                Step::Text(bytes) => ByteSet::of([bytes[0]]),
                Step::Unit(units) => ByteSet::of(units.first_bytes()),
                Step::Longest(run) if run.least > 0 => ByteSet::of(run.units.first_bytes()),
                Step::Longest(run) => ByteSet::of(run.units.first_bytes()).union(firsts[at + 1]),
                Step::Shortest(units, _) => ByteSet::of(units.first_bytes()).union(firsts[at + 1]),
                Step::Fork(first, second) => firsts[*first].union(firsts[*second]),
                Step::Jump(then) | Step::Ahead { then, .. } => firsts[*then],
                Step::Before { units, is_wanted: false } => {
                    ByteSet::of(units.first_bytes_outside().chain([END]))
                }
                Step::Reference(_) | Step::Done => ByteSet::ANY_PLACE,
                _ => firsts[at + 1],
            };
        }
        if firsts == before {
            return firsts;
        }
    }
}

fn literal(node: &Node) -> Option<u16> {
    match node {
        Node::Unit(Class::Listed(ranges)) => single(ranges),
        _ => None,
    }
}

struct Writer(Vec<Step>);

impl Writer {
    /// Gives the step's place.
    fn push(&mut self, step: Step) -> Option<usize> {
        self.0.push(step);
        (self.0.len() <= MAX_STEPS).then(|| self.0.len() - 1)
    }

    /// A place for a step that names a later one.
    fn reserve(&mut self) -> Option<usize> {
        self.push(Step::Done)
    }

    /// A node that every match goes through, once.
    fn sure_node(&mut self, node: &Node) -> Option<()> {
        match node {
            Node::Sequence(parts) => self.sequence(parts, Self::sure_node),
            Node::Capture(group, body) => {
                self.push(Step::SureMark(2 * group))?;
                self.sure_node(body)?;
                self.push(Step::SureMark(2 * group + 1)).map(drop)
            }
            _ => self.node(node),
        }
    }

    fn node(&mut self, node: &Node) -> Option<()> {
        let set = |class| Box::new(UnitSet::new(class));
        let step = match *node {
            Node::Unit(ref class) => Step::Unit(set(class)),
            Node::Sequence(ref parts) => return self.sequence(parts, Self::node),
            Node::Choice(ref options) => return self.choice(options),
            Node::Repeat(ref repeat) => return self.repeat(repeat),
            Node::Capture(group, ref body) => {
                self.push(Step::Mark(2 * group))?;
                self.node(body)?;
                Step::Mark(2 * group + 1)
            }
            Node::Reference(group) => Step::Reference(group),
            Node::Boundary { is_wanted } => Step::Boundary { is_wanted },
            Node::Behind { ref units, is_wanted } => Step::Behind { units: set(units), is_wanted },
            Node::Ahead { ref body, is_wanted } => match &**body {
                Node::Unit(class) => Step::Before { units: set(class), is_wanted },
                body => return self.ahead(body, is_wanted),
            },
        };
        self.push(step).map(drop)
    }

    fn sequence(
        &mut self,
        parts: &[Node],
        write: fn(&mut Self, &Node) -> Option<()>,
    ) -> Option<()> {
        for run in parts.chunk_by(|a, b| literal(a).is_some() && literal(b).is_some()) {
            let units: Vec<_> = run.iter().filter_map(literal).collect();
            match run {
                [part] => write(self, part)?,
                _ => _ = self.push(Step::Text(cesu::from_units(&units)))?,
            }
        }
        Some(())
    }

    fn choice(&mut self, options: &[Node]) -> Option<()> {
        let (last, others) = options.split_last()?;
        let mut exits = Vec::new();
        for option in others {
            let fork = self.reserve()?;
            self.node(option)?;
            exits.push(self.reserve()?);
            self.0[fork] = Step::Fork(fork + 1, self.0.len());
        }
        self.node(last)?;
        exits.into_iter().for_each(|exit| self.0[exit] = Step::Jump(self.0.len()));
        Some(())
    }

    fn ahead(&mut self, body: &Node, is_wanted: bool) -> Option<()> {
        let head = self.reserve()?;
        self.node(body)?;
        self.0[head] = Step::Ahead { then: self.push(Step::Done)? + 1, is_wanted };
        Some(())
    }

    fn repeat(&mut self, repeat: &Repeat) -> Option<()> {
        let (least, more) = (repeat.least, repeat.most.map(|most| most - repeat.least));
        if let (Node::Unit(class), true) = (&repeat.body, repeat.is_greedy) {
            let run = Run { units: UnitSet::new(class), least, more, gives_back: true };
            return self.push(Step::Longest(run.into())).map(drop);
        }
        for _ in 0..least {
            // A round with no steps would escape the limit on their number.
            if repeat.body.may_be_empty() {
                self.push(Step::Jump(self.0.len() + 1))?;
            }
            self.round(repeat)?;
        }
        if let (Node::Unit(class), None) = (&repeat.body, more) {
            let step = Step::Shortest(UnitSet::new(class).into(), Stops::new(|_| true).into());
            return self.push(step).map(drop);
        }
        let mut forks = Vec::new();
        for _ in 0..more.unwrap_or(1) {
            forks.push(self.reserve()?);
            self.optional_round(repeat)?;
        }
        if more.is_none() {
            self.push(Step::Jump(forks[0]))?;
        }
        let exit = self.0.len();
        for fork in forks {
            self.0[fork] = if repeat.is_greedy {
                Step::Fork(fork + 1, exit)
            } else {
                Step::Fork(exit, fork + 1)
            };
        }
        Some(())
    }

    fn optional_round(&mut self, repeat: &Repeat) -> Option<()> {
        if !repeat.body.may_be_empty() {
            return self.round(repeat);
        }
        let start = self.push(Step::RoundStart)?;
        self.round(repeat)?;
        self.push(Step::RoundEnd(start)).map(drop)
    }

    fn round(&mut self, repeat: &Repeat) -> Option<()> {
        for group in repeat.groups.clone() {
            self.push(Step::Forget(2 * group + 1))?;
        }
        self.node(&repeat.body)
    }
}
