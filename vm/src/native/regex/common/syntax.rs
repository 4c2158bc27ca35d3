//! Reads a pattern. It gives `None` for all that is unusual or wrong, and leaves the error to `regress`.

use std::ops::Range;
use std::rc::Rc;

use super::asked::AskedSet;
use super::set::Class::{self, Asked, Listed};
use super::set::{Ranges, in_every_case, negated, single};
use crate::native::regex::{Groups, general};

const MAX_DEPTH: usize = 32;
const MAX_UNITS: usize = 10_000;

const ANY: &[(u16, u16)] = &[(0, u16::MAX)];
const DIGITS: &[(u16, u16)] = &[(0x30, 0x39)];
const WORD: &[(u16, u16)] = &[(0x30, 0x39), (0x41, 0x5A), (0x5F, 0x5F), (0x61, 0x7A)];
const LINE_ENDS: &[(u16, u16)] = &[(0xA, 0xA), (0xD, 0xD), (0x2028, 0x2029)];
#[rustfmt::skip]
const SPACES: &[(u16, u16)] = &[
    (0x9, 0xD), (0x20, 0x20), (0xA0, 0xA0), (0x1680, 0x1680), (0x2000, 0x200A), (0x2028, 0x2029),
    (0x202F, 0x202F), (0x205F, 0x205F), (0x3000, 0x3000), (0xFEFF, 0xFEFF),
];

pub enum Node {
    Unit(Class),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Capture(usize, Box<Node>),
    Repeat(Box<Repeat>),
    Reference(usize),
    /// `\b`, or `\B`.
    Boundary {
        is_wanted: bool,
    },
    /// Whether the unit before this place is one of these. `^` is a case of it.
    Behind {
        units: Class,
        is_wanted: bool,
    },
    Ahead {
        body: Box<Node>,
        is_wanted: bool,
    },
}

pub struct Repeat {
    pub body: Node,
    pub least: usize,
    pub most: Option<usize>,
    pub is_greedy: bool,
    /// Those inside the body, which each round starts without.
    pub groups: Range<usize>,
}

impl Node {
    /// The part that every match starts with.
    fn first(&self) -> &Self {
        match self {
            Self::Sequence(parts) => parts.first().map_or(self, Self::first),
            Self::Capture(_, body) => body.first(),
            _ => self,
        }
    }

    pub fn starts_text(&self) -> bool {
        matches!(self.first(), Self::Behind { units: Listed(units), is_wanted: false } if units == ANY)
    }

    /// The units that it starts by repeating without a limit.
    pub fn leading_run(&self) -> Option<&Class> {
        let Self::Repeat(repeat) = self.first() else { return None };
        match &**repeat {
            Repeat { body: Self::Unit(units), most: None, .. } => Some(units),
            _ => None,
        }
    }

    pub fn may_be_empty(&self) -> bool {
        match self {
            Self::Unit(_) => false,
            Self::Sequence(parts) => parts.iter().all(Self::may_be_empty),
            Self::Choice(options) => options.iter().any(Self::may_be_empty),
            Self::Capture(_, body) => body.may_be_empty(),
            Self::Repeat(repeat) => repeat.least == 0 || repeat.body.may_be_empty(),
            _ => true,
        }
    }
}

pub fn parse(source: &[u16], flags: &str) -> Option<(Node, Groups)> {
    if flags.contains('v') || source.len() > MAX_UNITS {
        return None;
    }
    if flags.contains('u') {
        // Its syntax is stricter than what is checked here.
        general::Pattern::new(source, flags).ok()?;
    }
    let mut parser = Parser { rest: source, flags, ..Parser::default() };
    let root = parser.choice()?;
    parser.rest.is_empty().then_some((root, parser.groups))
}

#[derive(Default)]
struct Parser<'a> {
    rest: &'a [u16],
    flags: &'a str,
    depth: usize,
    groups: Groups,
    closed_groups: Vec<usize>,
}

/// A unit as syntax sees it: all that is not ASCII is alike.
fn sign(unit: u16) -> char {
    char::from(unit.min(0x80) as u8)
}

fn only(unit: u16) -> Ranges {
    vec![(unit, unit)]
}

impl Parser<'_> {
    fn peek(&self) -> Option<char> {
        self.rest.first().copied().map(sign)
    }

    fn take(&mut self) -> Option<u16> {
        self.rest.split_off_first().copied()
    }

    fn sees(&self, text: &str) -> bool {
        self.rest.iter().take(text.len()).copied().map(sign).eq(text.chars())
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_there = self.sees(text);
        if is_there {
            self.rest = &self.rest[text.len()..];
        }
        is_there
    }

    fn take_while(&mut self, most: usize, is_wanted: impl Fn(&char) -> bool) -> String {
        let signs = self.rest.iter().take(most).copied().map(sign);
        let text: String = signs.take_while(is_wanted).collect();
        self.rest = &self.rest[text.len()..];
        text
    }

    fn choice(&mut self) -> Option<Node> {
        let mut options = vec![self.sequence()?];
        while self.eat("|") {
            options.push(self.sequence()?);
        }
        if options.len() == 1 { options.pop() } else { Some(Node::Choice(options)) }
    }

    fn sequence(&mut self) -> Option<Node> {
        let mut parts = Vec::new();
        while !matches!(self.peek(), None | Some('|' | ')')) {
            parts.push(self.term()?);
        }
        if parts.len() == 1 { parts.pop() } else { Some(Node::Sequence(parts)) }
    }

    fn term(&mut self) -> Option<Node> {
        let first_group = self.groups.count + 1;
        let body = self.atom()?;
        let (least, most) = if self.eat("*") {
            (0, None)
        } else if self.eat("+") {
            (1, None)
        } else if self.eat("?") {
            (0, Some(1))
        } else if self.eat("{") {
            self.counts()?
        } else {
            return Some(body);
        };
        // Most assertions may not be repeated.
        if matches!(body, Node::Boundary { .. } | Node::Behind { .. } | Node::Ahead { .. }) {
            return None;
        }
        let (is_greedy, groups) = (!self.eat("?"), first_group..self.groups.count + 1);
        Some(Node::Repeat(Box::new(Repeat { body, least, most, is_greedy, groups })))
    }

    fn counts(&mut self) -> Option<(usize, Option<usize>)> {
        let least = self.number()?;
        let most = if self.eat(",") { self.number() } else { Some(least) };
        (self.eat("}") && most.is_none_or(|most| least <= most)).then_some((least, most))
    }

    fn number(&mut self) -> Option<usize> {
        self.take_while(6, char::is_ascii_digit).parse().ok()
    }

    fn atom(&mut self) -> Option<Node> {
        if self.flags.contains('u') && !self.sees_same_without_unicode() {
            let source = self.rest.split_off(..self.character_size()?)?;
            return Some(Node::Unit(Asked(Rc::new(AskedSet::new(source, self.flags)?))));
        }
        let unit = self.take()?;
        let within_line =
            |is_wanted| Listed(if is_wanted { negated(LINE_ENDS) } else { ANY.to_vec() });
        Some(match sign(unit) {
            '*' | '+' | '?' | '{' => return None,
            '^' => Node::Behind { units: within_line(self.flags.contains('m')), is_wanted: false },
            '$' => {
                let body = Box::new(Node::Unit(within_line(self.flags.contains('m'))));
                Node::Ahead { body, is_wanted: false }
            }
            '.' => Node::Unit(within_line(!self.flags.contains('s'))),
            '(' => self.group()?,
            '[' => Node::Unit(Listed(self.class()?)),
            '\\' if self.eat("b") => Node::Boundary { is_wanted: true },
            '\\' if self.eat("B") => Node::Boundary { is_wanted: false },
            '\\' if matches!(self.peek(), Some('1'..='9')) && !self.flags.contains('i') => {
                let group = self.number().filter(|group| *group <= self.groups.count)?;
                let is_closed = self.closed_groups.contains(&group);
                // Inside itself, a group has captured nothing yet.
                if is_closed { Node::Reference(group) } else { Node::Sequence(Vec::new()) }
            }
            '\\' => Node::Unit(self.escape().map(|units| Listed(self.cased(units)))?),
            _ => Node::Unit(Listed(self.cased(only(unit)))),
        })
    }

    /// Whether the `u` flag makes no difference to the next atom, leaving aside what a group holds.
    fn sees_same_without_unicode(&self) -> bool {
        let minds_case = !self.flags.contains('i');
        match self.rest.iter().copied().map(sign).take(2).collect::<Vec<_>>()[..] {
            ['.' | '[', ..] => false,
            ['\\', 'b' | 'B' | 'w'] => minds_case,
            ['\\', next] => next.is_ascii_punctuation() || "dsnrt".contains(next),
            ['\u{80}', ..] => minds_case && self.rest[0] < 0xD800,
            // They are then also the kelvin sign and the long s.
            ['k' | 'K' | 's' | 'S', ..] => minds_case,
            _ => true,
        }
    }

    /// The units of source for the next character or class. `None` for any other escape.
    fn character_size(&self) -> Option<usize> {
        let signs = || self.rest.iter().copied().map(sign);
        let mut is_escaped = false;
        let closes_class = |sign| {
            let was_escaped = is_escaped;
            is_escaped = sign == '\\' && !was_escaped;
            sign == ']' && !was_escaped
        };
        match self.rest {
            _ if self.sees("[") => Some(signs().position(closes_class)? + 1),
            _ if ["\\p{", "\\P{", "\\u{"].iter().any(|it| self.sees(it)) => {
                Some(signs().position(|sign| sign == '}')? + 1)
            }
            _ if self.sees("\\") => signs().nth(1).filter(|next| "DSWw".contains(*next)).map(|_| 2),
            [0xD800..0xDC00, 0xDC00..0xE000, ..] => Some(2),
            _ => Some(1),
        }
    }

    fn cased(&self, units: Ranges) -> Ranges {
        if self.flags.contains('i') { in_every_case(units) } else { units }
    }

    fn group(&mut self) -> Option<Node> {
        let is_wanted = !(self.sees("?!") || self.sees("?<!"));
        if self.eat("?:") {
            return self.group_body();
        }
        if self.eat("?=") || self.eat("?!") {
            return Some(Node::Ahead { body: Box::new(self.group_body()?), is_wanted });
        }
        if self.eat("?<=") || self.eat("?<!") {
            let Node::Unit(units) = self.group_body()? else { return None };
            return Some(Node::Behind { units, is_wanted });
        }
        self.groups.count += 1;
        let group = self.groups.count;
        if self.eat("?<") {
            let name = self.name()?;
            self.groups.names.push((group, name));
        }
        let body = Box::new(self.group_body()?);
        self.closed_groups.push(group);
        Some(Node::Capture(group, body))
    }

    fn name(&mut self) -> Option<String> {
        let name = self.take_while(usize::MAX, |sign| sign.is_ascii_alphanumeric() || *sign == '_');
        let is_new = self.groups.names.iter().all(|(_, known)| *known != name);
        (name.starts_with(char::is_alphabetic) && is_new && self.eat(">")).then_some(name)
    }

    fn group_body(&mut self) -> Option<Node> {
        if self.depth == MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        let body = self.choice()?;
        self.depth -= 1;
        self.eat(")").then_some(body)
    }

    fn class(&mut self) -> Option<Ranges> {
        let (is_negated, mut units) = (self.eat("^"), Vec::new());
        while !self.eat("]") {
            let first = self.member()?;
            if self.sees("-]") || !self.eat("-") {
                units.extend(first);
                continue;
            }
            let last = self.member()?;
            match single(&first).zip(single(&last)) {
                Some((low, high)) if low > high => return None,
                Some(range) => units.push(range),
                None => units.extend([first, only(b'-'.into()), last].concat()),
            }
        }
        let units = self.cased(units);
        Some(if is_negated { negated(&units) } else { units })
    }

    fn member(&mut self) -> Option<Ranges> {
        if self.eat("\\") { self.escape() } else { self.take().map(only) }
    }

    fn escape(&mut self) -> Option<Ranges> {
        let unit = self.take()?;
        Some(match sign(unit) {
            'd' => DIGITS.to_vec(),
            's' => SPACES.to_vec(),
            'w' => WORD.to_vec(),
            'D' => negated(DIGITS),
            'S' => negated(SPACES),
            'W' => negated(WORD),
            '0' if !matches!(self.peek(), Some('0'..='9')) => only(0),
            't' => only(0x9),
            'n' => only(0xA),
            'v' => only(0xB),
            'f' => only(0xC),
            'r' => only(0xD),
            'x' => only(self.hex(2)?),
            'u' => only(self.hex(4)?),
            other if other.is_ascii_alphanumeric() => return None,
            _ => only(unit),
        })
    }

    fn hex(&mut self, count: usize) -> Option<u16> {
        let digits = self.take_while(count, char::is_ascii_hexdigit);
        u16::from_str_radix(&digits, 16).ok().filter(|_| digits.len() == count)
    }
}
